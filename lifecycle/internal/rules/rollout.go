package rules

import (
	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ops"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ordinals"
	"github.com/ballast-k8s/ballast/lifecycle/internal/remedy"
	"github.com/ballast-k8s/ballast/lifecycle/internal/safety"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// Rollout restarts the outdated members: the replicas one at a time, then one switchover, then the old
// primary. A member that does not come back halts it.
func Rollout(c snapshot.Component) decision.Decision {
	// Members take a while to say that they need a restart. Waiting for that also makes one rollout of an
	// edit to both the template and the parameters.
	if left := c.Entry().Settings.At.Add(c.SettingsDelay()).Sub(c.Now()); left > 0 && (!c.ConfirmsSettings() || c.Entry().Settings.Unconfirmed) {
		return decision.Pending(settingsSpreading(c)).After(left)
	}
	if _, found := c.NextToRestart(c.Outdated); !found {
		return finishRollout(c)
	}

	due := func(m snapshot.Member) bool { return c.Outdated(m) && !restartsOnNewVolumes(c, m) }
	if _, found := c.NextToRestart(due); !found {
		return decision.Pending() // the ReplaceVolumes rule says what is left
	}
	if c.FixedMembers() && c.Size() != c.DesiredSize() && c.TemplateCurrent() {
		return decision.Pending() // the new template lists the members of the new size, so Scale comes first
	}
	unasked := c.AnyMember(func(m snapshot.Member) bool { return c.Outdated(m) && !c.RestartRequested(m) })
	check := safety.MayRollOut(c, lo.Ternary(unasked, safety.Operator, safety.Person))
	if check.OK {
		return check.Before(restartNext(c, due, setRolling(c, true)))
	}
	// A person's request goes ahead, but takes no other member along. So it takes no slot either.
	if _, asked := c.NextToRestart(c.RestartRequested); asked && safety.MayRollOut(c, safety.Person).OK {
		return check.Before(restartNext(c, c.RestartRequested, decision.Pass()))
	}
	return check.Wait()
}

// restartNext restarts one of the chosen members, or all members if they cannot work with a new one.
func restartNext(c snapshot.Component, chosen func(snapshot.Member) bool, takeSlot decision.Decision) decision.Decision {
	if !c.TemplateCurrent() {
		return decision.Pending(ordinals.AwaitController(c.Workload()))
	}
	if pods := c.IncompatiblePods(); len(pods) > 0 {
		return restartTogether(c, pods)
	}
	member, _ := c.NextToRestart(chosen)
	check := safety.MayDisrupt(c, member)
	if !check.OK {
		return check.Wait().After(decision.NextProbe(c)) // Watch says who is missing
	}
	objection := func(m snapshot.Member) string { return lo.Ternary(chosen(m), "outdated itself", "") }
	return check.Before(takeSlot).
		And(ops.Restart(c, member, plan.RestartMember, "restart it on the current template and settings", objection))
}

func restartTogether(c snapshot.Component, pods []snapshot.Pod) decision.Decision {
	if c.Size() != c.DesiredSize() { // the template may name members that are not there yet
		return decision.Pending()
	}
	if c.Ordered() && !c.UpdatesTogether() {
		return setRolling(c, true).Then(c, ops.BeginFullRestart)
	}
	return setRolling(c, true).
		And(decision.DeleteAll(decision.StageMember, pods, plan.Disruptive, plan.RestartTogether, togetherMessage(c))).In(plan.Updating)
}

func togetherMessage(c snapshot.Component) string {
	return "old and new members cannot work together, so all restart at once, and " + c.Name() + " is down until they are back"
}

// setRolling takes or gives up the cluster's rollout slot.
func setRolling(c snapshot.Component, rolling bool) decision.Decision {
	sentence := "that the rollout of " + c.Name() + lo.Ternary(rolling, " has begun", " is over")
	return decision.Record(sentence, func(e *record.Component) { e.Rolling = rolling })
}

// finishRollout keeps the rollout slot until the last member is back, and then deals with the parameters
// that new pods did not take up.
//
// Some parameters can be lowered on a replica only after they have been on the running primary. A
// switchover never gets there, so these members restart inside their pods, the primary first.
func finishRollout(c snapshot.Component) decision.Decision {
	e := c.Entry()
	if e.Rolling && c.AwaitsReplacement() {
		return decision.Pending()
	}
	stale := lo.Filter(c.Members(), func(m snapshot.Member, _ int) bool { return m.NeedsRestart })
	switch {
	case len(stale) > 0:
	case c.CanRollBack() && !c.RolledBack(): // the new template has yet to prove itself
		return decision.Pass()
	default:
		return setRolling(c, false)
	}
	member := lo.FindOrElse(stale, stale[0], func(m snapshot.Member) bool { return m.Role == ha.Primary })
	if !c.Engine().Restart || e.Settings.At.IsZero() || e.Settings.Restarts >= 3*c.Size() {
		return setRolling(c, false).And(decision.Warn(plan.Wait{
			Reason: plan.RestartNeeded, Target: c.PodRef(member.Name), Message: member.Name + " has settings that it cannot take up while it runs",
			Remedy: "Restart it with " + remedy.Restart(c, member.Name) + ", or stop and start the cluster.",
		}))
	}
	check := safety.MayRestart(c, safety.Operator)
	if !check.OK {
		return check.Wait()
	}
	return check.Before(restartInPlace(c, member))
}

func restartInPlace(c snapshot.Component, member snapshot.Member) decision.Decision {
	wait := decision.Pending(plan.Wait{
		Reason: plan.SettingsSpreading, Target: c.PodRef(member.Name), Message: member.Name + " has yet to take up the new parameters",
	})
	if left := c.Entry().Settings.RestartedAt.Add(c.SettingsDelay()).Sub(c.Now()); left > 0 {
		return wait.After(max(left, decision.ProbeInterval))
	}
	check := safety.MayDisrupt(c, member)
	if !check.OK {
		return check.Before(wait).After(decision.ProbeInterval)
	}
	counted := decision.Record("that "+member.Name+" restarts in place", func(e *record.Component) {
		e.Settings.Restarts, e.Settings.RestartedAt = e.Settings.Restarts+1, c.Timestamp()
	})
	call := decision.Call(c, plan.Restart, plan.Call{Member: member.Name}, plan.RestartMember, "restart it in place, for settings that a new pod did not take up")
	if member.Role == ha.Primary {
		call = decision.Held(c, call)
	}
	return check.Before(setRolling(c, true)).And(counted).And(decision.Do(call)).In(plan.Updating)
}

func previewRollout(c snapshot.Component) decision.Preview {
	p := decision.Foresee(c)
	for _, pod := range c.IncompatiblePods() {
		if pod.Ordinal() < c.Size() {
			p = p.And(decision.PodStep(c, plan.Delete, pod.Name(), plan.Disruptive, plan.RestartTogether, togetherMessage(c)))
			p.After = p.After.AssumeRestarted(pod.Name())
		}
	}
	for {
		member, found := p.After.NextToRestart(p.After.Outdated)
		if !found {
			return p
		}
		p = p.Then(func(c snapshot.Component) decision.Preview { return ops.PreviewRestart(c, member) })
	}
}
