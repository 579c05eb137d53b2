package lifecycle

import (
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"
	batchv1 "k8s.io/api/batch/v1"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

const (
	// handoverDeadline is how long a switchover is tried. After that it rests for as long, then
	// twice as long, and so on up to maxBackoff.
	handoverDeadline = 30 * time.Second
	maxBackoff       = 10 * time.Minute
	// comebackTime is how long a switchover waits for a third member that is on its way back.
	comebackTime = 2 * time.Minute
)

// vacate takes a member's pod down, after moving the lead to a member that draws no objection.
func (c *component) vacate(m ha.Member, reason plan.Reason, message string, objection func(ha.Member) string) step {
	if leader, _ := c.group.Primary(); leader.Name == m.Name && c.canSwitchOver() {
		return c.handOver(c.successor(objection), reason, m.Name+" is about to go down")
	}
	a := remove(stageMember, c.pod(m.Name), plan.Disruptive, reason, message)
	// The budget is what keeps a drain and us from taking a member each. It has nothing to say
	// about one that serves no purpose, or where no member can ever be spared.
	switch members := c.facts.Memo.Members; {
	case members == 1 || c.built.preset.Quorum >= members:
		a.Message += "; " + c.name + " is down until it is back"
	case m.Ready && m.Report.Following != ha.No:
		a.Verb = plan.Evict
		if wait := c.awaitBudget(); wait.claims {
			return wait
		}
	}
	return do(a).in(plan.Updating)
}

// lastChange is when a member's readiness last changed, or a step was last taken.
func (c *component) lastChange() time.Time {
	last := c.facts.Step.At
	for _, pod := range c.pods {
		last = lo.Latest(last, readySince(pod))
	}
	return last
}

func (c *component) canSwitchOver() bool {
	return (c.engine().Switchover != nil || c.hasHook(topology.Switchover)) && c.facts.Memo.Members > 1
}

func (c *component) policy() ha.Policy {
	return ha.Policy{Cordon: c.desired.Spec.CordonPolicy, DrainTaints: c.planner.DrainTaints, Prefer: func(m ha.Member) bool {
		return !c.due(m) && m.Ordinal < c.spec.Size() // or the lead would have to move again
	}}
}

// counted is the group without its strays.
func (c *component) counted() ha.Group {
	g := c.group
	g.Members = c.members()
	return g
}

func (c *component) successor(objection func(ha.Member) string) ha.Move {
	return c.confirmed(c.policy().Successor(c.counted(), objection))
}

// barred reports a replica that follows, and yet would not be promoted, like all but one in synchronous mode.
func barred(m ha.Member) bool {
	return m.Ready && m.Report.Following == ha.Yes && m.Report.CanLead == ha.No && m.Report.Lag != nil
}

// confirmed has the primary vouch for a move: a replica can look ready and current, and be neither.
func (c *component) confirmed(move ha.Move) ha.Move {
	if move.From == "" || c.engine().Probe == nil {
		return move
	}
	c.probe(move.From)
	if err := c.Reports[move.From].Err; err != "" && move.To != "" {
		return ha.Move{From: move.From, Reason: plan.NoSuccessor, Message: fmt.Sprintf("the operator cannot ask %s who has caught up", move.From)}
	}
	return move
}

// handOver begins a switchover, by writing it down. fence makes the call, once the budget is closed.
func (c *component) handOver(move ha.Move, reason plan.Reason, why string) step {
	h := &c.facts.Handover
	wait := plan.Wait{Reason: move.Reason, Target: c.setRef(), Message: move.Message, Since: c.lastChange(), Remedy: "The primary goes on serving meanwhile."}
	if err := c.Reports[move.From].Err; err != "" {
		wait.Remedy += " The operator must be able to reach its pod: " + err
	}
	switch rest := h.NotBefore.Sub(c.Now); {
	case move.To == "":
		return step{phase: plan.Updating, waits: []plan.Wait{wait}, recheck: c.probeAgain()}
	case rest > 0 && h.From == move.From:
		wait.Reason, wait.Since, wait.Blocked = plan.SwitchoverFailed, time.Time{}, h.Failures >= 3
		wait.Message = fmt.Sprintf("%s still leads after %s; the next is at %s", move.From, count(h.Failures, "attempted switchover"), h.NotBefore.Format(time.RFC3339))
		return step{phase: plan.Updating, waits: []plan.Wait{wait}, recheck: rest}
	case c.awaitsComeback():
		return step{phase: plan.Updating, recheck: foreignInterval} // watch names the member
	}
	*h = record.Handover{From: move.From, To: move.To, Reason: reason, Why: why, At: c.stamp(), Failures: lo.Ternary(h.From == move.From, h.Failures, 0)}
	return c.awaitHandover()
}

// awaitsComeback reports a member that is down, but should be back in a moment. A switchover takes
// the old primary down for a few seconds, and that would make two.
func (c *component) awaitsComeback() bool {
	members := c.members()
	return c.Now.Before(c.lastChange().Add(comebackTime)) && (len(members) < int(c.facts.Memo.Members) ||
		slices.ContainsFunc(members, func(m ha.Member) bool { return m.Terminating || !m.Ready && !failing(c.pod(m.Name)) }))
}

// followHandover sees a recorded switchover through. Its outcome may be unknown, so nothing else
// happens until the lead has moved or the deadline has passed.
func (c *component) followHandover() step {
	h := &c.facts.Handover
	if h.To != "" && slices.ContainsFunc(c.jobs, func(job *batchv1.Job) bool { return c.isRunOf(job, topology.Switchover) }) && !c.hookDone(topology.Switchover) {
		return c.handOverByHook()
	}
	leader, leads := c.group.Primary()
	old, _ := c.group.Member(h.From)
	moved, late := leads && leader.Name != h.From, !c.Now.Before(h.At.Add(handoverDeadline))
	switch {
	case h.From == "":
		return step{}
	// The old primary's pod may show Ready for a moment longer than it is, and fool the budget.
	case moved && (h.To == "" || late || !old.Ready || old.CaughtUp()), c.facts.Memo.Down:
		*h = record.Handover{}
		c.rearm(topology.Switchover)
		return step{}
	case h.To == "":
		return step{}
	case late:
		return c.giveUpHandover()
	case moved || !leads || !c.budgetInPlace() || c.awaitsComeback() || c.hookDone(topology.Switchover):
		return c.awaitHandover()
	}
	if c.successor(func(m ha.Member) string { return lo.Ternary(m.Name == h.To, "", "not the chosen one") }).To == "" {
		return c.awaitHandover().after(probeInterval)
	}
	c.needLive(objects.RefOf(c.budget()))
	if c.engine().Switchover == nil {
		return c.handOverByHook()
	}
	message := fmt.Sprintf("hand the lead to %s: %s", h.To, h.Why)
	return do(c.call(plan.Switchover, plan.Call{Member: h.From, Successor: h.To}, h.Reason, message)).in(plan.Updating).after(probeInterval)
}

func (c *component) giveUpHandover() step {
	h := &c.facts.Handover
	h.To, h.Failures = "", h.Failures+1
	h.NotBefore = c.stamp().Add(min(handoverDeadline<<min(h.Failures-1, 8), maxBackoff))
	c.rearm(topology.Switchover)
	return step{}
}

// handOverByHook goes by the Job's deadline while that runs.
func (c *component) handOverByHook() step {
	h := &c.facts.Handover
	next := c.hook(hookCall{event: topology.Switchover, member: h.From, successor: h.To})
	switch {
	case next.hookFailed() || !c.hasHook(topology.Switchover):
		return c.giveUpHandover()
	case next.claims:
		for i := range next.actions {
			next.actions[i].Risk = plan.Disruptive
		}
		return next.in(plan.Updating)
	case c.facts.Roles.Assigned:
		c.facts.Memo.Primary = h.To
	}
	h.At = c.stamp() // the labels have their own time to follow
	return c.awaitHandover()
}

func (c *component) awaitHandover() step {
	h := c.facts.Handover
	return waitFor(plan.Wait{Reason: plan.SwitchingOver, Target: c.ref(objects.Pod, h.From), Message: fmt.Sprintf("the lead is moving from %s to %s", h.From, h.To)}).
		in(plan.Updating).after(h.At.Add(handoverDeadline).Sub(c.Now))
}

func (c *component) call(verb plan.Verb, call plan.Call, reason plan.Reason, message string) plan.Action {
	call.Component = c.name
	a := plan.Action{Stage: stageMember, Verb: verb, Target: c.ref(objects.Pod, call.Member), Risk: plan.Disruptive, Reason: reason, Message: message, Call: &call}
	if pod := c.pod(call.Member); pod != nil {
		a.Preconditions.UID = pod.UID
	}
	return a
}

func (c *component) probeAgain() time.Duration {
	if len(c.Reports) == 0 {
		return 0
	}
	return c.backOff(probeInterval)
}

// backOff is short just after a change, and ever longer while nothing changes.
func (c *component) backOff(least time.Duration) time.Duration {
	return min(max(c.Now.Sub(c.lastChange())/4, least), foreignInterval).Truncate(time.Second)
}
