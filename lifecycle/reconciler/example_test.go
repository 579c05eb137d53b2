package reconciler_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/lifecycle/lifecycletest"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler"
	"github.com/ballast-k8s/ballast/topology"
)

// Cache is a kind of your own.
type Cache struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Asleep bool            `json:"asleep"`
	Status topology.Status `json:"status"`
}

func (c *Cache) DeepCopyObject() runtime.Object {
	out := *c
	c.DeepCopyInto(&out.ObjectMeta)
	c.Status.DeepCopyInto(&out.Status)
	return &out
}

// CacheReconciler is a controller of your own. Under a manager, set it up with
//
//	ballast.Watch(mgr, ctrl.NewControllerManagedBy(mgr).For(&Cache{})).Complete(r)
type CacheReconciler struct {
	client.Client
	ballast *reconciler.Reconciler
}

func (r *CacheReconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	var cache Cache
	if err := r.Get(ctx, request.NamespacedName, &cache); err != nil {
		r.ballast.Forget(request.NamespacedName)
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}

	// The one call. It is made for an owner that is being deleted, too.
	result, err := r.ballast.Reconcile(ctx, &cache, lifecycle.Desired{Spec: topology.Spec{
		Stopped:    cache.Asleep,
		Components: []topology.Component{{Name: "memcached", Image: "memcached:1.6", Replicas: new(int32(2))}},
	}})

	for _, a := range result.Applied {
		if a.Target.Kind == "StatefulSet" {
			fmt.Printf("%s %s: %s\n", a.Verb, a.Target, a.Message)
		}
	}
	if r.ballast.Report(&cache, result, &cache.Status) {
		if failed := r.Status().Update(ctx, &cache); !apierrors.IsConflict(failed) { // a newer version is on its way
			err = errors.Join(err, client.IgnoreNotFound(failed))
		}
	}
	if err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: result.RequeueAfter}, nil
}

// One call inside a Reconcile of your own. Here a simulated cluster takes the manager's place.
func Example() {
	scheme := runtime.NewScheme()
	utilruntime.Must(clientgoscheme.AddToScheme(scheme))
	scheme.AddKnownTypes(schema.GroupVersion{Group: "example.com", Version: "v1"}, &Cache{})
	env := lifecycletest.New(fatal{}, lifecycletest.Options{Scheme: scheme})
	env.Start(lifecycletest.Operator{For: &Cache{}, New: func(p lifecycletest.Process) (reconcile.Reconciler, error) {
		ballast, err := reconciler.New(p.Client, reconciler.Options{LiveReader: p.LiveReader, Now: p.Now})
		return &CacheReconciler{p.Client, ballast}, err
	}})

	ctx, user := context.Background(), env.Client()
	cache := &Cache{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "sessions"}}
	settle := func(err error) {
		utilruntime.Must(err)
		env.Settle()
		if err := user.Get(ctx, client.ObjectKeyFromObject(cache), cache); err != nil {
			fmt.Println("=>", apierrors.ReasonForError(err))
		} else {
			fmt.Println("=>", meta.FindStatusCondition(cache.Status.Conditions, topology.ConditionReady).Reason)
		}
	}
	settle(user.Create(ctx, cache))
	cache.Asleep = true
	settle(user.Update(ctx, cache))
	settle(user.Delete(ctx, cache))
	// Output:
	// Create StatefulSet/sessions-memcached: start 2 members
	// => Running
	// Patch StatefulSet/sessions-memcached: stop 2 members
	// => Stopped
	// Delete StatefulSet/sessions-memcached: take its pods down
	// => NotFound
}

// fatal stands in for a test's *testing.T.
type fatal struct{}

func (fatal) Helper()                           {}
func (fatal) Fatalf(format string, args ...any) { log.Fatalf(format, args...) }
