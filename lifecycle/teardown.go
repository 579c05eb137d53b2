package lifecycle

import (
	"fmt"
	"slices"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/lifecycle/internal/teardown"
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
	// Data is what Halt keeps: PVCs, credentials and the engine's state.
	Data []plan.Object
}

// Teardown returns the next step of a deletion: dependants first, pods before the state that they
// would write again, and the finalizer last, once a listing shows nothing left to remove.
//
// Apply it, list again and call again, until the plan is settled. The plan only patches and deletes.
// It stops no workload in order: see [Inventory.NeedsStop].
func Teardown(inv Inventory) plan.Plan {
	p := plan.Plan{Subject: "teardown", Phase: plan.Deleting}
	if inv.Owner != nil {
		p.Subject = inv.Owner.GetNamespace() + "/" + inv.Owner.GetName()
	}
	d := inv.next()
	p.Actions, p.Waits = decision.InStages(d.Actions), d.Waits
	if p.Blocked() {
		p.Phase = plan.Blocked
	}
	return p
}

func (inv Inventory) next() decision.Decision {
	invalid := func(message string) decision.Decision {
		return decision.Block(plan.Wait{Reason: plan.InvalidSpec, Message: message})
	}
	readOnly := inv.readOnly()
	untyped, found := lo.Find(readOnly.All(), func(o snapshot.Object) bool { return o.Kind() == "" })
	switch {
	case found:
		return invalid(fmt.Sprintf("the %T %q has no apiVersion and kind", untyped.Copy(), untyped.Name()))
	case inv.orphaned():
		return readOnly.RemoveFinalizer(teardown.OrphanMessage)
	case !inv.Policy.Known():
		return invalid(fmt.Sprintf("Inventory.Policy is %q, which is not a termination policy", inv.Policy))
	case inv.Policy == topology.DoNotTerminate:
		return decision.Block(teardown.DeletionHeld())
	default:
		return readOnly.Finish()
	}
}

// NeedsStop reports whether the pods go while their data stays. Then finish a [StopStart] before the
// first [Teardown], or a replica may be promoted on the way down.
func (inv Inventory) NeedsStop() bool {
	return inv.Policy.Known() && inv.Policy != topology.DoNotTerminate && teardown.KeepsData(inv.Policy) && !inv.orphaned()
}

func (inv Inventory) orphaned() bool {
	return inv.Orphaned || inv.Owner != nil && slices.Contains(inv.Owner.GetFinalizers(), metav1.FinalizerOrphanDependents)
}

func (inv Inventory) readOnly() teardown.Inventory {
	out := teardown.Inventory{
		Owner: snapshot.ObjectOf(inv.Owner), Finalizer: inv.Finalizer, Policy: inv.Policy,
		Backups: readOnly(inv.Backups), Records: readOnly(inv.Records),
	}
	for _, p := range inv.Parts {
		out.Parts = append(out.Parts, teardown.Part{
			Name: p.Name, Outlives: p.Outlives,
			Workloads: readOnly(p.Workloads), Pods: readOnly(p.Pods), Support: readOnly(p.Support), Data: readOnly(p.Data),
		})
	}
	return out
}

func readOnly[T plan.Object](list []T) []snapshot.Object {
	return lo.Map(list, func(o T, _ int) snapshot.Object { return snapshot.ObjectOf(o) })
}
