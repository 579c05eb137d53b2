package main

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/examples/addon/internal/v1alpha1"
	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// EtcdReconciler connects the addon's kind to Ballast.
type EtcdReconciler struct {
	client.Client
	Ballast *reconciler.Reconciler
	Home    string // the namespace from which the controller calls the members
}

// SetupWithManager adds the controller to a manager.
func (r *EtcdReconciler) SetupWithManager(mgr ctrl.Manager) error {
	return r.Ballast.Watch(mgr, ctrl.NewControllerManagedBy(mgr).For(&v1alpha1.Etcd{})).Complete(r)
}

// Reconcile takes one step. It also runs for an Etcd that is being deleted.
func (r *EtcdReconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	var e v1alpha1.Etcd
	if err := r.Get(ctx, request.NamespacedName, &e); err != nil {
		r.Ballast.Forget(request.NamespacedName)
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	result, err := r.Ballast.Reconcile(ctx, &e, desired(&e, r.Home))
	if r.Ballast.Report(&e, result, &e.Status.Status) {
		for _, c := range e.Status.Components {
			e.Status.Members = c.Ready
		}
		if failed := r.Status().Update(ctx, &e); !apierrors.IsConflict(failed) { // a newer version is on its way
			err = errors.Join(err, client.IgnoreNotFound(failed))
		}
	}
	if err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: result.RequeueAfter}, nil
}

func desired(e *v1alpha1.Etcd, home string) lifecycle.Desired {
	return lifecycle.Desired{
		Spec: topology.Spec{
			Stopped: e.Spec.Stopped, TerminationPolicy: e.Spec.TerminationPolicy,
			Components: []topology.Component{{Name: "etcd", Engine: "etcd", Image: e.Spec.Image, Replicas: &e.Spec.Members, Storage: &e.Spec.Storage}},
		},
		Objects: map[string][]plan.Object{"etcd": {networkPolicy(topology.Names{Cluster: e.Name, Component: "etcd"}, e.Spec, home)}},
	}
}
