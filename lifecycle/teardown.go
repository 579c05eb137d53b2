package lifecycle

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// Inventory is what exists of a system that is being deleted. List it from the API server, never
// from a cache or from memory: first the owner, then workloads and pods, then the rest.
//
// An object of a kind that is not built in must have its apiVersion and kind.
type Inventory struct {
	_ [0]func()

	// Owner is the object that is being deleted, and Finalizer yours on it. Both may be empty.
	Owner     plan.Object
	Finalizer string
	Policy    topology.TerminationPolicy
	// Orphaned says that the deletion asked to leave everything in place, so only the finalizer goes.
	// The owner's "orphan" finalizer says so too, but only for a moment: set this if an object has lost
	// its ownerReference.
	Orphaned bool

	Parts []Part
	// Backups are removed only under WipeOut.
	Backups []plan.Object
	// Records are kept or removed with the data, but after it: they tell what else there is.
	Records []plan.Object
}

// Part is one component's share of an [Inventory].
type Part struct {
	_ [0]func()

	Name string
	// Outlives names the parts whose pods must be gone before this one's go. It must make no cycle.
	Outlives []string

	// Workloads are what makes pods, such as StatefulSets.
	Workloads []plan.Object
	Pods      []*corev1.Pod
	// Support is what the pods need while they run, such as Services and RBAC.
	Support []plan.Object
	// Data is what Halt keeps: claims, credentials and the engine's state.
	Data []plan.Object
}

// Teardown returns the next step of a deletion: dependants first, pods before the state that they
// would write again, and the finalizer last, once a listing shows nothing left to remove.
//
// Apply it, list again and call again, until the plan is settled. The plan only patches and deletes.
// It stops no workload in order: see [Inventory.NeedsStop].
func Teardown(inv Inventory) plan.Plan {
	var next step
	subject := "teardown"
	if inv.Owner != nil {
		subject = inv.Owner.GetNamespace() + "/" + inv.Owner.GetName()
	}
	switch unnamed, found := lo.Find(inv.all(), func(o plan.Object) bool { return objects.KindOf(o) == "" }); {
	case found:
		next = block(plan.Wait{Reason: plan.InvalidSpec, Message: fmt.Sprintf("the %T %q has no apiVersion and kind", unnamed, unnamed.GetName())})
	case inv.orphaned():
		next = do(inv.release("an orphan deletion deletes nothing")...)
	case !inv.Policy.Known():
		next = block(plan.Wait{Reason: plan.InvalidSpec, Message: fmt.Sprintf("Inventory.Policy is %q, which is not a termination policy", inv.Policy)})
	case inv.Policy == topology.DoNotTerminate:
		next = block(deletionHeld())
	default:
		next = inv.finish()
	}
	p := plan.Plan{Subject: subject, Phase: plan.Deleting, Actions: inStages(next.actions), Waits: next.waits}
	if p.Blocked() {
		p.Phase = plan.Blocked
	}
	return p
}

// NeedsStop reports whether the pods go while their data stays. Then finish a [StopStart] before the
// first [Teardown], or a replica may be promoted on the way down.
func (inv Inventory) NeedsStop() bool {
	return inv.Policy.Known() && inv.Policy != topology.DoNotTerminate && inv.keepsData() && !inv.orphaned()
}

func (inv Inventory) orphaned() bool {
	return inv.Orphaned || inv.Owner != nil && slices.Contains(inv.Owner.GetFinalizers(), metav1.FinalizerOrphanDependents)
}

func deletionHeld() plan.Wait {
	return plan.Wait{
		Reason: plan.DeletionHeld, Blocked: true,
		Message: "the deletion is held, because the termination policy is DoNotTerminate",
		Remedy:  "To let it go on, set the policy to Halt, which keeps the data, or to Delete.",
	}
}

func (inv Inventory) keepsData() bool {
	return inv.Policy != topology.Delete && inv.Policy != topology.WipeOut
}

// finish clears the parts, and then removes the records and the finalizer.
func (inv Inventory) finish() step {
	if next := inv.clear(); next.claims {
		return next
	}
	var next step
	if !inv.keepsData() {
		next = removeAll(stageLast, sorted(inv.Records), plan.DestroysData, plan.RemoveData, "nothing that it describes is left")
	}
	if len(next.waits) == 0 {
		next.actions = append(next.actions, inv.release("the teardown is done")...)
	}
	return next
}

