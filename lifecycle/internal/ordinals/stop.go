package ordinals

import (
	"fmt"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// Stop takes the replicas down before the primary, so that none of them is promoted on the way. Its
// phase is Stopping, and Stopped once no pod is left.
func Stop(w snapshot.Workload) decision.Decision {
	sentence := "that " + w.Ref.Name + " is stopping"
	switch {
	case PrimaryInDoubt(w):
		w.Memo.Primary, sentence = "", sentence+", with no confirmed primary"
	case w.Memo.Primary != "":
		sentence += ", with " + w.Memo.Primary + " as its primary"
	}
	d := decision.Record(sentence, func(e *record.Component) {
		e.Memo.Down, e.Memo.CatchingUp, e.Memo.Primary = true, false, w.Memo.Primary
	}).And(nextToStop(w))
	switch {
	case d.Scale != nil || len(d.Waits) > 0:
		return d.In(plan.Stopping)
	case !w.Stopped():
		return d.And(decision.WaitFor(AwaitGone(w, w.Group.All())...)).In(plan.Stopping)
	default:
		return d.In(plan.Stopped)
	}
}

func nextToStop(w snapshot.Workload) decision.Decision {
	primary, known := w.PrimaryOrdinal()
	_, exists := w.Group.Member(w.Memo.Primary)
	now := w.Set.Range()
	switch {
	case now.Replicas == 0:
		return ScaleTo(w, snapshot.Range{}, plan.StopMembers, "reset the ordinals")
	case !w.Ordered || !known || !exists || !now.Contains(primary):
		// No running member has more to lose than another, or one that is already stopping has become
		// the primary. Then the rest must be gone before they can be promoted.
		return ScaleTo(w, snapshot.Range{}, plan.StopMembers, "stop "+decision.Count(now.Replicas, "member"))
	case now != snapshot.Only(primary):
		return ScaleTo(w, snapshot.Only(primary), plan.StopReplicas, "stop "+decision.Count(now.Replicas-1, "replica")+"; the primary goes last")
	case len(others(w, primary)) > 0 || !w.Set.Observed():
		return decision.WaitFor(AwaitGone(w, others(w, primary))...)
	default:
		return ScaleTo(w, snapshot.Range{}, plan.StopPrimary, "stop the primary, "+w.Memo.Primary)
	}
}

func others(w snapshot.Workload, primary int32) []snapshot.Member {
	return w.Group.Where(func(m snapshot.Member) bool { return m.Ordinal != primary })
}

// StopAfterDependants stops a component once those of its dependants that are also stopping have.
func StopAfterDependants(c snapshot.Component, stopping []snapshot.Component) decision.Decision {
	for _, name := range c.Entry().Outlives {
		dependant, found := lo.Find(stopping, func(other snapshot.Component) bool { return other.Name() == name })
		if found && !dependant.Workload().Stopped() && !c.Workload().Stopped() {
			return decision.WaitFor(plan.Wait{
				Reason: plan.DependantsRunning, Target: dependant.SetRef(), Message: fmt.Sprintf("%s stops after %s", c.Name(), name),
			}).In(plan.Stopping)
		}
	}
	return Stop(c.Workload())
}

// LosesDataOnStop reports whether a component has state, but no volume to keep it on.
func LosesDataOnStop(c snapshot.Component) bool {
	e := c.Entry()
	return c.Ephemeral() && (len(e.State) > 0 || e.Ordered)
}

// PreviewStop returns the steps of a stop, and says why in each.
func PreviewStop(c snapshot.Component, why string) []plan.Action {
	risk := plan.Disruptive
	if LosesDataOnStop(c) {
		risk, why = plan.DestroysData, why+", and it has no volume"
	}
	replicas, primary := lo.FilterReject(c.Workload().Running(), func(m snapshot.Member, _ int) bool {
		return !c.Ordered() || m.Name != c.Memo().Primary
	})
	return lo.Map(append(replicas, primary...), func(m snapshot.Member, i int) plan.Action {
		reason := plan.StopMembers
		if c.Ordered() && !c.Discarding() {
			reason = lo.Ternary(i < len(replicas), plan.StopReplicas, plan.StopPrimary)
		}
		return decision.PodStep(c, plan.Delete, m.Name, risk, reason, "stop it: "+why)
	})
}
