package rules

import (
	"cmp"
	"time"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/diagnosis"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ordinals"
	"github.com/ballast-k8s/ballast/lifecycle/internal/remedy"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// Watch reports what stands between the running members and Ready. It never acts: failover belongs to
// the engine, and replacing pods to Kubernetes.
func Watch(c snapshot.Component) decision.Decision {
	if c.Initialized() && c.CountMembers(c.Group().Empty) == c.Size() {
		return decision.Block(ordinals.DataMissing(c.Workload(), "every member is empty"))
	}
	d := readiness(c)
	if surplus := c.SurplusMembers(); len(surplus) > 0 {
		d = d.And(decision.Pending(ordinals.AwaitGone(c.Workload(), surplus)...))
	}
	d = health(c).And(d)
	if c.Ordered() {
		d = primaryAndReplicas(c).And(d)
	}
	if settings := c.Entry().Settings; settings.Unconfirmed && c.AnyMember(snapshot.Member.Up) {
		d = d.And(waiting(lo.Ternary(settings.At.IsZero(), c.Workload().StartPhase(), plan.Updating), settingsSpreading(c))).After(decision.BackOff(c, time.Second))
	}
	d.Phase = cmp.Or(d.Phase, plan.Running)
	return d
}

func waiting(phase plan.Reason, w plan.Wait) decision.Decision {
	return decision.Decision{Verdict: decision.Waiting, Phase: phase, Waits: []plan.Wait{w}}
}

// settingsSpreading is the wait for the members to take changed parameters up. It has a deadline where they can
// say that they have.
func settingsSpreading(c snapshot.Component) plan.Wait {
	w := plan.Wait{Reason: plan.SettingsSpreading, Target: c.SetRef(), Message: "the members of " + c.Name() + " are taking up the new parameters"}
	if m, found := lo.Find(c.Members(), func(m snapshot.Member) bool { return m.Up() && !c.TookSettings(m) }); found && c.ConfirmsSettings() {
		w.Since, w.Remedy = lo.Latest(c.Entry().Settings.At, c.LastChange()), "See what holds them up with "+remedy.Kubectl(c.Cluster, "logs", m.Name, "-c", c.Name())+"."
	}
	return w
}

// readiness reports the members that are missing or not ready. The component is degraded if one of them
// is anything worse than starting.
func readiness(c snapshot.Component) decision.Decision {
	var d decision.Decision
	w, byOrdinal := c.Workload(), lo.KeyBy(c.Members(), func(m snapshot.Member) int32 { return m.Ordinal })
	for ordinal := range c.Size() {
		m, exists := byOrdinal[ordinal]
		name, why, phase := m.Name, "is not ready", plan.Degraded
		switch {
		case m.Steady():
			continue
		case !exists:
			name, why, phase = w.MemberName(ordinal), "has no pod", w.StartPhase()
		case m.Ready && !m.Up():
			why, d = "does not serve, although its pod is ready", d.After(decision.NextProbe(c))
		case m.Ready:
			why, d = "has only just restarted", d.After(m.Probation)
		case m.Pod.Starting():
			phase = w.StartPhase()
		}
		d = d.And(waiting(phase, plan.Wait{Reason: plan.MemberNotReady, Target: c.PodRef(name), Message: name + " " + why}))
		if phase == plan.Degraded {
			d.Phase = phase
		}
	}
	return d
}

// primaryAndReplicas reports a component that has no primary, or no replica that could take over after a start.
func primaryAndReplicas(c snapshot.Component) decision.Decision {
	primary, hasPrimary := c.Group().Primary()
	if !hasPrimary {
		return waiting(plan.Degraded, diagnosis.NoPrimary(c))
	}
	var d decision.Decision
	if len(c.Group().ToProbe()) > 0 { // a doubt may turn into a fault with no event
		// Just after a change, probes come sooner than usual. Each then needs a new plan, which lengthens the delay.
		if d.Reprobe = decision.NextProbe(c); d.Reprobe < c.ProbeInterval() {
			d = d.After(d.Reprobe)
		}
	}
	if c.Memo().CatchingUp && c.ReadyMembers() > 1 {
		d = d.And(decision.Probe(c, primary.Name)).And(waiting(plan.Starting, plan.Wait{
			Reason: plan.MemberNotReplicating, Target: c.SetRef(), Message: "no replica has caught up with " + primary.Name, Since: c.Entry().Step.At,
		})).After(decision.NextProbe(c))
	}
	return d
}