// clear removes the parts and the backups. It passes once nothing is left of them but what is kept.
func (inv Inventory) clear() step {
	if next := inv.protect(); next.claims {
		return next
	}
	parts := slices.SortedFunc(slices.Values(inv.Parts), func(a, b Part) int { return cmp.Compare(a.Name, b.Name) })
	running := lo.SliceToMap(parts, func(p Part) (string, bool) { return p.Name, len(p.Workloads)+len(p.Pods) > 0 })
	var next step
	for _, p := range parts {
		switch dependant, waits := lo.Find(p.Outlives, func(name string) bool { return running[name] }); {
		case waits:
			next = next.and(waitFor(plan.Wait{Reason: plan.DependantsRunning, Message: fmt.Sprintf("%s goes after %s", p.Name, dependant)}))
		case len(p.Workloads) > 0:
			next = next.and(removeAll(stageUpkeep, sorted(p.Workloads), plan.Disruptive, plan.RemoveObject, "take its pods down"))
		case len(p.Pods) > 0:
			next = next.and(removeAll(stageUpkeep, sorted(p.Pods), plan.Disruptive, plan.RemoveObject, "its workload is gone"))
		default:
			next = next.and(removeAll(stageWorkload, sorted(p.Support), plan.Safe, plan.RemoveObject, "no pod needs it any more"))
			if !inv.keepsData() {
				next = next.and(removeAll(stageData, sorted(p.Data), plan.DestroysData, plan.RemoveData, "the policy is "+string(inv.Policy)))
			}
		}
	}
	if inv.Policy == topology.WipeOut && !next.claims {
		return removeAll(stageData, sorted(inv.Backups), plan.DestroysData, plan.RemoveData, "the policy is WipeOut")
	}
	return next
}

// protect cuts the ties by which Kubernetes itself would delete what the policy keeps.
func (inv Inventory) protect() step {
	var kept, workloads []plan.Object
	if inv.Policy != topology.WipeOut {
		kept = inv.Backups
	}
	doomed := map[string]bool{}
	for _, o := range inv.all() {
		doomed[string(o.GetUID())] = true
	}
	for _, p := range inv.Parts {
		if inv.keepsData() {
			kept, workloads = slices.Concat(kept, p.Data), slices.Concat(workloads, p.Workloads)
		}
	}
	if inv.keepsData() {
		kept = slices.Concat(kept, inv.Records)
	}

	var next step
	for _, o := range sorted(workloads) {
		if o.GetDeletionTimestamp() == nil && deletesClaims(o) {
			next = next.and(do(patch(stageUpkeep, o, nil, fields{"persistentVolumeClaimRetentionPolicy": fields{"whenDeleted": "Retain", "whenScaled": "Retain"}},
				plan.KeepData, "or Kubernetes would delete its claims")))
		}
	}
	for _, o := range sorted(kept) {
		owners := lo.Reject(o.GetOwnerReferences(), func(r metav1.OwnerReference, _ int) bool { return doomed[string(r.UID)] })
		if len(owners) < len(o.GetOwnerReferences()) {
			next = next.and(do(patch(stageWorkload, o, fields{"ownerReferences": owners}, nil, plan.KeepData, "or it would be collected with its owner")))
		}
	}
	return next
}

// deletesClaims reports a StatefulSet, typed or from a dynamic client, that takes its claims with it.
func deletesClaims(workload plan.Object) bool {
	switch o := workload.(type) {
	case *appsv1.StatefulSet:
		return !retainsClaims(o)
	case *unstructured.Unstructured:
		policy, _, _ := unstructured.NestedStringMap(o.Object, "spec", "persistentVolumeClaimRetentionPolicy") // the server has validated it
		return objects.KindOf(o) == objects.StatefulSet && slices.Contains(lo.Values(policy), string(appsv1.DeletePersistentVolumeClaimRetentionPolicyType))
	}
	return false
}

func retainsClaims(set *appsv1.StatefulSet) bool {
	policy := set.Spec.PersistentVolumeClaimRetentionPolicy
	return !deletesClaimsWhenScaled(set) && (policy == nil || policy.WhenDeleted != appsv1.DeletePersistentVolumeClaimRetentionPolicyType)
}

func (inv Inventory) release(message string) []plan.Action {
	if inv.Owner == nil || !slices.Contains(inv.Owner.GetFinalizers(), inv.Finalizer) {
		return nil
	}
	return []plan.Action{patch(stageRelease, inv.Owner, fields{"finalizers": lo.Without(inv.Owner.GetFinalizers(), inv.Finalizer)}, nil, plan.ReleaseFinalizer, message)}
}

func (inv Inventory) all() []plan.Object {
	all := slices.Concat(inv.Backups, inv.Records)
	if inv.Owner != nil {
		all = append(all, inv.Owner)
	}
	for _, p := range inv.Parts {
		all = slices.Concat(all, p.Workloads, p.Support, p.Data)
		for _, pod := range p.Pods {
			all = append(all, pod)
		}
	}
	return all
}

func sorted[T plan.Object](list []T) []T {
	return slices.SortedFunc(slices.Values(list), func(a, b T) int { return objects.Compare(objects.RefOf(a), objects.RefOf(b)) })
}
