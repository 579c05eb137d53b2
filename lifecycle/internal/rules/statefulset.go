package rules

import (
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// AwaitStatefulSet holds the later rules back while there is no StatefulSet through which the pods can be
// scaled safely. If the pods have outlived theirs, it asks for one that takes them back as they run.
func AwaitStatefulSet(c snapshot.Component) decision.Decision {
	set, running := c.Set(), c.Workload().Running()
	switch {
	case set.Terminating():
		return decision.WaitFor(decision.Terminating(set.Object)).In(plan.Updating)
	case !set.Exists() && len(running) > 0 && c.Recorded():
		to := c.Workload().All()
		if c.Down() {
			to.Start = running[0].Ordinal
			to.Replicas = running[len(running)-1].Ordinal + 1 - to.Start
		}
		return decision.Decision{Scale: &decision.Scale{To: to, Reason: plan.CreateObject, Message: "take the running pods back"}}.In(plan.Updating)
	case set.DeletesPVCsWhenScaled() && c.WithTemplateHeld().SetChange().Reason != "":
		return decision.WaitFor().In(plan.Updating) // package children restores the retention policy first
	}
	return decision.Pass()
}
