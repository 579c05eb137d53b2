package rules

import (
	"fmt"
	"slices"

	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ops"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ordinals"
	"github.com/ballast-k8s/ballast/lifecycle/internal/safety"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// Start brings the members up: after the dependencies, and the last primary first. Creation is a start
// with no history.
func Start(c snapshot.Component) decision.Decision {
	w := c.Workload()
	switch {
	case !c.Down():
		return decision.Pass()
	case c.Set().Range().Replicas > 0: // it has begun
		return ordinals.Start(w)
	}
	for _, dependency := range c.Dependencies() {
		if !dependency.Serves() {
			return decision.WaitFor(plan.Wait{
				Reason: plan.DependencyNotReady, Target: dependency.SetRef(),
				Message: fmt.Sprintf("%s starts once %s is ready", c.Name(), dependency.Name()),
			}).In(w.StartPhase())
		}
	}
	initialize := ops.RunDueHook(c, topology.Initialize)
	if !initialize.Passed() {
		return initialize.In(w.StartPhase())
	}
	return initialize.And(safety.LookForUnmanaged(c)).And(ordinals.Start(w))
}

func previewStart(c snapshot.Component) decision.Preview {
	if !c.Down() {
		return decision.Foresee(c)
	}
	return decision.Foresee(c, slices.DeleteFunc(ordinals.PreviewStart(c), func(a plan.Action) bool {
		m, exists := c.Group().Member(a.Target.Name)
		return exists && !m.Terminating
	})...)
}
