package teardown

import (
	"slices"

	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// protect cuts the ties by which Kubernetes itself would delete what the policy keeps: a StatefulSet's PVC
// retention policy, and ownerReferences to objects that are about to go.
func (inv Inventory) protect() decision.Decision {
	var kept, workloads []snapshot.Object
	if inv.Policy != topology.WipeOut {
		kept = inv.Backups
	}
	if KeepsData(inv.Policy) {
		kept = slices.Concat(kept, inv.Records)
		for _, p := range inv.Parts {
			kept, workloads = slices.Concat(kept, p.Data), slices.Concat(workloads, p.Workloads)
		}
	}

	var d decision.Decision
	retain := decision.Fields{"persistentVolumeClaimRetentionPolicy": decision.Fields{"whenDeleted": "Retain", "whenScaled": "Retain"}}
	for _, o := range snapshot.Sorted(workloads) {
		if !o.Terminating() && deletesPVCs(o) {
			d = d.And(decision.Do(decision.Patch(decision.StageChildren, o, nil, retain, plan.KeepData, "or Kubernetes would delete its PVCs")))
		}
	}
	doomed := lo.SliceToMap(inv.All(), func(o snapshot.Object) (types.UID, bool) { return o.UID(), true })
	for _, o := range snapshot.Sorted(kept) {
		staying, going := lo.FilterReject(o.OwnerReferences(), func(r metav1.OwnerReference, _ int) bool { return !doomed[r.UID] })
		if len(going) > 0 {
			metadata := decision.Fields{"ownerReferences": staying}
			d = d.And(decision.Do(decision.Patch(decision.StageWorkload, o, metadata, nil, plan.KeepData, "or it would be collected with its owner")))
		}
	}
	return d
}

// deletesPVCs reports a StatefulSet, typed or from a dynamic client, that takes its PVCs with it.
func deletesPVCs(workload snapshot.Object) bool {
	const deletes = appsv1.DeletePersistentVolumeClaimRetentionPolicyType
	switch o := workload.Copy().(type) {
	case *appsv1.StatefulSet:
		policy := lo.FromPtr(o.Spec.PersistentVolumeClaimRetentionPolicy)
		return policy.WhenDeleted == deletes || policy.WhenScaled == deletes
	case *unstructured.Unstructured:
		policy, _, _ := unstructured.NestedStringMap(o.Object, "spec", "persistentVolumeClaimRetentionPolicy") // the server has validated it
		return workload.Kind() == objects.StatefulSet && slices.Contains(lo.Values(policy), string(deletes))
	}
	return false
}
