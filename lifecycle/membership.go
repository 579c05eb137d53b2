package lifecycle

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// hasMembership reports a system that must be told of each member that comes or goes.
func (c *component) hasMembership() bool {
	return c.hasRoster() || c.hasHook(topology.BeforeJoin, topology.AfterJoin, topology.BeforeLeave, topology.AfterLeave)
}

func (c *component) hasRoster() bool { return c.engine().Join != nil || c.engine().Leave != nil }

// changeMembership adds or removes one member at a time. A departure that has begun is seen
// through; if the member is wanted again, it comes back as a new one.
func (c *component) changeMembership(have, want int32) step {
	f := &c.facts
	switch {
	case f.Leaving != "":
		return c.leave(f.Leaving)
	case f.Joining != "" && ordinalOf(f.Joining) >= want:
		if m, _ := c.group.Member(f.Joining); !m.Ready { // it never did any work
			c.markDone(topology.BeforeLeave)
			c.markDone(topology.AfterLeave)
		}
		f.Leaving, f.Joining = f.Joining, ""
		c.rearm(topology.BeforeJoin, topology.AfterJoin)
		return c.leave(f.Leaving)
	case f.Joining != "":
		return c.join(f.Joining)
	}
	if next := c.mendRoster(min(have, want)); next.phase != "" || want == have {
		return next
	}

	// Each change moves the quorum, so those who stay must all be there to hold it.
	last := c.names.Member(have - 1)
	stayers := lo.CountBy(c.members(), func(m ha.Member) bool { return m.Ready && (want > have || m.Name != last) })
	leader, _ := c.group.Primary()
	switch {
	case int32(stayers) < lo.Ternary(want > have, have, have-1):
		return pending(plan.MemberNotReady, c.setRef(), c.name+" changes size once its members are ready")
	case want > have:
		f.Joining = c.names.Member(have)
		return c.join(f.Joining)
	case leader.Name == last && (c.facts.Ordered || c.canSwitchOver()), c.facts.Ordered && leader.Name == "":
		return c.scaleIn(have, want) // it moves the lead, or waits for one
	default:
		f.Leaving = last
		return c.leave(last)
	}
}

// join takes a member through: BeforeJoin, Admit, its start, Join, AfterJoin.
func (c *component) join(member string) step {
	if ordinal := ordinalOf(member); ordinal >= c.facts.Memo.Members {
		if next := c.makeRoom(ordinal, ordinal+1); next.phase != "" {
			return next
		}
		if next := c.hook(hookCall{event: topology.BeforeJoin, member: member}); next.claims {
			return next.in(plan.Updating)
		}
		if next := c.admit(member); next.phase != "" {
			return next
		}
		return c.grow(ordinal + 1)
	}
	if next := c.enroll(member); next.phase != "" {
		return next
	}
	if m, _ := c.group.Member(member); !m.Ready {
		return step{phase: plan.Updating} // watch says why
	}
	if next := c.hook(hookCall{event: topology.AfterJoin, member: member}); next.claims {
		return next.in(plan.Updating)
	}
	c.facts.Joining = ""
	c.rearm(topology.BeforeJoin, topology.AfterJoin)
	return step{}.in(plan.Updating)
}

// leave takes a member through: BeforeLeave, Leave, its stop, AfterLeave.
func (c *component) leave(member string) step {
	ordinal := ordinalOf(member)
	done := func() step {
		c.facts.Leaving = ""
		c.rearm(topology.BeforeLeave, topology.AfterLeave)
		return step{}.in(plan.Updating)
	}
	if ordinal < c.facts.Memo.Members {
		next := c.hook(hookCall{event: topology.BeforeLeave, member: member})
		if next.hookFailed() && ordinal < c.spec.Size() {
			return done() // it could not leave, and is wanted after all
		}
		if next.claims {
			return next.in(plan.Updating)
		}
		if leader, leads := c.group.Primary(); c.facts.Ordered && (!leads || leader.Name == member) {
			return c.scaleIn(c.facts.Memo.Members, ordinal)
		}
	}
	if next := c.dismiss(member); next.phase != "" {
		return next
	}
	switch m, exists := c.group.Member(member); {
	case ordinal < c.facts.Memo.Members:
		return c.shrink(c.facts.Memo.Members, ordinal)
	case exists:
		return c.sequence().awaitGone([]ha.Member{m}).in(plan.Updating)
	}
	if next := c.hook(hookCall{event: topology.AfterLeave, member: member}); next.claims {
		return next.in(plan.Updating)
	}
	return done()
}

// mendRoster brings back the members that the engine has lost, such as a rebuilt one. It removes
// nobody: only a departure in the record does that.
func (c *component) mendRoster(members int32) step {
	if c.group.Roster == nil || c.facts.Rebuild.Member != "" {
		return step{}
	}
	for ordinal := range members {
		if next := c.enroll(c.names.Member(ordinal)); next.phase != "" {
			return next
		}
	}
	return step{}
}

// The next three pass, with no phase, once the engine's own roster says what they ask for.

func (c *component) admit(member string) step {
	if c.engine().Admit == nil || c.group.Roster[member] != ha.Absent {
		return step{}
	}
	return c.tellEngine(plan.Admit, member, plan.ScaleOut, "announce it to the other members")
}

func (c *component) enroll(member string) step {
	if next := c.admit(member); next.phase != "" || c.engine().Join == nil || c.group.Roster[member] == ha.Joined {
		return next
	}
	if pod := c.pod(member); pod == nil || pod.Status.Phase != corev1.PodRunning || pod.DeletionTimestamp != nil || failing(pod) {
		return step{phase: plan.Updating} // watch says why
	}
	return c.tellEngine(plan.Join, member, plan.ScaleOut, "make it a full member")
}

func (c *component) dismiss(member string) step {
	if c.engine().Leave == nil || c.group.Roster != nil && c.group.Roster[member] == ha.Absent {
		return step{}
	}
	return c.tellEngine(plan.Leave, member, plan.ScaleIn, "take it off the roster")
}

// tellEngine makes a call about membership, until the roster shows its effect. It claims nothing
// while the roster is unknown, so that it never holds up the repair of whatever hides it.
func (c *component) tellEngine(verb plan.Verb, member string, reason plan.Reason, message string) step {
	w := plan.Wait{
		Reason: plan.MembershipChanging, Target: c.ref(objects.Pod, member), Since: c.lastChange(),
		Message: fmt.Sprintf("the engine has yet to confirm that %s has %s", member, map[plan.Verb]string{plan.Admit: "been announced", plan.Join: "joined", plan.Leave: "left"}[verb]),
		Remedy:  fmt.Sprintf("The engine's answers are in the events: `%s describe %s`.", c.kubectl(), c.ownerArguments()),
	}
	if c.group.Roster == nil {
		w.Message = "no member of " + c.name + " says who belongs to it"
		for _, name := range slices.Sorted(maps.Keys(c.Reports)) {
			if err := c.Reports[name].Err; err != "" && c.isMemberName(name) {
				w.Remedy = "It needs a leader that the operator can reach: " + err
			}
		}
		return step{phase: plan.Updating, waits: []plan.Wait{w}, recheck: max(c.probeAgain(), probeInterval)}
	}
	return do(c.call(verb, plan.Call{Member: member}, reason, message)).and(waitFor(w)).in(plan.Updating).after(c.backOff(time.Second))
}
