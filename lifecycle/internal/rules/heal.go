package rules

import (
	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/safety"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// Heal replaces the pods of broken members that are outdated anyway. That costs nothing that works, so it
// waits for no maintenance window and no rollout slot. It comes before Start, or reverting the spec could
// not rescue a primary that does not start.
func Heal(c snapshot.Component) decision.Decision {
	if !c.TemplateCurrent() {
		return decision.Pass() // a new pod would be like the old one
	}
	members, check := safety.Replaceable(c)
	if len(members) == 0 {
		return check.Before(decision.Pass())
	}
	pods := lo.Map(members, func(m snapshot.Member, _ int) snapshot.Pod { return m.Pod })
	return check.Before(decision.DeleteAll(decision.StageMember, pods, plan.Disruptive, plan.ReplaceBroken, "it is down already, and outdated")).In(plan.Updating)
}
