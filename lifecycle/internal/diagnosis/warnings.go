package diagnosis

import (
	"fmt"
	"slices"
	"time"

	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/remedy"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// discardedWarning is how long a promotion that left writes behind is warned of.
const discardedWarning = 24 * time.Hour

// DiscardedFor returns for how much longer the record's last lossy promotion is warned of.
func DiscardedFor(c snapshot.Component) time.Duration {
	return c.Entry().Discarded.At.Add(discardedWarning).Sub(c.Now())
}

// Warnings passes with what a person should know of a component, whatever the rules have decided.
func Warnings(c snapshot.Component) decision.Decision {
	var d decision.Decision
	if lost := c.Entry().Discarded; lost.Epoch != 0 && DiscardedFor(c) > 0 {
		d = decision.Warn(plan.Wait{
			Reason: plan.WritesDiscarded, Target: c.SetRef(), Since: lost.At,
			Message: fmt.Sprintf("the promotion that began term %d of %s left at least %s behind on the old primary", lost.Epoch, c.Name(), lost.Amount),
			Remedy:  "Writes that were acknowledged just before it may be lost. Synchronous replication prevents that.",
		}).After(DiscardedFor(c))
	}
	if w, paused := remedy.EnginePaused(c); paused && len(c.Pods()) > 0 {
		w.Blocked = false
		d = d.And(decision.Warn(w))
	}
	for _, m := range c.Members() {
		if m.Lagging() && m.Ready {
			d = d.And(decision.Warn(lagging(c, m)))
		}
	}
	for _, f := range c.Findings() {
		d = d.And(decision.Warn(plan.Wait{Reason: f.Reason, Target: c.SetRef(), Message: f.Message, Remedy: f.Remedy}))
	}
	return d.And(usersCertificate(c)).And(decision.Warn(slices.Concat(backups(c), credentials(c), storageClasses(c), retiredData(c))...))
}

func lagging(c snapshot.Component, m snapshot.Member) plan.Wait {
	return plan.Wait{
		Reason: plan.MemberLagging, Target: c.PodRef(m.Name), Message: m.Name + " is replicating, but is behind the primary",
		Remedy: "It catches up by itself, unless the writes outrun it or a long query holds it up.",
	}
}
