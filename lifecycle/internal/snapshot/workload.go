package snapshot

import (
	"fmt"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// Workload is the part of a component that the order of a stop and a start depends on. It can also
// describe a StatefulSet that Ballast did not create.
type Workload struct {
	// Ref names the StatefulSet, which may not exist.
	Ref     plan.Ref
	Set     StatefulSet
	Group   Group
	Volumes Volumes
	Memo    record.Memo
	// Ordered says that the primary starts first and stops last.
	Ordered bool
	// Initialized says that there is data to lose.
	Initialized bool
	// RolesByProbe says that only the running members can tell which of them is the primary. A failover
	// that nobody has asked them about leaves no trace.
	RolesByProbe bool
	// Quorum is how many members have all of the data between them, where none is the primary. Zero means all.
	Quorum int32
}

// Workload returns the component's.
func (c Component) Workload() Workload {
	return Workload{
		Ref: c.SetRef(), Set: c.set, Group: c.group, Memo: c.entry.Memo,
		Volumes: c.volumes(), Quorum: lo.Ternary(c.SoleCopies() == "", c.Quorum(), 0),
		RolesByProbe: c.OnlyProbes() || !c.group.KeepsHistory() && len(c.group.group.Ask) > 0,
		Ordered:      c.entry.Ordered, Initialized: c.entry.Initialized || c.group.Initialized() == ha.Yes,
	}
}

// All returns the range in which every member runs.
func (w Workload) All() Range { return Range{Replicas: w.Memo.Members} }

// MemberName returns the name of the member with this ordinal.
func (w Workload) MemberName(ordinal int32) string { return fmt.Sprintf("%s-%d", w.Ref.Name, ordinal) }

// PodRef names a member's pod.
func (w Workload) PodRef(member string) plan.Ref { return objects.Pod.Ref(w.Ref.Namespace, member) }

// PrimaryOrdinal returns the ordinal of the member that is the primary, or was last.
func (w Workload) PrimaryOrdinal() (ordinal int32, known bool) {
	prefix, ordinal, ok := topology.Ordinal(w.Memo.Primary)
	if !ok || prefix != w.Ref.Name {
		return 0, false
	}
	return ordinal, true
}

// Members leaves out the surplus pods, which a manual scaling makes and a scale-in has yet to stop.
func (w Workload) Members() []Member {
	return w.Group.Where(func(m Member) bool { return m.Ordinal < w.Memo.Members })
}

// Running returns a member for each pod that is not terminating.
func (w Workload) Running() []Member {
	return w.Group.Where(func(m Member) bool { return !m.Terminating })
}

// Stopped reports whether no pod is left, and none is on its way.
func (w Workload) Stopped() bool {
	idle := !w.Set.Exists() || w.Set.Range().Replicas == 0 && w.Set.Observed() && w.Set.set.Status.Replicas == 0
	return idle && len(w.Group.members) == 0
}

// HasVolumes reports whether a member has all of its PVCs.
func (w Workload) HasVolumes(ordinal int32) bool { return w.Volumes.complete(w.MemberName(ordinal)) }

// WithVolumes returns the ordinals of the members that have all of their PVCs.
func (w Workload) WithVolumes() []int32 {
	return lo.Filter(lo.RangeFrom(int32(0), int(w.Memo.Members)), func(ordinal int32, _ int) bool { return w.HasVolumes(ordinal) })
}

// StartPhase is the phase of a workload whose members are coming up.
func (w Workload) StartPhase() plan.Reason {
	if w.Initialized {
		return plan.Starting
	}
	return plan.Creating
}
