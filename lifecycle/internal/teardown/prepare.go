package teardown

import (
	"slices"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ops"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ordinals"
	"github.com/ballast-k8s/ballast/lifecycle/internal/safety"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// prepare returns the steps that come before anything is deleted: the pre-delete hooks, and then an ordered
// stop if the data is kept, or else the deletion of backups that the policy asks for. It returns none once all are done, and are in the record.
func prepare(c snapshot.Cluster, inv Inventory, components []snapshot.Component) []decision.Scoped {
	if !mayDelete(c) {
		return nil
	}
	if steps := forEach(components, runPreDeleteHook); len(steps) > 0 || !inv.protect().Passed() {
		return steps
	}
	if !KeepsData(inv.Policy) && !slices.ContainsFunc(components, ops.OwesDeletion) { // a member that runs would go on archiving
		return nil
	}
	if steps := forEach(components, func(c snapshot.Component) decision.Decision { return stop(c, components) }); len(steps) > 0 {
		return steps
	}
	return forEach(components, func(c snapshot.Component) decision.Decision {
		d := ops.DeleteBackups(c)
		return lo.Ternary(d.Passed(), d, d.In(phase(c.Cluster)))
	})
}

// forEach returns a rule's decisions about the recorded components, where they do not pass.
func forEach(components []snapshot.Component, rule decision.Rule) []decision.Scoped {
	var steps []decision.Scoped
	for _, c := range components {
		if !c.Recorded() {
			continue
		}
		if d := rule(c); !d.Passed() {
			steps = append(steps, decision.Scoped{Component: c.Name(), Decision: d})
		}
	}
	return steps
}

// runPreDeleteHook runs the BeforeDelete hook while there are members for it to talk to.
func runPreDeleteHook(c snapshot.Component) decision.Decision {
	started := len(c.JobsOf(topology.BeforeDelete)) > 0
	if !c.Set().Exists() || c.Down() || c.ReadyMembers() == 0 && !started {
		return decision.Pass()
	}
	d := ops.RunHook(c, snapshot.HookCall{Event: topology.BeforeDelete})
	if d.Passed() && slices.Equal(d.Result(c).Entry().Hooks.Done, c.StoredEntry().Hooks.Done) {
		return decision.Pass()
	}
	return d.In(phase(c.Cluster))
}

// stop takes the members down in order, so that the record names the one with the newest data.
func stop(c snapshot.Component, stopping []snapshot.Component) decision.Decision {
	if c.Set().Terminating() || !c.Set().Exists() && len(c.Pods()) > 0 {
		return decision.Pass() // nothing can stop these pods in order
	}
	check := safety.KeepsLastCopy(c, safety.Everyone)
	if !check.OK && KeepsData(c.Termination()) {
		return check.Wait().In(phase(c.Cluster))
	}
	d := check.Before(ordinals.StopAfterDependants(c, stopping))
	if d.Phase == plan.Stopped && d.Result(c).Memo() == c.StoredEntry().Memo {
		return decision.Pass()
	}
	if d.Scale != nil {
		d = d.And(decision.Do(ordinals.Patch(c.Set(), *d.Scale)))
	}
	return d.In(phase(c.Cluster))
}
