package teardown

import (
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/children"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/diagnosis"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ops"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ordinals"
	"github.com/ballast-k8s/ballast/lifecycle/internal/rules"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// OrphanMessage explains the removal of the finalizer after `kubectl delete --cascade=orphan`.
const OrphanMessage = "an orphan deletion deletes nothing"

// Skip is exclusive if the owner is being deleted and nothing is to be torn down: the finalizer is gone
// already, the deletion is an orphan deletion, or the whole namespace is going. It then removes the finalizer.
func Skip(c snapshot.Cluster) decision.Decision {
	inv := inventoryOf(c, nil)
	switch {
	case !c.Deleting():
		return decision.Pass()
	case !c.HasFinalizer():
		return decision.WaitFor().In(plan.Deleting)
	case c.Orphaned():
		return decision.Decision{Listing: []objects.Kind{objects.ConfigMap}}.And(inv.RemoveFinalizer(OrphanMessage)).In(plan.Deleting)
	}

	namespace := objects.Namespace.Ref("", c.Namespace())
	d := decision.Decision{Needs: []plan.Need{{Ref: namespace, From: plan.Live, Optional: true}}}
	if !c.Object(namespace).Terminating() {
		return d
	}
	if inv.Policy != topology.WipeOut {
		d = d.And(decision.Warn(plan.Wait{
			Reason: plan.NamespaceTerminating, Target: namespace,
			Message: "the namespace is being deleted with all that is in it, whatever the termination policy would keep",
		}))
	}
	return d.And(inv.RemoveFinalizer("its namespace is being deleted")).In(plan.Deleting)
}

// Cluster returns the next step of the deletion of a cluster.
func Cluster(c snapshot.Cluster) []decision.Scoped {
	if steps := settleAdoptions(c, c.Components()); len(steps) > 0 {
		return steps
	}
	for _, component := range c.Wanted() {
		if d := takePodsBack(component); !d.Passed() {
			return []decision.Scoped{{Component: component.Name(), Decision: d}}
		}
	}
	inv := wholeInventory(c)
	if steps := prepare(c, inv, c.Components()); len(steps) > 0 {
		return steps
	}
	d := inv.Finish()
	marker := c.Object(c.MarkerRef())
	if marker.Exists() && marker.WrittenFor() == c.Owner().UID() && !marker.Terminating() && inv.removeParts().Passed() {
		d = d.And(decision.Do(decision.Delete(decision.StageLast, marker, plan.Safe, plan.RemoveObject, "the deletion is no orphan deletion")))
	}
	// A record with no component, as after a hand-back, describes nothing that a policy would keep.
	if len(inv.Records) > 0 && KeepsData(inv.Policy) && len(c.StoredRecord().Components) == 0 && len(c.Components()) == len(c.Wanted()) {
		d = d.And(decision.DeleteAll(decision.StageLast, inv.Records, plan.Safe, plan.RemoveObject, "nothing that it describes is left"))
	}
	return []decision.Scoped{removal(c, d)}
}

// settleAdoptions returns the steps that decide whose a StatefulSet is, where that is open.
func settleAdoptions(c snapshot.Cluster, components []snapshot.Component) []decision.Scoped {
	if !mayDelete(c) {
		return nil
	}
	steps := forEach(components, ops.BeforeTeardown)
	for i := range steps {
		steps[i].Phase = phase(c)
	}
	return steps
}

// takeBackTime bounds takePodsBack, so that a StatefulSet that cannot be created holds no deletion up.
const takeBackTime = time.Minute

// takePodsBack finishes the replacement of a StatefulSet that a deletion has overtaken. Only a StatefulSet
// stops the pods in order, and takes its revisions with it.
func takePodsBack(c snapshot.Component) decision.Decision {
	orphaned := slices.ContainsFunc(c.Pods(), func(pod snapshot.Pod) bool { return !pod.Terminating() && len(pod.OwnerReferences()) == 0 })
	if !orphaned || c.Set().Exists() || !c.Recorded() || !c.Valid() || !mayDelete(c.Cluster) || c.Now().Sub(c.Owner().Deleted()) > takeBackTime {
		return decision.Pass()
	}
	d := rules.AwaitStatefulSet(c)
	return d.And(decision.Do(children.WriteSet(c, d.Scale)...)).In(plan.Deleting)
}

// Removed returns the next step of the removal of the components that have left the spec. Their data
// follows the termination policy.
func Removed(c snapshot.Cluster) []decision.Scoped {
	removed := c.Removed()
	if len(removed) == 0 {
		return nil
	}
	if steps := settleAdoptions(c, removed); len(steps) > 0 {
		return steps
	}
	inv := inventoryOf(c, removed)
	if steps := prepare(c, inv, removed); len(steps) > 0 {
		return steps
	}
	if d := inv.removeParts(); !d.Passed() {
		return []decision.Scoped{removal(c, d)}
	}
	return lo.Map(removed, func(component snapshot.Component, _ int) decision.Scoped {
		d := decision.Record("that "+component.Name()+" has been removed", func(e *record.Component) { e.Kept = true })
		d.Forget, d.Listing = !KeepsData(inv.Policy), everyKind(c)
		return decision.Scoped{Component: component.Name(), Decision: d}
	})
}

// PreviewRemoval returns the steps of the removal of a component that has left the spec.
func PreviewRemoval(c snapshot.Component) []plan.Action {
	inv := inventoryOf(c.Cluster, []snapshot.Component{c})
	return append(ordinals.PreviewStop(c, "its component leaves the spec"), inv.removeData(inv.Parts[0].Data).Actions...)
}

// removal has a step of deleting objects rest on a live listing, and explains the pods that it waits for.
func removal(c snapshot.Cluster, d decision.Decision) decision.Scoped {
	waits := d.Waits
	d.Waits = nil
	for _, w := range waits {
		wait := decision.WaitFor(w)
		if component, found := c.Component(c.ComponentOf(c.Object(w.Target))); found && w.Reason == plan.MemberStopping {
			wait = diagnosis.Explain(component, wait)
		}
		d = d.And(wait)
	}
	if len(d.Actions) > 0 {
		d.Listing = everyKind(c)
	}
	return decision.Scoped{Decision: d.In(phase(c))}
}

func phase(c snapshot.Cluster) plan.Reason {
	return lo.Ternary(c.Deleting(), plan.Deleting, plan.Updating)
}

// everyKind returns all kinds that the cluster may have objects of.
func everyKind(c snapshot.Cluster) []objects.Kind {
	kinds := slices.Concat(snapshot.UsualKinds(), c.Kinds())
	if c.Termination() == topology.WipeOut {
		kinds = append(kinds, c.BackupKinds()...)
	}
	return kinds
}
