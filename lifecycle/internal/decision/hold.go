package decision

import (
	"strings"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// Held returns a call that interrupts the primary, with the clients of its proxies held for that time.
func Held(c snapshot.Component, call plan.Action) plan.Action {
	if call.Holds = c.Holds(); len(call.Holds) > 0 {
		proxies := lo.UniqMap(call.Holds, func(hold plan.Call, _ int) string { return hold.Component })
		call.Message += "; the clients of " + strings.Join(proxies, " and ") + " wait meanwhile"
	}
	return call
}
