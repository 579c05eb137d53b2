package ops

import (
	"cmp"
	"slices"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/safety"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// restart replaces members' pods. A request only marks the pods as outdated, and the Rollout rule then
// calls [Restart] for each in its turn.
func restart() Operation {
	return Operation{
		Name:       "restart",
		Requests:   []Request{{Key: topology.RestartAnnotation, Address: byNameOrAll, Accept: acceptRestart}},
		InProgress: func(e record.Component) bool { return len(e.Restart) > 0 },
	}
}

// acceptRestart pins the request to the pods that run now.
func acceptRestart(c snapshot.Component, r Asked) (decision.Decision, error) {
	uids := c.Entry().Restart
	for _, pod := range c.Pods() {
		if r.Part == "" || r.Part == pod.Name() {
			uids = append(uids, pod.UID())
		}
	}
	uids = lo.Intersect(c.PodUIDs(), uids)
	slices.Sort(uids)
	return decision.Record("to restart "+cmp.Or(r.Part, c.Name()), func(e *record.Component) { e.Restart = uids }), nil
}

// Restart takes a member's pod down. If the member is the primary, it first switches over to one that
// draws no objection. The caller has asked package safety whether the member can be spared.
func Restart(c snapshot.Component, m snapshot.Member, reason plan.Reason, message string, objection func(snapshot.Member) string) decision.Decision {
	if primary, _ := c.Group().Primary(); primary.Name == m.Name && c.CanSwitchOver() {
		return SwitchOver(c, safety.ConfirmSwitchover(c, c.Successor(objection)), reason, m.Name+" is about to go down")
	}
	a := decision.Delete(decision.StageMember, m.Pod.Object, plan.Disruptive, reason, withOutage(c, message))
	// The PodDisruptionBudget is what keeps a drain and the operator from taking a member each. It has
	// nothing to say about one that serves no purpose, or where no member can ever be spared.
	if m.Working() && !safety.CannotSpareAny(c) {
		if check := safety.MayEvict(c, EvictionsBlockedBy(c)); !check.OK {
			return check.Wait()
		}
		a.Verb = plan.Evict
	}
	return decision.Do(a).In(plan.Updating)
}

func withOutage(c snapshot.Component, message string) string {
	if safety.CannotSpareAny(c) {
		return message + "; " + c.Name() + " is down until it is back"
	}
	return message
}

// PreviewRestart returns the steps of [Restart], for a rollout.
func PreviewRestart(c snapshot.Component, m snapshot.Member) decision.Preview {
	p := decision.Foresee(c)
	if m.Role == ha.Primary {
		p = PreviewSwitchover(c, c.Successor(nil), plan.RestartMember)
	}
	p.After = p.After.AssumeRestarted(m.Name)
	return p.And(decision.PodStep(c, plan.Evict, m.Name, plan.Disruptive, plan.RestartMember, withOutage(c, "restart it")))
}
