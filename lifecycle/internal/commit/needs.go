package commit

import (
	"slices"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// Needs returns what the decisions so far rest on, and has not been observed.
func (d *Draft) Needs() []plan.Need { return unmet(d.cluster, d.all) }

// Incomplete reports whether an object, a probe or the gate's answer is still missing. The rules will then
// be asked again, so there is no point in the costly work of syncing children.
func (d *Draft) Incomplete(next decision.Decision) bool {
	return len(d.cluster.Unmet(d.all.Needs)) > 0 || len(d.cluster.Unmet(next.Needs)) > 0
}

// unmet returns the observations that a decision rests on and that have not been made: first those that it
// names, and then the live listings, so that those are the freshest.
func unmet(c snapshot.Cluster, d decision.Decision) []plan.Need {
	needs := slices.Clone(d.Needs)
	// A write would be wrong if the cached owner were long gone, or edited since. A guarded patch of the
	// owner proves as much as a read.
	patchesOwner := slices.ContainsFunc(d.Actions, func(a plan.Action) bool { return a.Reason == plan.AddFinalizer })
	if len(d.Actions) > 0 && !patchesOwner || d.Live || len(d.Listing) > 0 {
		needs = append(needs, plan.Need{Ref: c.Owner().Ref(), From: plan.Live})
	}
	kinds := d.Listing
	if d.Live {
		last := liveKinds(c)
		kinds = append(lo.Without(kinds, last...), last...)
	}
	return lo.Uniq(append(c.Unmet(needs), listInOrder(c, kinds)...))
}

// liveKinds are those that any step rests on. The engine's state comes last, so that its leader lock is
// the freshest thing known.
func liveKinds(c snapshot.Cluster) []objects.Kind {
	kinds := []objects.Kind{objects.StatefulSet, objects.Claim, objects.Pod, objects.ConfigMap}
	if slices.Contains(c.Kinds(), objects.Job) {
		kinds = slices.Insert(kinds, 0, objects.Job)
	}
	for _, component := range c.Components() {
		for _, state := range component.Entry().State {
			kinds = append(kinds, state.Kind)
		}
	}
	return kinds
}

// listInOrder asks for a live listing of each kind. Once one is missing, all that follow are read again,
// so that none is older than the one before it.
func listInOrder(c snapshot.Cluster, kinds []objects.Kind) []plan.Need {
	needs := lo.Map(lo.Uniq(kinds), func(kind objects.Kind, _ int) plan.Need { return plan.Need{Ref: c.Ref(kind, ""), From: plan.Live} })
	return lo.DropWhile(needs, c.Met)
}
