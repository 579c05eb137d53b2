package main

import (
	"context"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/examples/addon/internal/etcd"
	"github.com/ballast-k8s/ballast/examples/addon/internal/v1alpha1"
	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// sharedDomain keeps a SharedEtcd apart from any other cluster of its name: its pods have the label
// addons.example.com/cluster, and a restart is asked for with addons.example.com/restart.
const sharedDomain = "addons.example.com"

// addSharedEtcds adds the controller for the cluster-scoped kind. The members of all of them run in one namespace.
func addSharedEtcds(mgr ctrl.Manager, namespace, home string) error {
	shared := func(_ context.Context, e *v1alpha1.SharedEtcd) (lifecycle.Desired, error) {
		want := desired(&v1alpha1.Etcd{ObjectMeta: e.ObjectMeta, Spec: e.Spec}, home)
		c := &want.Spec.Components[0]
		c.Names.StatefulSet, want.Namespace = "etcd-"+e.Name, namespace
		want.Objects[c.Name] = []plan.Object{networkPolicy(c.NamesIn(e.Name, sharedDomain), e.Spec, home)}
		want.Fields = map[string]string{"spec.components[0]": "spec", "spec.components[0].replicas": "spec.members"}
		return want, nil
	}
	status := func(e *v1alpha1.SharedEtcd) *topology.Status { return &e.Status.Status }
	return reconciler.For(mgr, shared, status, reconciler.Options{
		Planner:    lifecycle.Planner{Engines: []ha.Engine{etcd.Engine()}, Domain: sharedDomain, OwnerReferences: true},
		Namespaces: []string{namespace},
		Status: func(_ context.Context, owner client.Object, _ reconciler.Result) {
			s := &owner.(*v1alpha1.SharedEtcd).Status
			for _, c := range s.Components {
				s.Members = c.Ready
			}
		},
	})
}
