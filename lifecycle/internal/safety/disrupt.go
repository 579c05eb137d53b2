package safety

import (
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// MayDisrupt says whether a ready member can go down with no other member down or behind. One that does
// not replicate serves no purpose as it stands, and can go as soon as the last one to restart is back.
func MayDisrupt(c snapshot.Component, member snapshot.Member) Check {
	wait := notYet(plan.MemberOutdated, c.PodRef(member.Name), member.Name+" restarts once the others are ready")
	primary, hasPrimary := c.Group().Primary()
	switch {
	case !member.Ready, c.Ordered() && !hasPrimary:
		return wait // Replaceable decides about the first, and the engine about the second
	case member.Following == ha.No:
		return lo.Ternary(c.AwaitsReplacement(), wait, yes())
	case c.Memo().CatchingUp || c.CountMembers(snapshot.Member.Steady) < c.Size():
		return wait
	case !c.Ordered():
		return yes()
	case len(c.SurplusMembers()) > 0:
		return wait // a surplus pod that still runs could be promoted
	}
	behind := c.AnyMember(func(m snapshot.Member) bool {
		return m.Name != primary.Name && m.Name != member.Name && m.Following == ha.No
	})
	return lo.Ternary(behind, wait, yes()).given(decision.Probe(c, primary.Name))
}

// Replaceable returns the members that are down and outdated, and whose pods can be replaced now without
// giving up anything that may yet work.
func Replaceable(c snapshot.Component) []snapshot.Member {
	down := lo.Filter(c.Members(), func(m snapshot.Member, _ int) bool {
		return !m.Ready && !m.Terminating && c.Set().Range().Contains(m.Ordinal) && c.Outdated(m)
	})
	// A member that may yet recover is not traded for a revision that fails too, or may never work.
	noBetter := c.AnyMember(func(m snapshot.Member) bool { return !c.Outdated(m) && m.Pod.Failing() })
	broken := lo.Filter(down, func(m snapshot.Member, _ int) bool { return m.Pod.Failing() && !noBetter || !c.KnownGood(m.Pod) })
	if len(broken) > 0 || c.AwaitsReplacement() {
		return broken
	}
	// The others go one at a time.
	i := slices.IndexFunc(down, func(m snapshot.Member) bool {
		return c.Overdue(m.Pod.ReadySince()) || !m.Pod.Starting() && (c.Group().HasPrimary() || !c.Ordered())
	})
	if i < 0 {
		return nil
	}
	return down[i : i+1]
}

// MayChangeMembership says whether a member can join, or the last one leave. Each change moves the
// quorum, so the members that stay must all be there to hold it.
func MayChangeMembership(c snapshot.Component) Check {
	staying := c.Size()
	if c.DesiredSize() < staying {
		staying--
	}
	if c.CountMembers(func(m snapshot.Member) bool { return m.Ready && m.Ordinal < staying }) < staying {
		return notYet(plan.MemberNotReady, c.SetRef(), c.Name()+" changes size once its members are ready")
	}
	return yes()
}

// MayScaleIn says whether the members that stay are known to have the data, and to be able to serve it.
func MayScaleIn(c snapshot.Component, size int32) Check {
	staying := c.CountMembers(func(m snapshot.Member) bool { return m.Working() && m.Ordinal < size })
	switch {
	case c.Ordered() && !c.Group().HasPrimary(): // one that is to go may have the newest data
		return notYet(plan.NoPrimary, c.SetRef(), c.Name()+" shrinks once it has a primary")
	// A member that stays is down while one that is to go works, so the rest may lack the newest writes, or a quorum.
	case !c.Ordered() && staying < size && staying < c.CountMembers(snapshot.Member.Working):
		return notYet(plan.MemberNotReady, c.SetRef(), c.Name()+" shrinks once the members that stay are ready")
	}
	return yes()
}

// Switchover is the choice of a new primary, as far as the present one has confirmed it.
type Switchover struct {
	ha.Move
	// Needs asks for the primary's report.
	Needs decision.Decision
}

// ConfirmSwitchover has the primary confirm a choice of successor, since a replica can look ready and
// current, and be neither. The result has no successor if the primary does not answer.
func ConfirmSwitchover(c snapshot.Component, move ha.Move) Switchover {
	if move.From == "" || !c.Engine().Probe {
		return Switchover{Move: move}
	}
	if c.ProbeError(move.From) != "" && move.To != "" {
		move = ha.Move{From: move.From, Reason: plan.NoSuccessor, Message: fmt.Sprintf("the operator cannot ask %s who has caught up", move.From)}
	}
	return Switchover{move, decision.Probe(c, move.From)}
}
