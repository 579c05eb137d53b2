package ops

import (
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ordinals"
	"github.com/ballast-k8s/ballast/lifecycle/internal/safety"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// ScaleOut adds members up to a size, as many at once as is safe.
func ScaleOut(c snapshot.Component, size int32) decision.Decision {
	next, check := safety.MayScaleOut(c, size)
	if !check.OK {
		return check.Wait()
	}
	room := check.Before(makeRoom(c, next))
	if !room.Passed() {
		return room
	}
	return room.And(grow(c, next))
}

// makeRoom passes once new members would start on new volumes. Retired data is from another time, and
// may have diverged.
func makeRoom(c snapshot.Component, size int32) decision.Decision {
	switch {
	case len(c.SurplusMembers()) > 0:
		return decision.Pending() // the Watch rule names them
	case !c.Set().Observed():
		return decision.Pending(ordinals.AwaitController(c.Workload()))
	}
	if retired := c.DataPVCs(c.Size(), size); len(retired) > 0 {
		check := safety.MayDestroyRetired(c, retired)
		if !check.OK {
			return check.Wait()
		}
		return check.Before(deleteRetired(retired).In(plan.Updating))
	}
	refs := safety.PVCRefs(c, c.Size(), size)
	reads := decision.ReadLive(refs...)
	if waits := safety.ForeignPVCs(c, refs); len(waits) > 0 {
		return reads.And(decision.Pending(waits...)).After(decision.UnwatchedInterval)
	}
	if c.NeedsNewPVCTemplates() || pullCheckOnTrack(c) || c.GrowthAwaitsTemplate() {
		return reads.And(decision.Pending()) // or the new members would get the old size, the old image, or a template without them
	}
	return reads
}

func deleteRetired(pvcs []snapshot.PVC) decision.Decision {
	return decision.DeleteAll(decision.StageData, pvcs, plan.DestroysData, plan.RemoveRetired, "a new member never starts on a retired member's data")
}

// pullCheckOnTrack reports an image pull check that is pending, and has met no trouble yet.
func pullCheckOnTrack(c snapshot.Component) bool {
	check, pending := c.PullCheck()
	failed := slices.ContainsFunc(check.Pending(), func(p snapshot.Pull) bool { return p.Error != "" })
	return pending && (!check.Live.Exists() || !c.Overdue(check.Live.Created()) && !failed)
}

func grow(c snapshot.Component, size int32) decision.Decision {
	return resize(c, size, plan.ScaleOut, fmt.Sprintf("grow from %d to %d members", c.Size(), size), func(e *record.Component) {
		if c.UpdatesTogether() {
			e.Sizes = append(e.Sizes, c.Size())
		}
	})
}

func shrink(c snapshot.Component, size int32) decision.Decision {
	message := fmt.Sprintf("shrink from %d to %d members; the removed members' PVCs stay", c.Size(), size)
	return resize(c, size, plan.ScaleIn, message, func(e *record.Component) {
		e.Retired = max(e.Retired, c.Size())
		e.Sizes = slices.DeleteFunc(e.Sizes, func(earlier int32) bool { return earlier >= size })
	})
}

func resize(c snapshot.Component, size int32, reason plan.Reason, message string, keepHistory func(*record.Component)) decision.Decision {
	return decision.Record("that "+c.Name()+" has "+decision.Count(size, "member"), func(e *record.Component) {
		keepHistory(e)
		e.Memo.Members = size
	}).And(ordinals.ScaleTo(c.Workload(), snapshot.Range{Replicas: size}, reason, message)).In(plan.Updating)
}

// ScaleIn removes the members with the highest ordinals down to a size, and never the primary: it
// switches over first. Their PVCs stay.
func ScaleIn(c snapshot.Component, size int32) decision.Decision {
	if check := safety.MayScaleIn(c, size); !check.OK {
		return check.Wait()
	}
	primary, hasPrimary := c.Group().Primary()
	switch {
	case !hasPrimary || primary.Ordinal < size, !c.Ordered() && !c.CanSwitchOver():
		return shrink(c, size)
	case !c.CanSwitchOver():
		return decision.Decision{Verdict: decision.Waiting, Waits: []plan.Wait{{
			Reason: plan.NoSuccessor, Target: c.SetRef(), Blocked: true,
			Message: primary.Name + " is the primary and would be removed, and its engine has no switchover",
			Remedy:  fmt.Sprintf("Switch over by the system's own means, or keep %d replicas.", primary.Ordinal+1),
		}}}
	}

	s := safety.ConfirmSwitchover(c, c.Successor(below(size)))
	// In synchronous mode, only a member that is to go may be fit to take over. Removing those above the
	// primary, and then switching over downwards, gets to a member that stays.
	if s.To == "" && c.AnyMember(func(m snapshot.Member) bool { return m.Ordinal < size && m.Barred() }) {
		if primary.Ordinal+1 < c.Size() && !c.HasMembership() {
			return s.Needs.And(shrink(c, primary.Ordinal+1))
		}
		if lower := safety.ConfirmSwitchover(c, c.Successor(below(primary.Ordinal))); lower.To != "" {
			s = lower
		}
	}
	return SwitchOver(c, s, plan.ScaleIn, primary.Name+" is about to be removed")
}

func below(ordinal int32) func(snapshot.Member) string {
	return func(m snapshot.Member) string { return lo.Ternary(m.Ordinal < ordinal, "", "leaving too") }
}

// PreviewResize returns the steps from the component's size to the spec's.
func PreviewResize(c snapshot.Component) decision.Preview {
	have, want := c.Size(), c.DesiredSize()
	p := decision.Foresee(c)
	for ordinal := have - 1; ordinal >= want; ordinal-- {
		firstToGo := lo.Ternary(c.HasMembership(), ordinal, want)
		p = p.Then(func(c snapshot.Component) decision.Preview {
			if primary, found := c.Group().Primary(); found && primary.Ordinal >= firstToGo {
				return PreviewSwitchover(c, c.Successor(below(want)), plan.ScaleIn)
			}
			return decision.Foresee(c)
		}).And(decision.PodStep(c, plan.Delete, c.Binding().Member(ordinal), plan.Disruptive, plan.ScaleIn, "remove it; its PVCs stay"))
	}
	p = p.And(deleteRetired(c.DataPVCs(have, want)).Actions...)
	for ordinal := have; ordinal < want; ordinal++ {
		p = p.And(decision.PodStep(c, plan.Create, c.Binding().Member(ordinal), plan.Safe, plan.ScaleOut, "start it, as a new member"))
	}
	p.After = p.After.AssumeSize(want)
	return p
}
