package ops

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/remedy"
	"github.com/ballast-k8s/ballast/lifecycle/internal/safety"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

const (
	// switchoverDeadline is how long a switchover is tried. After that it rests for as long, then
	// twice as long, and so on up to maxBackoff.
	switchoverDeadline = 30 * time.Second
	maxBackoff         = 10 * time.Minute
	// stalledTime is how long a switchover waits for a successor that has fallen behind. The engine may
	// have made it synchronous, and then no write is acknowledged meanwhile.
	stalledTime = 5 * time.Second
	// confirmInterval is how often a switchover asks whether the successor is fit.
	confirmInterval = 500 * time.Millisecond
	// urgentHoldTime is how long a switchover that cannot be put off tries to have the clients held.
	urgentHoldTime = 10 * time.Second
	// comebackTime is how long a switchover waits for a third member that is on its way back.
	comebackTime = 2 * time.Minute
)

// switchover makes another member the primary. [SwitchOver] records it, which closes the
// PodDisruptionBudget, and only then is the engine called. The outcome of that call may be unknown, so
// nothing else happens until the primary has changed or the deadline has passed.
func switchover() Operation {
	return Operation{
		Name: "switchover",
		Next: continueSwitchover, Priority: BeforeStop,
		BlocksEvictions: func(e record.Component) bool { return e.Switchover.To != "" },
		OnRestore:       forgetSwitchover,
	}
}

func forgetSwitchover(e *record.Component) { e.Switchover = record.Switchover{} }

// SwitchOver begins a switchover, and is then exclusive. It is waiting while there is no successor, while
// an earlier attempt's back-off lasts, and while a third member is on its way back.
func SwitchOver(c snapshot.Component, s safety.Switchover, reason plan.Reason, why string) decision.Decision {
	return s.Needs.And(beginSwitchover(c, s.Move, reason, why))
}

func beginSwitchover(c snapshot.Component, move ha.Move, reason plan.Reason, why string) decision.Decision {
	last := c.Entry().Switchover
	if last.From != move.From {
		last = record.Switchover{} // failures count against one primary
	}
	wait := plan.Wait{Reason: move.Reason, Target: c.SetRef(), Message: move.Message, Since: c.LastChange(), Remedy: "The primary goes on serving meanwhile."}
	if err := c.ProbeError(move.From); err != "" {
		wait.Remedy += " The operator must be able to reach its pod: " + err
	}
	if move.Reason == plan.EnginePaused {
		wait, _ = remedy.EnginePaused(c)
	}
	switch {
	case move.To == "":
		return decision.Pending(wait).After(decision.NextProbe(c))
	case last.NotBefore.After(c.Now()):
		wait.Reason, wait.Since, wait.Blocked = plan.SwitchoverFailed, time.Time{}, last.Failures >= 3
		wait.Message = fmt.Sprintf("%s is still the primary after %s; the next is at %s",
			move.From, decision.Count(last.Failures, "attempted switchover"), last.NotBefore.Format(time.RFC3339))
		if len(c.Holds()) > 0 {
			wait.Remedy += " A transaction that stays open keeps a proxy from holding its clients. The events say whether that is the cause: " +
				remedy.OnOwner(c.Cluster, "describe") + "."
		}
		return decision.Pending(wait).After(last.NotBefore.Sub(c.Now()))
	case awaitsComeback(c):
		return decision.Pending().After(decision.UnwatchedInterval) // the Watch rule names the member
	}
	next := record.Switchover{From: move.From, To: move.To, Reason: reason, Why: why, At: c.Timestamp(), Failures: last.Failures}
	return decision.Record("to switch over to "+move.To, func(e *record.Component) { e.Switchover = next }).Then(c, awaitSwitchover)
}

// awaitsComeback reports a member that is down, but should be back in a moment. A switchover takes
// the old primary down for a few seconds, and that would make two.
func awaitsComeback(c snapshot.Component) bool {
	returning := func(m snapshot.Member) bool { return m.Terminating || !m.Up() && !m.Pod.Failing() }
	return c.Now().Before(c.LastChange().Add(comebackTime)) && (len(c.Members()) < int(c.Size()) || c.AnyMember(returning))
}

