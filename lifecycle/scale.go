package lifecycle

import (
	"fmt"
	"slices"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/plan"
)

// scale changes the number of members, and undoes anyone else's change to it.
func scale(c *component) step {
	s := c.sequence()
	// A shrink that was recorded but never landed is decided afresh: those who stay may have failed since.
	if last := c.facts.Step; last.Reason == plan.ScaleIn && c.set != nil && last.UID == c.set.UID && last.Generation == c.set.Generation && !c.hasMembership() {
		c.facts.Memo.Members = max(c.facts.Memo.Members, windowOf(c.set).end())
	}
	switch have, want := c.facts.Memo.Members, c.spec.Size(); {
	case windowOf(c.set) != s.all():
		return s.moveTo(s.all(), plan.RepairDrift, "run "+count(have, "member")).in(plan.Updating)
	case c.hasMembership() || c.facts.Joining+c.facts.Leaving != "":
		return c.changeMembership(have, want)
	case want > have:
		if next := c.makeRoom(have, want); next.phase != "" {
			return next
		}
		return c.grow(want)
	case want < have:
		return c.scaleIn(have, want)
	}
	return step{}
}

// makeRoom passes, with no phase, once new members would start on new volumes. Retired data is
// from another time, and may have diverged.
func (c *component) makeRoom(have, want int32) step {
	s := c.sequence()
	if leaving := lo.Filter(c.group.Members, func(m ha.Member, _ int) bool { return m.Ordinal >= have }); len(leaving) > 0 || !caughtUp(c.set) {
		return step{phase: plan.Updating, waits: lo.Ternary(len(leaving) == 0, s.awaitGone(nil).waits, nil)} // watch names them
	}
	if retired := c.ownClaims(have, want); len(retired) > 0 {
		if !c.serves() { // the retired copies may be the best ones left
			return pending(plan.MemberNotReady, c.setRef(), c.name+" grows once it is ready")
		}
		if i := slices.IndexFunc(retired, func(claim *corev1.PersistentVolumeClaim) bool { return isBackup(claim) }); i >= 0 {
			return step{phase: plan.Updating, waits: []plan.Wait{nameTaken(objects.RefOf(retired[i]))}}
		}
		return removeAll(stageData, retired, plan.DestroysData, plan.RemoveRetired, "a new member never starts on a retired member's data").in(plan.Updating)
	}
	c.lookForClaims(have, want)
	if waits := c.foreignClaims(have, want); len(waits) > 0 {
		return step{phase: plan.Updating, waits: waits, recheck: foreignInterval}
	}
	if c.staleClaimTemplates() && c.claimsFit() || c.proving() {
		return step{phase: plan.Updating} // or the new members would get the old size, or the old image
	}
	return step{}
}

func (c *component) grow(want int32) step {
	have := c.facts.Memo.Members
	if c.facts.Memo.Members = want; c.built.preset.Update == ha.Together {
		c.facts.Sizes = append(slices.Clone(c.facts.Sizes), have)
	}
	s := c.sequence()
	return s.moveTo(s.all(), plan.ScaleOut, fmt.Sprintf("grow from %d to %d members", have, want)).in(plan.Updating)
}

// scaleIn removes the members with the highest ordinals, and never the primary. Their claims stay.
func (c *component) scaleIn(have, want int32) step {
	leader, leads := c.group.Primary()
	switch {
	case !leads && c.facts.Ordered: // a leaver may have the newest data
		return pending(plan.NoPrimary, c.setRef(), c.name+" shrinks once a member leads")
	case !c.facts.Ordered && c.reliesOnLeavers(want):
		return pending(plan.MemberNotReady, c.setRef(), c.name+" shrinks once the members that stay are ready")
	case !leads || leader.Ordinal < want, !c.facts.Ordered && !c.canSwitchOver():
		return c.shrink(have, want)
	case !c.canSwitchOver():
		return step{waits: []plan.Wait{{
			Reason: plan.NoSuccessor, Target: c.setRef(), Blocked: true,
			Message: fmt.Sprintf("%s leads and would be removed, and its engine has no switchover", leader.Name),
			Remedy:  fmt.Sprintf("Move the lead by the system's own means, or keep %d replicas.", leader.Ordinal+1),
		}}}
	}

	below := func(limit int32) ha.Move {
		return c.successor(func(m ha.Member) string { return lo.Ternary(m.Ordinal < limit, "", "leaving too") })
	}
	move := below(want)
	// In synchronous mode, only a leaver may be fit to lead. Removing those above the primary, and
	// then handing the lead downwards, gets to a member that stays.
	if move.To == "" && slices.ContainsFunc(c.members(), func(m ha.Member) bool { return m.Ordinal < want && barred(m) }) {
		if leader.Ordinal+1 < have && !c.hasMembership() {
			return c.shrink(have, leader.Ordinal+1)
		}
		if lower := below(leader.Ordinal); lower.To != "" {
			move = lower
		}
	}
	return c.handOver(move, plan.ScaleIn, leader.Name+" is about to be removed")
}

// reliesOnLeavers reports that a member that stays is down while a leaver works. Those that stay may
// then lack the newest writes, or a quorum.
func (c *component) reliesOnLeavers(want int32) bool {
	working := lo.Filter(c.members(), func(m ha.Member, _ int) bool { return m.Ready && m.Report.Following != ha.No })
	staying := lo.CountBy(working, func(m ha.Member) bool { return m.Ordinal < want })
	return staying < int(want) && staying < len(working)
}

func (c *component) shrink(have, to int32) step {
	c.facts.Memo.Members, c.facts.Retired = to, max(c.facts.Retired, have)
	c.facts.Sizes = lo.Filter(c.facts.Sizes, func(size int32, _ int) bool { return size < to })
	s := c.sequence()
	return s.moveTo(s.all(), plan.ScaleIn, fmt.Sprintf("shrink from %d to %d members; the leavers' claims stay", have, to)).in(plan.Updating)
}
