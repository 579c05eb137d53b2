package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// AwaitCertificate holds a start back until the members have a certificate that is valid. Package children writes it.
func AwaitCertificate(c snapshot.Component) decision.Decision {
	t := c.Certificates()
	usable := t.Current.ValidAt(c.Now()) && slices.Contains(c.TrustedCAs(), t.Current.Root) && c.Entry().Certificate.ID == t.Current.ID
	if !c.WantsTLS() || !c.Down() || c.Set().Range().Replicas > 0 || usable {
		return decision.Pass()
	}
	return decision.WaitFor(plan.Wait{Reason: plan.TLSChanging, Target: t.Members, Message: c.Name() + " starts once it has a valid certificate"}).
		In(c.Workload().StartPhase())
}

// WatchTLS keeps a component from being Ready between two of the rollouts that change its TLS mode or its CA.
func WatchTLS(c snapshot.Component) decision.Decision {
	w := plan.Wait{Reason: plan.TLSChanging, Target: c.SetRef()}
	switch behind := c.DependantsWithoutCAs(); {
	case c.TLSMode() == c.WantedTLS() && c.Entry().Trust.Retire == "":
		return decision.Pass()
	case c.TLSMode() == c.WantedTLS():
		w.Message = "the CA of " + c.Name() + " is being replaced"
	case !c.WantsTLS():
		w.Message = "TLS is being turned off for " + c.Name() + ", one step in each rollout"
	case c.TLSMode() != "" && len(behind) > 0:
		w.Message = fmt.Sprintf("%s requires TLS once %s has restarted with its CAs", c.Name(), strings.Join(behind, " and "))
	default:
		w.Message = "the TLS of " + c.Name() + " is changing, one step in each rollout"
	}
	return decision.Pending(w)
}
