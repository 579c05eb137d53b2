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

// prune removes the objects that the spec no longer renders, unless they are data or pods still need them.
func prune(c snapshot.Component) []plan.Action {
	wanted := lo.Keyify(c.RenderedRefs())
	unwanted := lo.Filter(c.Labelled(c.Name()), func(o snapshot.Object, _ int) bool {
		_, isWanted := wanted[o.Ref()]
		isData := o.Kind() == objects.Claim || c.IsBackup(o) || c.IsGeneratedSecret(o)
		return !isWanted && !isData && c.Manages(o) && !c.IsHelper(o) && !o.Terminating()
	})
	if len(unwanted) == 0 {
		return nil
	}
	return decision.DeleteAll(decision.StageChildren, slices.DeleteFunc(unwanted, c.InUse()), plan.Safe, plan.RemoveObject, "it is no longer in the spec").Actions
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
