package children

import (
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/safety"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// prune removes the objects that the spec no longer renders, unless they are data.
func prune(c snapshot.Component) []plan.Action {
	wanted := lo.Keyify(c.RenderedRefs())
	var actions []plan.Action
	for _, o := range c.Labelled(c.Name()) {
		_, isWanted := wanted[o.Ref()]
		switch {
		case isWanted || !c.Manages(o) || o.Helper() || o.Terminating():
		case o.Kind() == objects.Claim || o.Backup() || c.IsGeneratedSecret(o):
		case o.Kind() == objects.ConfigMap && c.Mounts(o.Name()):
		default:
			actions = append(actions, decision.Delete(decision.StageChildren, o, plan.Safe, plan.RemoveObject, "it is no longer in the spec"))
		}
	}
	return actions
}

func surplusPVCs(c snapshot.Component) []plan.Action {
	const message = "a manual scaling made it, and it never was a member's"
	return decision.DeleteAll(decision.StageData, safety.SurplusPVCs(c), plan.DestroysData, plan.RemoveStray, message).Actions
}

// spentJobs removes the Jobs whose outcome is in the record, or no longer matters. One that a more
// pressing rule has merely pushed aside stays.
func spentJobs(c snapshot.Component, awaited []snapshot.Object) decision.Decision {
	spent := lo.Filter(c.Jobs(), func(job snapshot.Job, _ int) bool {
		name, _, _ := strings.Cut(job.Run(), "/")
		event := topology.Event(name)
		edited := slices.ContainsFunc(awaited, func(want snapshot.Object) bool {
			return want.Annotation(objects.HookRun) == job.Run() && want.Name() != job.Name()
		})
		return !c.CanRunHook(event) || job.Run() != c.HookRun(event) || c.HookDone(event) || edited
	})
	d := write(decision.DeleteAll(decision.StageMember, spent, plan.Safe, plan.RemoveObject, "the hook's run is over").Actions...)
	d.Live = len(spent) > 0
	return d
}
