package safety

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/remedy"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// MayDisrupt says whether a member that is up can go down. All the others must be good copies that do not
// lag. One that is sick serves no purpose as it stands, and can go as soon as the last one to restart is back.
func MayDisrupt(c snapshot.Component, member snapshot.Member) Check {
	wait := notYet(plan.MemberOutdated, c.PodRef(member.Name), member.Name+" restarts once the others are ready and in sync")
	if !member.Up() || c.Ordered() && !c.Group().HasPrimary() {
		return unlessPaused(c).and(wait) // Replaceable decides about the first, and the engine about the second
	}
	spare := lo.Ternary(canSpare(c, member), yes(), wait).given(confirm(c))
	return unlessPaused(c).and(KeepsLastCopy(c, Only(member.Name))).and(spare)
}

func canSpare(c snapshot.Component, member snapshot.Member) bool {
	fit := others(c, member.Name, func(m snapshot.Member) bool { return m.Steady() && m.Current() })
	switch {
	case c.Ordered() && member.Sick() && member.Role != ha.Primary:
		return !c.AwaitsReplacement() && othersKeepData(c, member.Name)
	case member.Following == ha.No: // it may have stopped applying, and still vote
		return !c.AwaitsReplacement() && len(fit) >= int(min(c.Quorum(), c.Size()-1))
	case c.Memo().CatchingUp || member.Probation > 0 || len(fit) < int(c.Size())-1:
		return false
	case c.Size() > 1 && member.Unconfirmed() && mayLead(c, member):
		return false // nobody else can say that the replicas are in sync
	default:
		return !c.Ordered() || len(c.SurplusMembers()) == 0 // a surplus pod that still runs could be promoted
	}
}

// mayLead reports whether a member is the primary, or the others follow one that is none of them.
func mayLead(c snapshot.Component, member snapshot.Member) bool {
	return member.Role == ha.Primary || !c.Group().HasPrimary() && c.AnyMember(func(m snapshot.Member) bool { return m.Role == ha.Replica })
}

// MayChangeMembership says whether a member can join, or the last one leave. Each change moves the
// quorum, so the members that stay must all be there to hold it.
func MayChangeMembership(c snapshot.Component) Check {
	staying := c.Size()
	if c.DesiredSize() < staying {
		staying--
	}
	check := yes()
	if c.CountMembers(func(m snapshot.Member) bool { return m.Working() && m.Ordinal < staying }) < staying {
		check = notYet(plan.MemberNotReady, c.SetRef(), c.Name()+" changes size once its members are ready; waiting for "+notWorking(c, staying))
	}
	return check.given(confirm(c))
}

// MayScaleOut says how far a component can grow towards a size in one step. New members that are a majority would begin
// anew if the old ones failed, and a pod on a dead node looks ready for a while. So members that copy from each other at
// most double those that work, unless each new size takes a restart.
func MayScaleOut(c snapshot.Component, size int32) (next int32, check Check) {
	wait := notYet(plan.MemberNotReady, c.SetRef(), c.Name()+" grows once it is ready, as its new, empty members could be the majority")
	switch {
	case c.Ordered() || c.UpdatesTogether() || !c.Initialized() || len(c.Workload().WithVolumes()) == 0:
		return size, yes()
	case !c.Refills() || c.FixedMembers():
		return size, lo.Ternary(size <= 2*c.Size() || c.Serves(), yes(), wait)
	}
	next = min(size, 2*c.CountMembers(snapshot.Member.Working))
	return next, lo.Ternary(next > c.Size(), yes(), wait).given(confirm(c))
}

// MayScaleIn says whether the members that stay are known to have the data, and to be able to serve it.
func MayScaleIn(c snapshot.Component, size int32) Check {
	primary, hasPrimary := c.Group().Primary()
	if c.Ordered() && !hasPrimary { // one that is to go may have the newest data
		return notYet(plan.NoPrimary, c.SetRef(), c.Name()+" shrinks once it has a primary")
	}
	staying := c.CountMembers(func(m snapshot.Member) bool { return m.Working() && m.Ordinal < size })
	// A member that stays is down while one that is to go may work, so the rest may lack the newest writes, or a quorum.
	tradesDown := staying < size && c.AnyMember(func(m snapshot.Member) bool { return m.Ordinal >= size && !m.Sick() })
	if !c.Ordered() {
		tradesDown = tradesDown || staying < size && mayReturn(c, size) || staying == 0 && mayKeepOnlyEmpty(c, size)
	} else {
		// The primary has all of the data, but it must not be left as the only good copy beside sick ones.
		tradesDown = primary.Ordinal < size && (!primary.Good() || tradesDown && staying < 2)
	}
	check := yes()
	if tradesDown {
		check = notYet(plan.MemberNotReady, c.SetRef(), c.Name()+" shrinks once the members that stay are ready and in sync; waiting for "+notWorking(c, size))
	}
	return check.given(confirm(c))
}

// mayReturn reports a member from an ordinal on that is down with its data, and for no fault of its own: it is starting,
// or waits for a quorum.
func mayReturn(c snapshot.Component, from int32) bool {
	return c.Initialized() && !c.Ephemeral() && slices.ContainsFunc(c.Workload().WithVolumes(), func(ordinal int32) bool {
		m, _ := c.Group().Member(c.Binding().Member(ordinal))
		return ordinal >= from && m.HoldsData() && !m.Pod.Failing()
	})
}

// mayKeepOnlyEmpty reports that the member which has had its volumes for longest is not among the first ones. Those may
// have lost theirs and never copied the data, and by themselves they would begin anew.
func mayKeepOnlyEmpty(c snapshot.Component, size int32) bool {
	holders := lo.Filter(c.Workload().WithVolumes(), func(ordinal int32, _ int) bool {
		m, _ := c.Group().Member(c.Binding().Member(ordinal))
		return m.HoldsData()
	})
	since := func(ordinal int32) time.Time {
		return lo.LatestBy(snapshot.Objects(c.DataPVCs(ordinal, ordinal+1)), snapshot.Object.Created).Created()
	}
	return c.Initialized() && !c.Ephemeral() && len(holders) > 0 && lo.EarliestBy(holders, since) >= size
}

// notWorking names those of the first members that are missing, not ready, or no good copy.
func notWorking(c snapshot.Component, size int32) string {
	var names []string
	for ordinal := range size {
		name := c.Binding().Member(ordinal)
		if m, _ := c.Group().Member(name); !m.Working() {
			names = append(names, name)
		}
	}
	return strings.Join(names, ", ")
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
	if w, paused := remedy.EnginePaused(c); paused && move.From != "" {
		return Switchover{Move: ha.Move{From: move.From, Reason: w.Reason, Message: w.Message}}
	}
	if move.From == "" || !c.Engine().Probe {
		return Switchover{Move: move}
	}
	if c.ProbeError(move.From) != "" {
		move = ha.Move{From: move.From, Reason: plan.NoSuccessor, Message: fmt.Sprintf("the operator cannot ask %s who has caught up", move.From)}
	}
	return Switchover{move, confirm(c)}
}
