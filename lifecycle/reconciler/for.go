package reconciler

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler/internal/queue"
	"github.com/ballast-k8s/ballast/topology"
)

// Owner is a pointer to an API type of yours that has a status subresource. A cluster-scoped one needs
// [lifecycle.Desired.Namespace].
type Owner[T any] interface {
	*T
	client.Object
}

// For adds a controller for your kind to a manager.
//
// desired maps an owner to what should run. If it returns an error, that is reported in the status
// and tried again; nothing changes meanwhile, but a deletion still goes on. status points to where
// in the owner Ballast's status goes.
//
// An owner whose spec or annotations were edited passes the others that wait for a worker.
func For[T any, P Owner[T]](mgr manager.Manager, desired func(context.Context, P) (lifecycle.Desired, error), status func(P) *topology.Status, o Options) error {
	if desired == nil || status == nil {
		return errors.New("reconciler: For needs both a desired and a status function")
	}
	if o.LiveReader == nil {
		o.LiveReader = mgr.GetAPIReader()
	}
	if o.Recorder == nil {
		var err error
		if o.Recorder, err = NewRecorder(mgr, "ballast"); err != nil {
			return err
		}
	}
	r, err := New(mgr.GetClient(), o)
	if err != nil {
		return err
	}
	gvk, err := mgr.GetClient().GroupVersionKindFor(P(new(T)))
	if err != nil {
		return err
	}
	o.Name = cmp.Or(o.Name, strings.ToLower(gvk.Kind))
	// The whole process shares the registry. A later manager, as in a test, takes the name over.
	registry := prometheus.WrapRegistererWith(prometheus.Labels{"controller": o.Name}, ctrlmetrics.Registry)
	registry.Unregister(r.metrics)
	if err := registry.Register(r.metrics); err != nil {
		return err
	}
	order := queue.New()
	b := builder.ControllerManagedBy(mgr).For(P(new(T)), builder.WithPredicates(order.Predicate())).Named(o.Name).
		WithOptions(controller.Options{
			MaxConcurrentReconciles: cmp.Or(o.Workers, 8),
			NewQueue:                order.WorkQueue,
			// After an error, controller-runtime ignores RequeueAfter, so the back-off must stay short.
			RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](50*time.Millisecond, 30*time.Second),
		})
	return r.Watch(mgr, b).Complete(Func(r, desired, status))
}

// Func returns what [For] runs, without the manager: it fetches the owner, reconciles it, and
// writes its status if that has changed. Tests can call it directly.
func Func[T any, P Owner[T]](r *Reconciler, desired func(context.Context, P) (lifecycle.Desired, error), status func(P) *topology.Status) reconcile.Reconciler {
	return reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		owner := P(new(T))
		if err := r.client.Get(ctx, request.NamespacedName, owner); apierrors.IsNotFound(err) {
			r.Forget(request.NamespacedName)
			return reconcile.Result{}, nil
		} else if err != nil {
			return reconcile.Result{}, err
		}
		d, desiredErr := desired(ctx, owner)
		d.Err = errors.Join(d.Err, desiredErr)

		result, err := r.Reconcile(ctx, owner, d)
		gone := owner.GetDeletionTimestamp() != nil && len(owner.GetFinalizers()) == 0
		changed := r.Report(owner, result, status(owner))
		if own := r.options.Status; own != nil && len(result.Plan.Status.Conditions) > 0 {
			before := owner.DeepCopyObject()
			own(ctx, owner, result)
			changed = changed || !equality.Semantic.DeepEqual(before, runtime.Object(owner))
		}
		if changed && !gone {
			err = errors.Join(err, r.updateStatus(ctx, owner))
		}
		if err := errors.Join(err, desiredErr); err != nil {
			return reconcile.Result{}, err
		}
		return reconcile.Result{RequeueAfter: result.RequeueAfter}, nil
	})
}

// updateStatus writes the owner's status. A conflict is no error: the owner's newer version causes
// another reconcile, which writes the status.
func (r *Reconciler) updateStatus(ctx context.Context, owner client.Object) error {
	err := r.client.Status().Update(ctx, owner)
	switch {
	case apierrors.IsConflict(err), apierrors.IsNotFound(err):
		return nil
	case err != nil:
		return err
	}
	m := r.memory.Get(owner)
	m.Expectations = m.Expectations.AfterOwnerWrite(owner.GetResourceVersion(), r.options.Now())
	r.memory.Set(owner, m)
	return nil
}
