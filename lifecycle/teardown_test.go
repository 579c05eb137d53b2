package lifecycle_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

func ExampleTeardown() {
	named := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "shop", Name: name} }
	owner := &corev1.ConfigMap{ObjectMeta: named("orders")} // yours is of your own kind
	owner.Finalizers = []string{"example.com/teardown"}
	inventory := lifecycle.Inventory{
		Owner: owner, Finalizer: "example.com/teardown", Policy: topology.Delete,
		Parts: []lifecycle.Part{{
			Workloads: []plan.Object{&appsv1.StatefulSet{ObjectMeta: named("db")}},
			Data:      []plan.Object{&corev1.PersistentVolumeClaim{ObjectMeta: named("data-db-0")}},
		}},
	}

	fmt.Print(lifecycle.Teardown(inventory))
	inventory.Parts[0].Workloads = nil // what the next listing shows
	fmt.Print(lifecycle.Teardown(inventory))
	inventory.Parts[0].Data = nil
	fmt.Print(lifecycle.Teardown(inventory))
	// Output:
	// shop/orders: deleting
	//   1. delete StatefulSet/db   take its pods down (disruptive)
	// shop/orders: deleting
	//   1. delete PersistentVolumeClaim/data-db-0   the policy is Delete (destroys data)
	// shop/orders: deleting
	//   1. patch ConfigMap/orders   the teardown is done
}

func listed(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: "default", Name: name, UID: types.UID("uid-" + name), ResourceVersion: "1"}
}

// ownInventory is a proxy in front of a store, under names of the caller's choice.
func ownInventory(policy topology.TerminationPolicy) lifecycle.Inventory {
	owner := &corev1.ConfigMap{ObjectMeta: listed("owner")}
	owner.Finalizers = []string{"theirs", "ours"}
	return lifecycle.Inventory{
		Owner: owner, Finalizer: "ours", Policy: policy,
		Backups: []plan.Object{&corev1.PersistentVolumeClaim{ObjectMeta: listed("backup")}},
		Records: []plan.Object{&corev1.ConfigMap{ObjectMeta: listed("notes")}},
		Parts: []lifecycle.Part{
			{
				Name: "a", Outlives: []string{"b"},
				Workloads: []plan.Object{&appsv1.StatefulSet{ObjectMeta: listed("store")}},
				Pods:      []*corev1.Pod{{ObjectMeta: listed("store-0")}},
				Support:   []plan.Object{&corev1.Service{ObjectMeta: listed("address")}},
				Data:      []plan.Object{&corev1.Secret{ObjectMeta: listed("password")}, &corev1.PersistentVolumeClaim{ObjectMeta: listed("disk")}},
			},
			{Name: "b", Workloads: []plan.Object{&appsv1.Deployment{ObjectMeta: listed("proxy")}}, Pods: []*corev1.Pod{{ObjectMeta: listed("proxy-x")}}},
		},
	}
}

func unlisted[T plan.Object](list []T, a plan.Action) []T {
	return slices.DeleteFunc(list, func(o T) bool { return o.GetUID() == a.Preconditions.UID })
}

func TestTeardownGoesInOrder(t *testing.T) {
	const down = "proxy; proxy-x; store; store-0; "
	for policy, want := range map[topology.TerminationPolicy]string{
		"":               down + "address; owner",
		topology.Halt:    down + "address; owner",
		topology.Delete:  down + "address disk password; notes owner",
		topology.WipeOut: down + "address disk password; backup; notes owner",
	} {
		inv := ownInventory(policy)
		var rounds []string
		for p := lifecycle.Teardown(inv); !p.Settled() && len(rounds) < 10; p = lifecycle.Teardown(inv) {
			var targets []string
			for _, a := range p.Actions {
				if targets = append(targets, a.Target.Name); a.Verb == plan.Patch {
					if string(a.Patch) != `{"metadata":{"finalizers":["theirs"],"resourceVersion":"1"}}` {
						t.Errorf("%q: the patch is %s", policy, a.Patch)
					}
					inv.Owner.SetFinalizers([]string{"theirs"})
				}
				inv.Backups, inv.Records = unlisted(inv.Backups, a), unlisted(inv.Records, a)
				for i := range inv.Parts {
					part := &inv.Parts[i]
					part.Workloads, part.Pods, part.Support, part.Data = unlisted(part.Workloads, a), unlisted(part.Pods, a), unlisted(part.Support, a), unlisted(part.Data, a)
				}
			}
			rounds = append(rounds, strings.Join(targets, " "))
		}
		if got := strings.Join(rounds, "; "); got != want {
			t.Errorf("%q: got %s, want %s", policy, got, want)
		}
	}
}

