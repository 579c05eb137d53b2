package lifecycletest_test

import (
	"context"
	"fmt"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/lifecycle/lifecycletest"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// This takes a cluster through its life on controller-runtime's fake client, and compares its plans with go-cmp.
// A ConfigMap stands in for your own kind.
func ExampleWrapFake() {
	ctx := context.Background()
	owner := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "shop"}}
	c := lifecycletest.WrapFake(fake.NewClientBuilder().WithObjects(owner).Build())
	r, err := reconciler.New(c, reconciler.Options{LiveReader: c})
	if err != nil {
		panic(err)
	}
	spec := topology.Spec{TerminationPolicy: topology.Delete, Components: []topology.Component{{
		Name: "db", Image: "db:1", Replicas: new(int32(3)), Storage: new(resource.MustParse("1Gi")),
		RoleLabel: &topology.RoleLabel{Key: "role", Assigned: true},
	}}}

	// settle reconciles until nothing is left to do, and expects these changes to the StatefulSet on the way.
	settle := func(want ...plan.Action) {
		var got []plan.Action
		var last plan.Plan
		for c.Get(ctx, client.ObjectKeyFromObject(owner), owner) == nil && (last.Phase == "" || len(last.Actions) > 0) {
			result, err := r.Reconcile(ctx, owner, lifecycle.Desired{Spec: spec})
			if err != nil {
				panic(err)
			}
			last = result.Plan
			for _, a := range last.Actions {
				if a.Target.Kind == "StatefulSet" {
					got = append(got, a)
				}
			}
		}
		var pods corev1.PodList
		var pvcs corev1.PersistentVolumeClaimList
		_, _ = c.List(ctx, &pods), c.List(ctx, &pvcs) // the fake knows both kinds
		details := cmpopts.IgnoreFields(plan.Action{}, "Stage", "Scope", "Target", "Message", "Preconditions", "Object", "Patch")
		fmt.Printf("%s: %d pods, %d PVCs%s\n", last.Phase, len(pods.Items), len(pvcs.Items), cmp.Diff(want, got, details))
	}

	settle(
		plan.Action{Verb: plan.Create, Reason: plan.StartPrimary, Risk: plan.Safe},
		plan.Action{Verb: plan.Patch, Reason: plan.StartReplicas, Risk: plan.Safe})

	spec.Stopped = true
	settle(
		plan.Action{Verb: plan.Patch, Reason: plan.StopReplicas, Risk: plan.Disruptive},
		plan.Action{Verb: plan.Patch, Reason: plan.StopPrimary, Risk: plan.Disruptive})

	spec.Stopped = false
	settle(
		plan.Action{Verb: plan.Patch, Reason: plan.StartPrimary, Risk: plan.Safe},
		plan.Action{Verb: plan.Patch, Reason: plan.StartReplicas, Risk: plan.Safe})

	if err := c.Delete(ctx, owner); err != nil {
		panic(err)
	}
	settle(plan.Action{Verb: plan.Delete, Reason: plan.RemoveObject, Risk: plan.Disruptive})
	// Output:
	// Running: 3 pods, 3 PVCs
	// Stopped: 0 pods, 3 PVCs
	// Running: 3 pods, 3 PVCs
	// Deleting: 0 pods, 0 PVCs
}
