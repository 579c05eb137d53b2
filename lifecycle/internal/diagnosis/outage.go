package diagnosis

import (
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/remedy"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// Outage reports a component that should serve, and has no primary or no quorum. Its phase is the wait's reason,
// which makes that the status's headline.
func Outage(c snapshot.Component, decided decision.Decision) decision.Decision {
	doing := decided.Phase
	expected := doing == plan.Creating || doing == plan.Starting || c.Down() || c.WantsStop() || c.Discarding() || c.Entry().Switchover.To != ""
	if expected || !c.Initialized() {
		return decision.Pass()
	}
	logs := remedy.Kubectl(c.Cluster, "logs --prefix -c", c.Name(), "-l", labels.Set(c.Binding().Selector()).String())
	switch up := c.CountMembers(snapshot.Member.Up); {
	case c.Ordered() && !c.Group().HasPrimary():
		w := NoPrimary(c)
		if slices.ContainsFunc(decided.Waits, func(w plan.Wait) bool { return w.Reason == plan.DataMissing }) {
			w.Since = time.Time{} // no failover can come, so no deadline is missed
		}
		w.Remedy = "Failover is up to the engine; see why there is none with " + logs + "."
		if _, paused := remedy.EnginePaused(c); !paused && c.Size() > 1 {
			w.Remedy += " If the last primary is gone for good: " + startFromAnother(c)
		}
		return decision.Decision{Phase: plan.NoPrimary, Waits: []plan.Wait{w}}
	case !c.Ordered() && up < c.Quorum():
		return decision.Decision{Phase: plan.NoQuorum, Waits: []plan.Wait{{
			Reason: plan.NoQuorum, Target: c.SetRef(), Since: c.LastChange(),
			Message: fmt.Sprintf("%s has no quorum, which takes %d of its %s", c.SetRef().Name, c.Quorum(), decision.Count(c.Size(), "member")),
			Remedy:  "Bring the members back; see why they are down with " + logs + ".",
		}}}
	}
	return decision.Pass()
}

// NoPrimary is the wait for an ordered component to have a primary.
func NoPrimary(c snapshot.Component) plan.Wait {
	lock, _ := c.Group().Lock()
	since := lock.Renewed
	for _, pod := range c.Pods() {
		since = lo.Latest(since, pod.ReadySince())
	}
	return plan.Wait{Reason: plan.NoPrimary, Target: c.SetRef(), Message: c.SetRef().Name + " has no primary", Since: since}
}
