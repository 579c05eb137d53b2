package safety

import (
	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/remedy"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// MinAvailable returns what the PodDisruptionBudget should say, and why. It lets one member go at a time,
// the primary included, unless there is a reason to let none go. One such reason is an operation in
// progress, which blockedBy names.
func MinAvailable(c snapshot.Component, blockedBy string) (minAvailable int32, why string) {
	w := c.Workload()
	// Surplus pods count as healthy for as long as they run.
	all := max(c.Size(), int32(len(w.Running())))
	switch {
	case c.BlocksDrains():
		return all, "allow no eviction of the only member"
	case len(Irreplaceable(w)) > 0:
		return all, "allow no eviction, as a PVC that is being deleted may hold the last good copy"
	case !unlessPaused(c).OK:
		return all, "allow no eviction while the engine is paused"
	case c.Size() == 1:
		return all - 1, "allow the eviction of the only member"
	case blockedBy != "":
		return all, "allow no eviction during the " + blockedBy
	case w.Memo.CatchingUp, c.Down() && c.Ordered() && len(w.WithVolumes()) > 1, noReplicaIsCurrent(c):
		return all, "allow no eviction until a replica has caught up"
	case miscounts(c):
		return all, "allow no eviction until every member is known to be a good copy"
	case c.Quorum() >= c.Size():
		return all, "allow no eviction, as any would cost the quorum"
	default:
		return all - 1, "allow one eviction at a time"
	}
}

// noReplicaIsCurrent reports that the primary has the only current copy, although every member is up.
func noReplicaIsCurrent(c snapshot.Component) bool {
	return c.Ordered() && c.CountMembers(snapshot.Member.Up) == c.Size() &&
		!c.AnyMember(func(m snapshot.Member) bool { return m.Role != ha.Primary && m.Current() })
}

// miscounts reports whether the PodDisruptionBudget takes a member for a spare that is none, or may at any
// moment. A member of a quorum can turn ready long before it is whole, and before the next probe says so.
func miscounts(c snapshot.Component) bool {
	if !c.Ordered() && c.Engine().Probe && !c.Down() {
		return c.CountMembers(snapshot.Member.Good) < c.Size()
	}
	return c.AnyMember(func(m snapshot.Member) bool { return m.Ready && !m.Good() })
}

// ProtectsUnready reports whether the PodDisruptionBudget must also count for pods that are not ready. As a
// rule any of those may be evicted, so that a broken member never holds up a drain. But one may be a working
// server beside a broken sidecar, a replica that only lags, or the last hold on a PVC. A drain would not
// wait for the operator, so such a hold is protected ahead of time, and so is the next to turn unready while a member is sick and all are ready.
func ProtectsUnready(c snapshot.Component) bool {
	unready := func(m snapshot.Member) bool { return !m.Ready }
	primary, _ := c.Group().Primary()
	works := c.AnyMember(func(m snapshot.Member) bool {
		mayLag := c.Ordered() && primary.Unconfirmed() && !m.Terminating && !m.Pod.Failing() // only the primary could say
		return !m.Ready && (!m.Sick() || mayLag) && !m.Pod.Starting()
	})
	started := c.Initialized() && !c.Down() && !c.Memo().CatchingUp
	noneToSpare := started && c.AnyMember(snapshot.Member.Sick) && !c.AnyMember(unready)
	return c.Size() > 1 && (works || noneToSpare) || len(Irreplaceable(c.Workload())) > 0
}

// PDBCurrent reports whether the PodDisruptionBudget says what [MinAvailable] does.
func PDBCurrent(c snapshot.Component, blockedBy string) bool {
	pdb := c.PDB()
	want, _ := MinAvailable(c, blockedBy)
	return pdb != nil && pdb.Spec.MinAvailable != nil && pdb.Spec.MinAvailable.IntValue() == int(want)
}

// MayEvict says whether the PodDisruptionBudget is current, and would allow an eviction.
func MayEvict(c snapshot.Component, blockedBy string) Check {
	pdb := c.PDB()
	if PDBCurrent(c, blockedBy) && pdb.Status.ObservedGeneration >= pdb.Generation && pdb.Status.DisruptionsAllowed > 0 {
		return yes()
	}
	return no(decision.WaitFor(plan.Wait{
		Reason: plan.BudgetClosed, Target: c.PDBRef(), Since: c.LastChange(),
		Message: "the PodDisruptionBudget of " + c.Name() + " allows no eviction yet",
		Remedy:  "See why with " + remedy.Kubectl(c.Cluster, "describe pdb", c.PDBRef().Name) + ".",
	}).In(plan.Updating))
}

// CannotSpareAny reports whether the component is down whenever one of its members is.
func CannotSpareAny(c snapshot.Component) bool { return c.Size() == 1 || c.Quorum() >= c.Size() }
