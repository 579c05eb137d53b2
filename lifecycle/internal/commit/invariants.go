package commit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ops"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// oneDisruption replaces a decision that would disrupt a component twice with a blocked wait. Deleting
// several pods for one reason is one disruption, since a rule has then weighed them together. Each
// eviction and each call to the engine is one of its own.
func oneDisruption(c snapshot.Component, d decision.Decision) decision.Decision {
	disruptive := lo.Filter(d.Actions, func(a plan.Action, _ int) bool { return a.Risk == plan.Disruptive })
	together := lo.EveryBy(disruptive, func(a plan.Action) bool { return a.Verb == plan.Delete && a.Reason == disruptive[0].Reason })
	if len(disruptive) < 2 || together {
		return d
	}
	steps := lo.Map(disruptive, func(a plan.Action, _ int) string { return fmt.Sprintf("%s %s (%s)", a.Verb, a.Target, a.Reason) })
	return decision.Decision{Needs: d.Needs}.And(decision.Block(plan.Wait{
		Reason: plan.WriteRefused, Target: c.SetRef(),
		Message: fmt.Sprintf("the plan for %s was refused, as it would disrupt it twice at once: %s", c.Name(), strings.Join(steps, ", ")),
		Remedy:  "Nothing was changed. This is a fault in Ballast; please report it with this message.",
	})).In(plan.Updating)
}

// oneHookJob lets only the first of a decision's new hook Jobs start. The others wait for it, as they would
// if it were running already.
func oneHookJob(c snapshot.Component, d decision.Decision) decision.Decision {
	hooks, others := lo.FilterReject(d.Actions, func(a plan.Action, _ int) bool { return a.Reason == plan.RunHook })
	if len(hooks) < 2 {
		return d
	}
	d.Actions = slices.Concat(others, hooks[:1])
	for _, held := range hooks[1:] {
		d = d.And(decision.Decision{Waits: []plan.Wait{ops.EarlierHookRuns(c, held.Target.String())}})
	}
	return d
}
