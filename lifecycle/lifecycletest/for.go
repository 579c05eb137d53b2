package lifecycletest

import (
	"context"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler"
	"github.com/ballast-k8s/ballast/topology"
)

// For returns the operator that [reconciler.For] would build from the same arguments. Pass the
// planner's engines through [Env.Simulate]. The invariants also call desired, on each version of an
// owner.
func For[T any, P reconciler.Owner[T]](desired func(context.Context, P) (lifecycle.Desired, error), status func(P) *topology.Status, o reconciler.Options) Operator {
	return Operator{
		For: P(new(T)), reconcilesWithBallast: true, domain: o.Planner.Domain,
		New: func(p Process) (reconcile.Reconciler, error) {
			// Parallel requests would arrive in a different order in each run.
			o.LiveReader, o.Now, o.Parallelism = p.LiveReader, p.Now, 1
			r, err := reconciler.New(p.Client, o)
			if err != nil {
				return nil, err
			}
			return reconciler.Func(r, desired, status), nil
		},
		Spec: func(obj client.Object) (topology.Spec, error) {
			owner, _ := obj.(P)
			d, err := desired(context.Background(), owner)
			return d.Spec, errors.Join(err, d.Err)
		},
		Conditions: func(obj client.Object) []metav1.Condition {
			owner, _ := obj.(P)
			return status(owner).Conditions
		},
	}
}