func continueSwitchover(c snapshot.Component) decision.Decision {
	s := c.Entry().Switchover
	if s.To != "" && len(c.JobsOf(topology.Switchover)) > 0 && !c.HookDone(topology.Switchover) {
		return switchOverByHook(c, s)
	}
	primary, hasPrimary := c.Group().Primary()
	old, _ := c.Group().Member(s.From)
	moved, late := hasPrimary && primary.Name != s.From, !c.Now().Before(s.At.Add(switchoverDeadline))
	switch {
	case s.From == "":
		return decision.Pass()
	// The old primary's pod may show Ready for a moment longer than it is, and fool the PodDisruptionBudget.
	case moved && (s.To == "" || late || !old.Ready || old.CaughtUp()), c.Down():
		return recordAndRearm(c, "that the switchover is over", forgetSwitchover, topology.Switchover)
	case s.To == "":
		return decision.Pass()
	case late:
		return giveUpSwitchover(c, s.At.Add(switchoverDeadline))
	case moved || !hasPrimary || !safety.PDBCurrent(c, EvictionsBlockedBy(c)) || awaitsComeback(c) || c.HookDone(topology.Switchover):
		return awaitSwitchover(c)
	}

	fit := safety.ConfirmSwitchover(c, c.Successor(allBut(s.To, "not the chosen one")))
	successor, _ := c.Group().Member(s.To)
	stalled := !old.Unconfirmed() && (successor.Sick() || successor.Lagging())
	switch {
	case stalled && !c.Now().Before(s.At.Add(stalledTime)):
		return fit.Needs.And(giveUpSwitchover(c, c.Timestamp()))
	case fit.To == "" || len(c.Amendments()) > 0: // the engine prepares a switchover through its state
		return fit.Needs.And(awaitSwitchover(c)).After(confirmInterval)
	}
	reads := fit.Needs.And(decision.ReadLive(c.PDBRef()))
	if !c.Engine().Switchover {
		return reads.And(switchOverByHook(c, s))
	}
	call := decision.Call(c, plan.Switchover, plan.Call{Member: s.From, Successor: s.To}, s.Reason, fmt.Sprintf("switch over to %s: %s", s.To, s.Why))
	if holdsClients(c, s) {
		call = decision.Held(c, call)
	}
	return reads.And(decision.Do(decision.Alone(call)...)).In(plan.Updating).After(decision.ProbeInterval)
}

// holdsClients gives up on the proxies soon where the primary is about to be lost anyway, and a long transaction with it.
func holdsClients(c snapshot.Component, s record.Switchover) bool {
	urgent := s.Reason == plan.NodeDraining || s.Reason == plan.PrimaryImpaired
	return !urgent || c.Now().Before(s.At.Add(urgentHoldTime))
}

// allBut objects to every successor but one, or with no name, to none.
func allBut(member, objection string) func(snapshot.Member) string {
	return func(m snapshot.Member) string { return lo.Ternary(member == "" || m.Name == member, "", objection) }
}

// giveUpSwitchover counts the back-off from when the attempt failed, which may be long before that can be recorded.
func giveUpSwitchover(c snapshot.Component, failed time.Time) decision.Decision {
	return recordAndRearm(c, "that the switchover has failed", func(e *record.Component) {
		s := &e.Switchover
		s.To, s.Failures = "", s.Failures+1
		s.NotBefore = failed.Add(min(switchoverDeadline<<min(s.Failures-1, 8), maxBackoff))
	}, topology.Switchover)
}

// switchOverByHook goes by the Job's deadline while that runs.
func switchOverByHook(c snapshot.Component, s record.Switchover) decision.Decision {
	d := RunHook(c, snapshot.HookCall{Event: topology.Switchover, Member: s.From, Successor: s.To})
	switch {
	case hookHasFailed(d) || !c.HasHook(topology.Switchover):
		return d.AsPass().And(giveUpSwitchover(c, c.Timestamp()))
	case !d.Passed():
		d.Actions = slices.Clone(d.Actions)
		for i := range d.Actions {
			d.Actions[i].Risk = plan.Disruptive
		}
		return d.In(plan.Updating)
	}
	return d.And(decision.Record("that "+s.To+" is to be the primary", func(e *record.Component) {
		if e.Roles.Assigned {
			e.Memo.Primary = s.To
		}
		e.Switchover.At = c.Timestamp() // the labels have their own time to follow
	})).Then(c, awaitSwitchover)
}

func awaitSwitchover(c snapshot.Component) decision.Decision {
	s := c.Entry().Switchover
	wait := plan.Wait{Reason: plan.SwitchingOver, Target: c.PodRef(s.From), Message: fmt.Sprintf("switching over from %s to %s", s.From, s.To)}
	return decision.WaitFor(wait).In(plan.Updating).After(s.At.Add(switchoverDeadline).Sub(c.Now()))
}

// PreviewSwitchover returns the step of [SwitchOver], if there is a primary and a way to switch over.
func PreviewSwitchover(c snapshot.Component, move ha.Move, reason plan.Reason) decision.Preview {
	if move.From == "" || !c.CanSwitchOver() {
		return decision.Foresee(c)
	}
	message := fmt.Sprintf("switch over to %s, or whichever member is fittest by then", cmp.Or(move.To, "a replica"))
	call := decision.Call(c, plan.Switchover, plan.Call{Member: move.From, Successor: move.To}, reason, message)
	return decision.Foresee(c.AssumeSwitchover(move), decision.Held(c, call))
}
