package rules

import (
	"slices"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ops"
	"github.com/ballast-k8s/ballast/lifecycle/internal/remedy"
	"github.com/ballast-k8s/ballast/lifecycle/internal/safety"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// ReplaceVolumes rebuilds the members whose volumes the spec no longer has: the replicas one at a time, then one
// switchover, then the old primary. A member that does not fill its new volumes halts it.
func ReplaceVolumes(c snapshot.Component) decision.Decision {
	e, old := c.Entry(), c.WithOldVolumes()
	last, _ := c.Group().Member(e.Replacement.Member)
	filled := last.Steady() && last.Current() || snapshot.Ordinal(e.Replacement.Member) >= c.Size()
	switch {
	case len(old) == 0 && e.Replacement.Member == "":
		return decision.Pass()
	case e.Rebuild.Member != "":
		return decision.Pending() // that operation has been asked already
	case e.Replacement.Member != "" && !filled && !slices.Contains(old, e.Replacement.Member):
		return awaitRefill(c, e.Replacement.Member)
	case len(old) == 0:
		return setReplaced(c, "")
	}
	if check := safety.MayReplaceVolumes(c); !check.OK {
		return check.Wait()
	}
	if last.Sick() && slices.Contains(old, last.Name) { // a revert waits for no window
		return replaceVolumesOf(c, last)
	}
	check := safety.MayRollOut(c, safety.Operator)
	member, found := c.NextToRestart(func(m snapshot.Member) bool { return slices.Contains(old, m.Name) })
	switch {
	case !check.OK:
		return check.Wait().And(setReplaced(c, ""))
	case !found:
		return check.Before(decision.Pending()) // Watch says who is missing
	}
	return check.Before(replaceVolumesOf(c, member))
}

// restartsOnNewVolumes reports whether a rollout can leave a member to this rule. It had better, as the new template may
// lack one of the member's volumes.
func restartsOnNewVolumes(c snapshot.Component, m snapshot.Member) bool {
	rebuild := c.Entry().Rebuild
	return (c.HasOldVolumes(m.Name) || rebuild.Unasked && rebuild.Member == m.Name) &&
		!c.RestartRequested(m) && !c.RestartsUrgently() && safety.MayReplaceVolumes(c).OK
}

// setReplaced also takes or gives up the cluster's rollout slot.
func setReplaced(c snapshot.Component, member string) decision.Decision {
	sentence := lo.Ternary(member == "", "that no member of "+c.Name()+" is getting new volumes", "that "+member+" is to get new volumes")
	return decision.Record(sentence, func(e *record.Component) { e.Replacement.Member = member })
}

func replaceVolumesOf(c snapshot.Component, member snapshot.Member) decision.Decision {
	objection := func(m snapshot.Member) string {
		return lo.Ternary(c.HasOldVolumes(m.Name), "it has old volumes itself", "")
	}
	request := objects.Digest(string(member.Pod.UID()), string(c.Layout()))
	d, begun := ops.BeginRebuild(c, member, record.Rebuild{Request: request, Unasked: true}, plan.ReplaceVolumes, objection)
	if !begun && !d.Exclusive() {
		return d
	}
	return setReplaced(c, member.Name).And(d)
}

func awaitRefill(c snapshot.Component, member string) decision.Decision {
	return decision.Pending(plan.Wait{
		Reason: plan.VolumesChanging, Target: c.PodRef(member), Since: c.Pod(member).Created(),
		Message: member + " has yet to copy the data onto its new volumes, and the others keep theirs until it has",
		Remedy: "See how far it is with " + remedy.Kubectl(c.Cluster, "logs", member, "-c", c.Name()) +
			". If the data does not fit, put the earlier size back, and it gets new volumes again.",
	}).After(decision.NextProbe(c))
}

func previewReplaceVolumes(c snapshot.Component) decision.Preview {
	p, old := decision.Foresee(c), lo.Without(c.WithOldVolumes(), c.Entry().Rebuild.Member)
	if len(old) == 0 || !safety.MayReplaceVolumes(c).OK {
		return p
	}
	for {
		member, found := p.After.NextToRestart(func(m snapshot.Member) bool { return slices.Contains(old, m.Name) })
		if !found {
			return p
		}
		old = lo.Without(old, member.Name)
		p = p.Then(func(c snapshot.Component) decision.Preview {
			return ops.PreviewRebuild(c, member.Name, plan.ReplaceVolumes)
		})
	}
}
