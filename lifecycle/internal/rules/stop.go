package rules

import (
	"time"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/diagnosis"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ops"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ordinals"
	"github.com/ballast-k8s/ballast/lifecycle/internal/safety"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// Stop takes the members down when the spec says so: after the dependants, and the primary last.
func Stop(c snapshot.Component) decision.Decision {
	if !c.WantsStop() {
		return decision.Pass()
	}
	ready := decision.InOrder(c, awaitDeploymentsStopped, prepareStop)
	if !ready.Passed() {
		return ready.In(plan.Stopping)
	}
	d := ready.And(decision.Record("that the stop ends what "+c.Name()+" was doing", func(e *record.Component) {
		e.Rolling = false
		ops.OnStop(e)
	})).And(ordinals.StopAfterDependants(c, c.Components()))

	// Without volumes the data went with the pods, and members would wait for it for ever.
	if d.Phase == plan.Stopped && c.Initialized() && ordinals.LosesDataOnStop(c) {
		return d.AsPass().Then(c, ops.Reinitialize).In(plan.Stopping)
	}
	return d
}

// confirmTime is how long a stop waits to learn who the primary is. A failover takes about as long.
const confirmTime = 15 * time.Second

// prepareStop passes once a stop would lose no data, and has had its chance to confirm the primary.
func prepareStop(c snapshot.Component) decision.Decision {
	w := c.Workload()
	check := safety.KeepsLastCopy(c, safety.Everyone)
	switch {
	case !check.OK && !c.Down() && c.CanSwitchOver():
		d := relieve(c)
		return lo.Ternary(d.Exclusive(), d, check.Wait().And(d))
	case !check.OK:
		return check.Wait()
	case c.Down() || !ordinals.PrimaryInDoubt(w) || len(w.Running()) == 0:
		return check.Before(decision.Pass())
	}
	wait := plan.Wait{
		Reason: plan.NoPrimary, Target: c.SetRef(), Since: c.LastChange(),
		Message: "no member of " + c.Name() + " confirms that it is the primary; the stop goes ahead in a moment, and the next start will ask",
	}
	left := diagnosis.FirstSeen(c.Cluster, wait).Add(confirmTime).Sub(c.Now())
	if left <= 0 {
		return decision.Pass()
	}
	return decision.WaitFor(wait).After(left)
}

func previewStop(c snapshot.Component) decision.Preview {
	if !c.WantsStop() {
		return decision.Foresee(c)
	}
	return decision.Preview{After: c, Steps: ordinals.PreviewStop(c, "the cluster stops"), Final: true}
}
