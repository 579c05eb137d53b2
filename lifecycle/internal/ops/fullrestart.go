package ops

import (
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ordinals"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// fullRestart stops a component that has a primary, in order, when its members cannot restart one at a time. The
// Start rule then brings it back. Deleting all pods at once could promote a replica that lacks the newest writes.
func fullRestart() Operation {
	return Operation{
		Name: "full restart", Next: continueFullRestart, Priority: BeforeStart,
		InProgress: func(e record.Component) bool { return e.FullRestart },
		OnStop:     forgetFullRestart, OnRestore: forgetFullRestart,
	}
}

func forgetFullRestart(e *record.Component) { e.FullRestart = false }

// BeginFullRestart takes the first step. The caller has asked package safety whether all members can go.
func BeginFullRestart(c snapshot.Component) decision.Decision {
	switch {
	case ordinals.LosesDataOnStop(c):
		return decision.Block(plan.Wait{
			Reason: plan.MemberOutdated, Target: c.SetRef(),
			Message: "all members of " + c.Name() + " must restart at once, and it has no volume to keep its data",
			Remedy:  "Stop the cluster and start it again, which loses that data. Or undo the edit that asks for the restart.",
		})
	case ordinals.PrimaryInDoubt(c.Workload()):
		return decision.Pending() // the Watch rule says so
	}
	return decision.Record("that all members of "+c.Name()+" restart together", func(e *record.Component) { e.FullRestart = true }).Then(c, continueFullRestart)
}

func continueFullRestart(c snapshot.Component) decision.Decision {
	if !c.Entry().FullRestart {
		return decision.Pass()
	}
	d := ordinals.Stop(c.Workload())
	if d.Phase == plan.Stopped {
		return d.AsPass().And(decision.Record("that "+c.Name()+" can start again", forgetFullRestart))
	}
	return d.In(plan.Updating)
}
