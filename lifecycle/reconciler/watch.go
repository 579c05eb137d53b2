package reconciler

import (
	"context"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// Watch makes b's controller wake for all that a cluster's plan rests on: its objects, its pods,
// the engine's state and its pods' nodes. Call it once, before the manager starts.
//
// The watches have a cache of their own, which holds only objects with [topology.ClusterLabel].
// The manager's cache is left as it is.
func (r *Reconciler) Watch(mgr manager.Manager, b *builder.Builder) *builder.Builder {
	w := &watches{scheme: mgr.GetScheme(), live: r.options.LiveReader, started: map[schema.GroupVersionKind]bool{}}
	r.cache = w
	return b.WatchesRawSource(source.Func(func(ctx context.Context, q queue) error {
		return w.start(ctx, mgr, r.options.Namespaces, q)
	}))
}

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

const (
	clusterIndex = "ballast.dev/cluster"
	nodeIndex    = "ballast.dev/node"
	// syncTimeout turns a watch that never starts, as without RBAC, into an error.
	syncTimeout = time.Minute
)

// watches starts a watch on each kind when a plan first needs it, so an operator needs the right
// to only those kinds that its clusters use.
type watches struct {
	scheme *runtime.Scheme
	live   client.Reader
	cache  cache.Cache
	queue  queue

	mu      sync.Mutex
	started map[schema.GroupVersionKind]bool
	nodes   nodeAccess
}

func (w *watches) start(ctx context.Context, mgr manager.Manager, namespaces []string, q queue) error {
	selector, err := labels.Parse(topology.ClusterLabel)
	if err != nil {
		return err
	}
	o := cache.Options{
		HTTPClient: mgr.GetHTTPClient(), Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(),
		DefaultLabelSelector: selector, DefaultTransform: cache.TransformStripManagedFields(),
		ByObject: map[client.Object]cache.ByObject{&corev1.Node{}: {Label: labels.Everything(), Transform: slimNode}},
	}
	for _, namespace := range namespaces {
		if o.DefaultNamespaces == nil {
			o.DefaultNamespaces = map[string]cache.Config{}
		}
		o.DefaultNamespaces[namespace] = cache.Config{}
	}
	if w.cache, err = cache.New(mgr.GetConfig(), o); err != nil {
		return err
	}
	w.queue = q
	go func() {
		if err := w.cache.Start(ctx); err != nil {
			log.FromContext(ctx).Error(err, "the watches ended")
		}
	}()
	if !w.cache.WaitForCacheSync(ctx) {
		return context.Cause(ctx)
	}
	return nil
}

func (w *watches) prepare(ctx context.Context, needs []plan.Need) {
	for _, n := range needs {
		if n.From == plan.Cached {
			_ = w.ensure(ctx, n.Ref) // the read that follows reports it
		}
	}
}

func (w *watches) get(ctx context.Context, ref plan.Ref, into client.Object) error {
	return w.read(ctx, ref, func(ctx context.Context) error { return byLabel{w.cache}.get(ctx, ref, into) })
}

func (w *watches) list(ctx context.Context, kind plan.Ref, cluster string, into client.ObjectList) error {
	return w.read(ctx, kind, func(ctx context.Context) error {
		return w.cache.List(ctx, into, client.InNamespace(kind.Namespace), client.MatchingFields{clusterIndex: cluster}, client.UnsafeDisableDeepCopy)
	})
}

func (w *watches) read(ctx context.Context, ref plan.Ref, read func(context.Context) error) error {
	if err := w.ensure(ctx, ref); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	err := read(ctx)
	if apierrors.IsTimeout(err) {
		return fmt.Errorf("%w; may the operator list and watch this kind, in these namespaces?", err)
	}
	return err
}

func (w *watches) ensure(ctx context.Context, ref plan.Ref) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	gvk := ref.GroupVersionKind()
	if w.started[gvk] {
		return nil
	}
	object := newObject(w.scheme, gvk)
	handler := onChange(func(_, _ client.Object) bool { return true }, w.wakeCluster)
	indexes := map[string]client.IndexerFunc{clusterIndex: func(o client.Object) []string { return []string{o.GetLabels()[topology.ClusterLabel]} }}
	switch objects.KindAt(ref) {
	case objects.Pod:
		indexes[nodeIndex] = func(o client.Object) []string { return []string{o.(*corev1.Pod).Spec.NodeName} }
	case objects.Node:
		if err := w.nodes.check(ctx, w.live); err != nil {
			return err
		}
		handler, indexes = onChange(nodeChanged, w.wakeNode), nil
	}

	informer, err := w.cache.GetInformer(ctx, object, cache.BlockUntilSynced(false))
	if err != nil {
		return err
	}
	for name, index := range indexes {
		if err := w.cache.IndexField(ctx, object, name, index); err != nil {
			return err
		}
	}
	_, err = informer.AddEventHandler(handler)
	w.started[gvk] = err == nil
	return err
}

func (w *watches) wakeCluster(o client.Object) {
	if cluster := o.GetLabels()[topology.ClusterLabel]; cluster != "" {
		w.queue.Add(reconcile.Request{NamespacedName: client.ObjectKey{Namespace: o.GetNamespace(), Name: cluster}})
	}
}

// onChange ignores the first listing: every read waits for that, so no plan has missed it.
func onChange(matters func(before, after client.Object) bool, wake func(client.Object)) toolscache.ResourceEventHandler {
	return toolscache.ResourceEventHandlerDetailedFuncs{
		AddFunc: func(added any, initial bool) {
			if !initial {
				wake(added.(client.Object))
			}
		},
		UpdateFunc: func(before, after any) {
			if before, after := before.(client.Object), after.(client.Object); matters(before, after) {
				wake(before)
				wake(after)
			}
		},
		DeleteFunc: func(deleted any) {
			if unknown, ok := deleted.(toolscache.DeletedFinalStateUnknown); ok {
				deleted = unknown.Obj
			}
			if o, ok := deleted.(client.Object); ok {
				wake(o)
			}
		},
	}
}
