package safety

import (
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// Initiator says who wants members restarted.
type Initiator int

const (
	// Operator restarts members for a change of the spec, and waits for a maintenance window and a rollout slot.
	Operator Initiator = iota
	// Person has asked for a restart, and waits for neither.
	Person
)

// MayRollOut says whether members may restart on the new template now. Its images must have been pulled,
// and [MayRestart] must agree.
func MayRollOut(c snapshot.Component, by Initiator) Check {
	if _, pending := c.PullCheck(); pending {
		return no(decision.Pending()) // package children says what is being pulled
	}
	return MayRestart(c, by)
}

// MayRestart says whether it is the component's time to restart members: after its dependencies, inside a
// maintenance window, with a slot at the fleet's gate, and not while its engine is paused.
func MayRestart(c snapshot.Component, by Initiator) Check {
	check := unlessPaused(c)
	if len(c.IncompatiblePods()) > 0 { // they all go at once
		check = check.and(KeepsLastCopy(c, Everyone))
	}
	return check.and(isTimeToRestart(c, by))
}

func isTimeToRestart(c snapshot.Component, by Initiator) Check {
	if dependency, found := lo.Find(c.Dependencies(), awaitsRollout); found {
		return notYet(plan.DependencyNotReady, dependency.SetRef(), fmt.Sprintf("%s is updated after %s", c.Name(), dependency.Name()))
	}
	if by == Person || c.RestartsUrgently() {
		return yes()
	}
	if opens := c.NextMaintenance(); opens.After(c.Now()) {
		return no(awaitWindow(c, opens))
	}
	if c.Gate() == ha.No {
		return no(decision.Pending(plan.Wait{
			Reason: plan.GateClosed, Target: c.SetRef(), Message: c.Name() + " restarts once fewer clusters are being disrupted",
		}).After(decision.GateInterval))
	}
	return yes().given(RolloutSlot(c.Cluster))
}

// awaitWindow gives the rollout slot up, once the last member to restart is back.
func awaitWindow(c snapshot.Component, opens time.Time) decision.Decision {
	d := decision.Pending(plan.Wait{
		Reason: plan.OutsideWindow, Target: c.SetRef(),
		Message: fmt.Sprintf("%s restarts in the next maintenance window, at %s", c.Name(), opens.Format(time.RFC3339)),
	}).After(opens.Sub(c.Now()))
	if c.AwaitsReplacement() {
		return d
	}
	return d.And(decision.Record("that the rollout of "+c.Name()+" waits for a maintenance window", func(e *record.Component) { e.Rolling = false }))
}

// awaitsRollout reports whether a member is outdated, or is still down from the last restart.
func awaitsRollout(c snapshot.Component) bool {
	return c.AnyMember(c.Outdated) || wasRolling(c) && c.AwaitsReplacement()
}

func wasRolling(c snapshot.Component) bool { return c.StoredEntry().Rolling }

// HasSlot reports whether the stored record says that the cluster has a slot at the fleet's gate.
func HasSlot(c snapshot.Cluster) bool {
	return slices.ContainsFunc(c.Components(), func(c snapshot.Component) bool { return c.HoldsSlot(c.StoredEntry()) })
}

// RolloutSlot asks the fleet's gate for a slot. The cluster has it for as long as each plan asks.
func RolloutSlot(c snapshot.Cluster) decision.Decision {
	source := lo.Ternary(HasSlot(c), plan.HeldTurn, plan.Turn)
	return decision.Decision{Needs: []plan.Need{{Ref: c.Owner().Ref(), From: source}}}
}
