package safety

import (
	"errors"
	"fmt"
	"math"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/remedy"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// MayDestroy returns why a member's data must not be destroyed: it may be the last copy, or the newest.
func MayDestroy(c snapshot.Component, member string) error {
	primary, hasPrimary := c.Group().Primary()
	w := c.Workload()
	m, _ := c.Group().Member(member)
	switch {
	case snapshot.Ordinal(member) >= c.Size():
		return fmt.Errorf("%s is not one of the %s", member, decision.Count(c.Size(), "member"))
	case c.Down():
		return errors.New("the component is not running")
	case primary.Name == member:
		return fmt.Errorf("%s is the primary; switch over first", member)
	case c.Ordered() && !hasPrimary:
		return fmt.Errorf("there is no primary, so %s may have the newest data", member)
	case !c.Ordered() && c.AnyMember(func(m snapshot.Member) bool { return m.Name != member && !m.Up() && (!m.Ready || m.Terminating) }):
		return fmt.Errorf("another member is down, so %s may have the only copy of some data", member)
	case !c.AnyMember(func(m snapshot.Member) bool { return m.Name != member && m.Up() && w.HasVolumes(m.Ordinal) }):
		return fmt.Errorf("%s has the last copy", member)
	case c.SoleCopies() != "" && m.Up() && m.HasData != ha.No && !m.Copying:
		return fmt.Errorf("%s may have the only copy of some data: %s", member, c.SoleCopies())
	}
	return MayEmptyAny(c)
}

// MayEmptyAny returns why no member of a quorum can be given empty volumes. An empty member copies from a quorum, and has
// no vote until it has. So where every vote is needed, it must leave the roster first, and a leader must be able to
// make way: restarted, it may be elected again for ever.
func MayEmptyAny(c snapshot.Component) error {
	votes, leavesFirst := c.Refills() || c.Engine().Join, c.Engine().Admit && c.CanSwitchOver()
	if c.Ordered() || !votes || leavesFirst || c.Size() == 1 || !CannotSpareAny(c) {
		return nil
	}
	return fmt.Errorf("%s has no quorum without each of its %d members, so an empty member could never copy the data back", c.Name(), c.Size())
}

// MayRebuild says whether now is the time to destroy a member's data, once [MayDestroy] has agreed. It waits
// for what passes, such as another member's healing, or one whose pod is ready before it serves.
func MayRebuild(c snapshot.Component, member snapshot.Member) Check {
	check := unlessPaused(c).and(withoutDataOf(c, member.Name))
	if member.Sick() {
		return check
	}
	return check.and(MayDisrupt(c, member))
}

func withoutDataOf(c snapshot.Component, member string) Check {
	check := yes()
	if !othersKeepData(c, member) {
		check = notYet(plan.MemberOutdated, c.SetRef(), "a rebuild of "+c.Name()+" waits until the other members are known to have all of the data")
	}
	return check.given(confirm(c))
}

// MayReleaseVolumes says whether a member whose PVCs are being deleted can stop, and so lose them for good.
func MayReleaseVolumes(c snapshot.Component, member string) Check {
	primary, hasPrimary := c.Group().Primary()
	switch {
	case c.Ordered() && (!hasPrimary || primary.Name == member && !c.CanSwitchOver()): // it may have the newest data after all
		return notYet(plan.NoPrimary, c.PodRef(member), member+" gives up its volumes once another member is the primary")
	case c.Ordered() && primary.Name == member:
		return yes() // a switchover comes first, and has its own check
	}
	return unlessPaused(c).and(withoutDataOf(c, member)).and(othersStillWork(c, member)).and(noDrainTakesAnother(c, member))
}

// othersStillWork keeps a member that works, if another has failed since its PVCs were deleted. A person who asks is
// not held up by one whose only fault is that its PVCs are being deleted too, or neither could ever go.
func othersStillWork(c snapshot.Component, member string) Check {
	works := func(m snapshot.Member) bool {
		return m.Up() && m.Following != ha.No && m.HasData != ha.No && !m.Copying
	}
	fit := others(c, member, func(m snapshot.Member) bool {
		return m.Current() || !c.Entry().Rebuild.Unasked && m.VolumeTerminating && works(m)
	})
	if m, _ := c.Group().Member(member); !works(m) || len(fit) >= int(c.Size())-1 {
		return yes()
	}
	return no(decision.Pending(plan.Wait{
		Reason: plan.MemberOutdated, Target: c.PodRef(member), Message: member + " gives up its volumes once the others are ready and in sync",
		Remedy: "Mend them. If that takes a rebuild, first give up this copy of the data, with " + remedy.Kubectl(c.Cluster, "delete", c.PodRef(member).String()) + ".",
	}))
}

// noDrainTakesAnother stands in for an eviction of a ready member that the PodDisruptionBudget no longer
// counts on. That must have closed first, and a member that a drain took before then must be back.
func noDrainTakesAnother(c snapshot.Component, member string) Check {
	m, _ := c.Group().Member(member)
	returning := others(c, member, func(m snapshot.Member) bool {
		return m.Terminating || !m.Up() && m.Pod.Starting() && !c.Overdue(m.Created)
	})
	if m.Ready && m.Following != ha.No && (!PDBCurrent(c, "") || len(returning) > 0 || len(c.Members()) < int(c.Size())) {
		// Closing the budget for a pod that only the cache still has would be undone by the live reads of the next plan.
		return notYet(plan.MemberOutdated, c.PodRef(member), member+" restarts once no other member is on its way down or back").
			given(decision.Decision{Live: !PDBCurrent(c, "")})
	}
	return yes()
}

// MayDestroyRetired says whether the PVCs that a scale-in left behind can make way for new members' PVCs.
func MayDestroyRetired(c snapshot.Component, retired []snapshot.PVC) Check {
	if !c.Serves() || c.AnyMember(snapshot.Member.Unconfirmed) || len(Irreplaceable(c.Workload())) > 0 { // the retired copies may be the best ones left
		return notYet(plan.MemberNotReady, c.SetRef(), c.Name()+" grows once it is ready").given(confirm(c))
	}
	if backup, found := lo.Find(snapshot.Objects(retired), c.IsBackup); found {
		return no(decision.Pending(decision.NameTaken(backup.Ref())))
	}
	return yes().given(confirm(c))
}

// SurplusPVCs returns those that a manual scaling left behind, and that can be destroyed. Only where every
// member is a copy of the primary is it certain that they hold nothing else.
func SurplusPVCs(c snapshot.Component) []snapshot.PVC {
	if !c.Ordered() || !c.Group().HasPrimary() || c.Down() || c.Set().Range().End() > c.Size() || len(Irreplaceable(c.Workload())) > 0 {
		return nil
	}
	beyond := c.DataPVCs(max(c.Size(), c.Entry().Retired, c.DesiredSize()), math.MaxInt32)
	return lo.Filter(beyond, func(pvc snapshot.PVC, _ int) bool {
		return !c.Pod(c.Binding().Member(pvc.Ordinal())).Exists() && !c.IsBackup(pvc.Object)
	})
}

// MayReplaceVolumes says whether members can give up their volumes at all, for a change of the spec.
func MayReplaceVolumes(c snapshot.Component) Check {
	refuse := func(why, remedy string) Check {
		return no(decision.Pending(plan.Wait{
			Reason: plan.VolumesChanging, Target: c.SetRef(), Blocked: true, Message: "the volumes of " + c.Name() + " are not replaced: " + why, Remedy: remedy,
		}))
	}
	switch {
	case c.Entry().WayBack.Member != "":
		return refuse("the way back from its upgrade is on the old ones", "Accept the upgrade first, or undo the edit.")
	case c.Size() != c.DesiredSize():
		return no(decision.Pending()) // the Scale rule comes first
	case c.Size() == 1:
		return refuse("it has no other member to copy the data from", "Set "+c.Field("replicas")+" to 2 until it is Ready, or undo the edit.")
	}
	if err := MayEmptyAny(c); err != nil {
		return refuse(err.Error(), "Raise "+c.Field("replicas")+" by one for the time of the change, or undo the edit.")
	}
	return yes()
}
