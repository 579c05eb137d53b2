package rules

import (
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ops"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ordinals"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// Stop takes the members down when the spec says so: after the dependants, and the primary last.
func Stop(c snapshot.Component) decision.Decision {
	if !c.WantsStop() {
		return decision.Pass()
	}
	d := decision.Record("that the stop ends what "+c.Name()+" was doing", func(e *record.Component) {
		e.Rolling = false
		ops.OnStop(e)
	}).And(ordinals.StopAfterDependants(c, c.Components()))

	// Without volumes the data went with the pods, and members would wait for it for ever.
	if d.Phase == plan.Stopped && c.Initialized() && ordinals.LosesDataOnStop(c) {
		return d.AsPass().Then(c, ops.Reinitialize).In(plan.Stopping)
	}
	return d
}

func previewStop(c snapshot.Component) decision.Preview {
	if !c.WantsStop() {
		return decision.Foresee(c)
	}
	return decision.Preview{After: c, Steps: ordinals.PreviewStop(c, "the cluster stops"), Final: true}
}