func TestOnlyAHaltNeedsAStop(t *testing.T) {
	for policy, want := range map[topology.TerminationPolicy]bool{
		"": true, topology.Halt: true, topology.DoNotTerminate: false, topology.Delete: false, topology.WipeOut: false, "Shred": false,
	} {
		inv := ownInventory(policy)
		if got := inv.NeedsStop(); got != want {
			t.Errorf("%q: got %t", policy, got)
		}
		if inv.Owner.SetFinalizers([]string{metav1.FinalizerOrphanDependents}); inv.NeedsStop() {
			t.Errorf("%q: an orphan deletion would stop the pods", policy)
		}
	}
}

func TestTeardownFirstStep(t *testing.T) {
	type inventory = lifecycle.Inventory
	for want, edit := range map[string]func(*inventory){
		"Blocked DeletionHeld": func(inv *inventory) { inv.Policy = topology.DoNotTerminate },
		"Blocked InvalidSpec":  func(inv *inventory) { inv.Policy = "Shred" },
		"Blocked InvalidSpec ": func(inv *inventory) { inv.Records = append(inv.Records, &corev1.LimitRange{}) },
		`Deleting owner {"metadata":{"finalizers":["orphan"],"resourceVersion":"1"}}`: func(inv *inventory) {
			inv.Owner.SetFinalizers([]string{"ours", metav1.FinalizerOrphanDependents})
		},
		`Deleting disk {"metadata":{"ownerReferences":[],"resourceVersion":"1"}}`: func(inv *inventory) {
			inv.Parts[0].Data[1].SetOwnerReferences([]metav1.OwnerReference{{UID: "uid-owner"}})
		},
		`Deleting store {"metadata":{"resourceVersion":"1"},"spec":{"persistentVolumeClaimRetentionPolicy":{"whenDeleted":"Retain","whenScaled":"Retain"}}}`: func(inv *inventory) {
			inv.Parts[0].Workloads[0].(*appsv1.StatefulSet).Spec.PersistentVolumeClaimRetentionPolicy = &appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{WhenDeleted: "Delete"}
		},
		`Deleting dynamic {"metadata":{"resourceVersion":"1"},"spec":{"persistentVolumeClaimRetentionPolicy":{"whenDeleted":"Retain","whenScaled":"Retain"}}}`: func(inv *inventory) {
			inv.Parts[0].Workloads[0] = &unstructured.Unstructured{Object: map[string]any{
				"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": map[string]any{"name": "dynamic", "resourceVersion": "1"},
				"spec": map[string]any{"persistentVolumeClaimRetentionPolicy": map[string]any{"whenDeleted": "Delete"}},
			}}
		},
		`Deleting owner {"metadata":{"finalizers":["theirs"],"resourceVersion":"1"}}`: func(inv *inventory) { inv.Policy, inv.Orphaned = topology.WipeOut, true },
		"Deleting DependantsRunning MemberStopping": func(inv *inventory) {
			inv.Parts[1].Workloads, inv.Parts[1].Pods[0].DeletionTimestamp = nil, &metav1.Time{}
		},
		"Deleting ObjectTerminating": func(inv *inventory) {
			inv.Policy, inv.Parts = topology.Delete, nil
			inv.Records[0].SetDeletionTimestamp(&metav1.Time{})
		},
		"Deleting": func(inv *inventory) { *inv = inventory{} },
	} {
		inv := ownInventory(topology.Halt)
		edit(&inv)
		p := lifecycle.Teardown(inv)
		got := []string{string(p.Phase)}
		for _, a := range p.Actions {
			got = append(got, a.Target.Name, string(a.Patch))
		}
		for _, w := range p.Waits {
			got = append(got, string(w.Reason))
		}
		if !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
