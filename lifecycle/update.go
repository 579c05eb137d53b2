package lifecycle

import (
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// rollOut restarts the members that are due: the replicas one at a time, then one switchover,
// then the old primary. A member that does not come back halts it.
func rollOut(c *component) step {
	next, found := c.counted().NextToRestart(func(m ha.Member) bool { return !m.Terminating && c.due(m) })
	// Members take a while to say that they need a restart. Waiting for it also makes one rollout
	// of an edit to both the template and the settings.
	if left := c.facts.Settings.At.Add(c.built.preset.SettingsDelay).Sub(c.Now); left > 0 {
		return pending(plan.SettingsSpreading, c.setRef(), "the members of "+c.name+" are taking up the new parameters").after(left)
	}
	if !found {
		return c.finishRollout()
	}

	if c.proof != nil {
		return step{phase: plan.Updating} // upkeep says what is being proven
	}
	due, asked := c.due, func(m ha.Member) bool { return c.askedToRestart(c.pod(m.Name)) }
	if held := c.turn(lo.EveryBy(c.members(), func(m ha.Member) bool { return asked(m) || !c.due(m) })); held.phase != "" {
		// A person's request goes ahead, but takes no other member along.
		due = asked
		if next, found = c.counted().NextToRestart(func(m ha.Member) bool { return !m.Terminating && asked(m) }); !found || c.turn(true).phase != "" {
			return held
		}
	}
	if !c.templateInPlace() {
		return step{phase: plan.Updating, waits: c.sequence().awaitGone(nil).waits}
	}
	if apart := c.incompatiblePods(); len(apart) > 0 {
		return c.restartTogether(apart)
	}
	if !c.canSpare(next) {
		// watch says who is missing.
		return pending(plan.MemberOutdated, c.ref(objects.Pod, next.Name), next.Name+" restarts once the others are ready").after(c.probeAgain())
	}
	c.facts.Rolling = true
	return c.vacate(next, plan.RestartMember, "restart it on the current template and settings", func(m ha.Member) string {
		return lo.Ternary(due(m), "due for a restart itself", "")
	})
}

// incompatiblePods returns those that could not work with a member on the current template.
func (c *component) incompatiblePods() []*corev1.Pod {
	want := c.built.Template.Annotations[objects.Compatible]
	return lo.Filter(c.pods, func(pod *corev1.Pod, _ int) bool {
		return want != "" && pod.Annotations[objects.Compatible] != want && pod.DeletionTimestamp == nil
	})
}

func (c *component) restartTogether(pods []*corev1.Pod) step {
	if c.facts.Memo.Members != c.spec.Size() { // the template may name members that are not there yet
		return step{phase: plan.Updating}
	}
	c.facts.Rolling = true
	return removeAll(stageMember, pods, plan.Disruptive, plan.RestartTogether,
		"old and new members cannot work together, so all restart at once, and "+c.name+" is down until they are back").in(plan.Updating)
}

// pending holds the rollout back, and lets watch report on the members.
func pending(reason plan.Reason, target plan.Ref, message string) step {
	return step{phase: plan.Updating, waits: []plan.Wait{{Reason: reason, Target: target, Message: message}}}
}

// turn holds a rollout back for its dependencies, and unless a person asked for it, for the
// maintenance windows and the fleet's gate.
func (c *component) turn(asked bool) step {
	for _, d := range c.dependencies() {
		if d.awaitsRollout() {
			return pending(plan.DependencyNotReady, d.setRef(), fmt.Sprintf("%s is updated after %s", c.name, d.name))
		}
	}
	if asked {
		return step{}
	}
	if opens := c.desired.Spec.NextMaintenance(c.Now); opens.After(c.Now) {
		c.facts.Rolling = c.facts.Rolling && c.awaitsReplacement()
		return pending(plan.OutsideWindow, c.setRef(), fmt.Sprintf("%s restarts in the next maintenance window, at %s", c.name, opens.Format(time.RFC3339))).after(opens.Sub(c.Now))
	}
	if c.askGate(); c.Gate == ha.No {
		return pending(plan.GateClosed, c.setRef(), c.name+" restarts once fewer clusters are being disrupted").after(gateInterval)
	}
	return step{}
}

// awaitsRollout reports whether a member is due for a restart, or is still out for the last one.
func (c *component) awaitsRollout() bool {
	return slices.ContainsFunc(c.members(), c.due) || c.was.Components[c.name].Rolling && c.awaitsReplacement()
}

// askGate asks for the cluster's turn. It has the turn for as long as each plan asks.
func (v *view) askGate() {
	if v.Gate == ha.Unknown {
		underWay := slices.ContainsFunc(v.components, func(c *component) bool { return v.was.Components[c.name].Rolling })
		v.ask(plan.Need{Ref: v.ownerRef(), From: lo.Ternary(underWay, plan.HeldTurn, plan.Turn)})
	}
}

// canSpare reports whether a member can go with no other member down or behind. One that serves
// no purpose as it stands can go as soon as the last one is back.
func (c *component) canSpare(member ha.Member) bool {
	leader, leads := c.group.Primary()
	switch {
	case !member.Ready, c.facts.Ordered && !leads:
		return false // heal decides about the first, and the engine about the second
	case member.Report.Following == ha.No:
		return !c.awaitsReplacement()
	case c.facts.Memo.CatchingUp || c.steadyMembers() < c.facts.Memo.Members:
		return false
	case c.facts.Ordered && len(c.group.Members) > len(c.members()):
		return false // a leaver that still runs could take the lead
	case !c.facts.Ordered:
		return true
	}
	c.probe(leader.Name)
	return lo.EveryBy(c.members(), func(m ha.Member) bool {
		return m.Name == leader.Name || m.Name == member.Name || m.Report.Following != ha.No
	})
}

// finishRollout keeps the cluster's turn until the last member is back, and then deals with
// settings that new pods did not take up.
func (c *component) finishRollout() step {
	if c.facts.Rolling && c.awaitsReplacement() {
		return step{phase: plan.Updating}
	}
	// Some settings can fall on a replica only after they have on the running primary. A
	// switchover never gets there, so these members restart in place, the primary first.
	stale := lo.Filter(c.members(), func(m ha.Member, _ int) bool { return m.Report.NeedsRestart })
	settings := &c.facts.Settings
	if len(stale) == 0 {
		c.facts.Rolling = false
		return step{}
	}
	member, found := lo.Find(stale, func(m ha.Member) bool { return m.Report.Role == ha.Primary })
	if !found {
		member = stale[0]
	}
	ref := c.ref(objects.Pod, member.Name)
	if c.engine().Restart == nil || settings.At.IsZero() || settings.Restarts >= 3*c.facts.Memo.Members {
		c.facts.Rolling = false
		return step{warnings: []plan.Wait{{
			Reason: plan.RestartNeeded, Target: ref, Message: member.Name + " has settings that it cannot take up while it runs",
			Remedy: "Restart it with " + c.request(topology.RestartAnnotation, member.Name) + ", or stop and start the cluster.",
		}}}
	}
	if held := c.turn(false); held.phase != "" {
		return held
	}
	if left := settings.RestartedAt.Add(c.built.preset.SettingsDelay).Sub(c.Now); left > 0 || !c.canSpare(member) {
		return pending(plan.SettingsSpreading, ref, member.Name+" has yet to take up the new parameters").after(max(left, probeInterval))
	}
	c.facts.Rolling, settings.Restarts, settings.RestartedAt = true, settings.Restarts+1, c.stamp()
	return do(c.call(plan.Restart, plan.Call{Member: member.Name}, plan.RestartMember, "restart it in place, for settings that a new pod did not take up")).in(plan.Updating)
}
