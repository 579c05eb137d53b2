// Package teardown removes a cluster whose owner is being deleted, and the components that leave a spec.
//
// It works from a live listing and the record, and needs no valid spec. In order: the pre-delete hooks run,
// the members stop in order if their data is kept, the workloads go, then what they needed, then the data
// if the policy says so, and last the record and the finalizer.
package teardown

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// Inventory is what exists of a system that is being removed. lifecycle.Inventory explains the fields.
type Inventory struct {
	Owner     snapshot.Object
	Finalizer string
	Policy    topology.TerminationPolicy

	Parts            []Part
	Backups, Records []snapshot.Object
}

// Part is one component's share of an [Inventory].
type Part struct {
	Name                           string
	Outlives                       []string
	Workloads, Pods, Support, Data []snapshot.Object
}

// KeepsData reports whether a termination policy leaves the volumes and the credentials in place.
func KeepsData(policy topology.TerminationPolicy) bool {
	return policy != topology.Delete && policy != topology.WipeOut
}

// DeletionHeld is the wait of a deletion under the DoNotTerminate policy.
func DeletionHeld() plan.Wait {
	return plan.Wait{
		Reason: plan.DeletionHeld, Blocked: true,
		Message: "the deletion is held, because the termination policy is DoNotTerminate",
		Remedy:  "To let it go on, set the policy to Halt, which keeps the data, or to Delete, which destroys it.",
	}
}

// Finish removes the parts, and then the records and the finalizer.
func (inv Inventory) Finish() decision.Decision {
	d := inv.removeParts()
	if !d.Passed() {
		return d
	}
	if !KeepsData(inv.Policy) {
		d = deleteAll(decision.StageLast, inv.Records, plan.DestroysData, plan.RemoveData, "nothing that it describes is left")
	}
	if len(d.Waits) > 0 {
		return d
	}
	return d.And(inv.RemoveFinalizer("the teardown is done"))
}

// RemoveFinalizer lets Kubernetes delete the owner. It passes if the finalizer is not there.
func (inv Inventory) RemoveFinalizer(message string) decision.Decision {
	finalizers := inv.Owner.Finalizers()
	if !slices.Contains(finalizers, inv.Finalizer) {
		return decision.Pass()
	}
	metadata := decision.Fields{"finalizers": lo.Without(finalizers, inv.Finalizer)}
	return decision.Do(decision.Patch(decision.StageFinalizer, inv.Owner, metadata, nil, plan.ReleaseFinalizer, message))
}

// removeParts removes the parts and the backups. It passes once nothing is left of them but what is kept.
func (inv Inventory) removeParts() decision.Decision {
	d := inv.protect()
	if !d.Passed() {
		return d
	}
	running := lo.SliceToMap(inv.Parts, func(p Part) (string, bool) { return p.Name, len(p.Workloads)+len(p.Pods) > 0 })
	for _, p := range slices.SortedFunc(slices.Values(inv.Parts), func(a, b Part) int { return cmp.Compare(a.Name, b.Name) }) {
		dependant, waits := lo.Find(p.Outlives, func(name string) bool { return running[name] })
		switch {
		case waits:
			d = d.And(decision.WaitFor(plan.Wait{Reason: plan.DependantsRunning, Message: fmt.Sprintf("%s goes after %s", p.Name, dependant)}))
		case len(p.Workloads) > 0:
			d = d.And(deleteAll(decision.StageChildren, p.Workloads, plan.Disruptive, plan.RemoveObject, "take its pods down"))
		case len(p.Pods) > 0:
			d = d.And(deleteAll(decision.StageChildren, p.Pods, plan.Disruptive, plan.RemoveObject, "its workload is gone"))
		default:
			d = d.And(deleteAll(decision.StageWorkload, p.Support, plan.Safe, plan.RemoveObject, "no pod needs it any more")).And(inv.removeData(p.Data))
		}
	}
	if inv.Policy == topology.WipeOut && d.Passed() {
		return inv.removeData(inv.Backups)
	}
	return d
}

func (inv Inventory) removeData(data []snapshot.Object) decision.Decision {
	if KeepsData(inv.Policy) {
		return decision.Pass()
	}
	return deleteAll(decision.StageData, data, plan.DestroysData, plan.RemoveData, "the policy is "+string(inv.Policy))
}

func deleteAll(stage int, list []snapshot.Object, risk plan.Risk, reason plan.Reason, message string) decision.Decision {
	return decision.DeleteAll(stage, snapshot.Sorted(list), risk, reason, message)
}

// All returns every object in the inventory.
func (inv Inventory) All() []snapshot.Object {
	all := slices.Concat(inv.Backups, inv.Records)
	if inv.Owner.Exists() {
		all = append(all, inv.Owner)
	}
	for _, p := range inv.Parts {
		all = slices.Concat(all, p.Workloads, p.Support, p.Data, p.Pods)
	}
	return all
}
