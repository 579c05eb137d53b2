package rules

import (
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/safety"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// Template lets the StatefulSet have a new pod template once the rollout may begin, and no sooner: until
// then, a pod that is drained or deleted must come back on the template that works. It comes before the
// rules that make new pods, so that these need no second restart.
func Template(c snapshot.Component) decision.Decision {
	newer, presetDue := duePreset(c)
	if _, pending := c.PullCheck(); pending || !presetDue && !c.TemplateOutdated() {
		return decision.Pass()
	}
	d, allowed := allowTemplate(c)
	if allowed && presetDue {
		return d.And(takePreset(c, newer)).In(plan.Updating)
	}
	d.WriteTemplate = allowed
	return d
}

// allowTemplate never waits. The Rollout rule says what holds the template back.
func allowTemplate(c snapshot.Component) (d decision.Decision, allowed bool) {
	if !c.Set().Exists() {
		return decision.Pass(), true
	}
	if c.FixedMembers() && safety.ResizeRefused(c) { // a pod that restarts must not get a list of another size
		return decision.Pass(), false
	}
	atOnce := safety.MayReplaceTemplateAtOnce(c)
	if atOnce.OK || c.AnyMember(c.RestartRequested) && safety.MayRollOut(c, safety.Person).OK {
		return atOnce.Before(decision.Pass()), true
	}
	check := safety.MayRollOut(c, safety.Operator)
	if check.OK {
		d = check.Before(setRolling(c, true))
	}
	return atOnce.Before(d), check.OK
}
