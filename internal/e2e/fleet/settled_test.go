package fleet

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/ha/patroni"
	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// BenchmarkSettledReconcile compares the processor time of two reconcilers, in one process and in turns.
// Before each reconcile the cluster's lock is renewed, so that no reconcile sees what the last one saw.
func BenchmarkSettledReconcile(b *testing.B) {
	const clusters = 100
	s := newServer(b)
	s.settled(clusters).kill()

	mgr, err := ctrl.NewManager(s.config, ctrl.Options{
		Scheme: s.client.Scheme(), Metrics: metrics.Options{BindAddress: "0"},
		Cache: cache.Options{DefaultTransform: cache.TransformStripManagedFields()}, // as Ballast does, so the baseline copies no more
	})
	s.must(err)
	r, err := reconciler.New(mgr.GetClient(), reconciler.Options{
		LiveReader: mgr.GetAPIReader(), Planner: lifecycle.Planner{Engines: []ha.Engine{patroni.Engine(patroni.Options{})}},
		OnPlan: func(_ client.Object, p plan.Plan) {
			if p.Phase != plan.Running || len(p.Actions) > 0 {
				b.Errorf("not settled: %s", p)
			}
		},
	})
	s.must(err)
	// The controller only tells when the caches have a change; the benchmark makes the calls.
	woken := make(chan reconcile.Request, 10*clusters)
	s.must(r.Watch(mgr, ctrl.NewControllerManagedBy(mgr).For(&Cluster{}).WithOptions(controller.Options{SkipNameValidation: new(true)})).
		Complete(reconcile.Func(func(_ context.Context, request reconcile.Request) (reconcile.Result, error) {
			woken <- request
			return reconcile.Result{}, nil
		})))
	go func() { _ = mgr.Start(b.Context()) }() // without it, the first round never ends

	ours := reconciler.Func(r,
		func(_ context.Context, c *Cluster) (lifecycle.Desired, error) {
			return lifecycle.Desired{Spec: c.Spec}, nil
		},
		func(c *Cluster) *topology.Status { return &c.Status })
	theirs := createOrUpdate(s, mgr.GetClient(), clusters)
	requests := make([]reconcile.Request, clusters)
	round := func() (used [2]time.Duration) {
		for i := range requests {
			requests[i] = <-woken
		}
		for i, each := range []reconcile.Reconciler{ours, theirs} {
			runtime.GC() // so that neither pays for the other's garbage
			before := processorTime()
			for _, request := range requests {
				_, err := each.Reconcile(b.Context(), request)
				s.must(err)
			}
			used[i] = processorTime() - before
		}
		s.each(clusters, s.renewLock)
		return used
	}

	round() // it fills the caches
	var our, their time.Duration
	for b.Loop() {
		used := round()
		our, their = our+used[0], their+used[1]
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(our.Microseconds())/float64(b.N*clusters), "µs/ballast")
	b.ReportMetric(float64(their.Microseconds())/float64(b.N*clusters), "µs/baseline")
	b.ReportMetric(our.Seconds()/their.Seconds(), "ratio")
}

func processorTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for a bad argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// createOrUpdate is the usual reconciler, at its best. Its desired objects have the server's
// defaults, so it never writes; building one costs it a copy; and it looks at no pod and no lock.
func createOrUpdate(s *server, cached client.Client, clusters int) reconcile.Reconciler {
	desired := map[string][]client.Object{}
	for i := range clusters {
		stored, err := sample(i)
		s.must(err)
		for _, o := range stored.Objects {
			if !madeByOthers(o) && !strings.Contains(o.GetName(), "-ballast") { // it needs no record and no marker
				s.must(s.client.Get(s.Context(), client.ObjectKeyFromObject(o), o))
				o.SetManagedFields(nil)
				desired[clusterName(i)] = append(desired[clusterName(i)], o)
			}
		}
	}
	return reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		if err := cached.Get(ctx, request.NamespacedName, &Cluster{}); err != nil {
			return reconcile.Result{}, err
		}
		for _, template := range desired[request.Name] {
			want := template.DeepCopyObject().(client.Object)
			live := reflect.New(reflect.TypeOf(want).Elem()).Interface().(client.Object)
			live.SetNamespace(want.GetNamespace())
			live.SetName(want.GetName())
			did, err := controllerutil.CreateOrUpdate(ctx, cached, live, func() error { mutate(live, want); return nil })
			if err != nil || did != controllerutil.OperationResultNone {
				return reconcile.Result{}, errors.Join(err, fmt.Errorf("%T %s was %s", want, want.GetName(), did))
			}
		}
		return reconcile.Result{}, nil
	})
}

func mutate(live, want client.Object) {
	live.SetLabels(want.GetLabels())
	switch live := live.(type) {
	case *appsv1.StatefulSet:
		live.Spec = want.(*appsv1.StatefulSet).Spec
	case *corev1.Service:
		live.Spec = want.(*corev1.Service).Spec
	case *corev1.ConfigMap:
		live.Data, live.Annotations = want.(*corev1.ConfigMap).Data, want.GetAnnotations()
	case *policyv1.PodDisruptionBudget:
		live.Spec = want.(*policyv1.PodDisruptionBudget).Spec
	case *rbacv1.Role:
		live.Rules = want.(*rbacv1.Role).Rules
	case *rbacv1.RoleBinding:
		live.RoleRef, live.Subjects = want.(*rbacv1.RoleBinding).RoleRef, want.(*rbacv1.RoleBinding).Subjects
	}
}
