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
	"k8s.io/apimachinery/pkg/types"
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
	"github.com/ballast-k8s/ballast/lifecycle"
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
		if err := w.start(ctx, mgr, r.options.Namespaces, q); err != nil {
			return err
		}
		w.prepare(ctx, commonNeeds(r.options.Planner))
		return nil
	}))
}

// commonNeeds are the kinds that any cluster has, and those that the engines' presets add. Watching
// them from the start spares the first cluster the wait.
func commonNeeds(p lifecycle.Planner) []plan.Need {
	needs := append(p.Plan(lifecycle.Desired{}, lifecycle.Observed{}).Needs, plan.Need{Ref: objects.Node.Ref("", ""), From: plan.Cached})
	for _, e := range p.Engines {
		sample := topology.Spec{Components: []topology.Component{{Name: "sample", Engine: e.Name, Image: "sample"}}}
		rendered, _ := lifecycle.Planner{Engines: p.Engines}.Render("sample", "sample", lifecycle.Desired{Spec: sample}) // an engine may ask for more
		for _, o := range rendered {
			needs = append(needs, plan.Need{Ref: objects.KindOf(o).Ref("", ""), From: plan.Cached})
		}
	}
	return needs
}

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

const (
	clusterIndex = "ballast.dev/cluster"
	nodeIndex    = "ballast.dev/node"
	// syncTimeout turns a watch that never starts, as without RBAC, into an error.
	syncTimeout = time.Minute
)

// watches starts a watch on a further kind when a plan first needs it, so an operator needs the
// right to only those kinds that its engines and clusters use.
type watches struct {
	scheme *runtime.Scheme
	live   client.Reader
	cache  cache.Cache
	queue  queue
	*namedWatches
	progress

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
		DefaultLabelSelector: selector,
		ByObject:             map[client.Object]cache.ByObject{&corev1.Node{}: {Label: labels.Everything(), Transform: slimNode}},
	}
	for _, namespace := range namespaces {
		if o.DefaultNamespaces == nil {
			o.DefaultNamespaces = map[string]cache.Config{}
		}
		o.DefaultNamespaces[namespace] = cache.Config{}
	}
	run := func(o cache.Options) (cache.Cache, func(), error) { return runCache(ctx, mgr, o) }
	w.queue, w.perNamespace = q, len(namespaces) > 1
	w.namedWatches = &namedWatches{run: run, queue: q, byRef: map[plan.Ref]*namedWatch{}, byCluster: map[types.NamespacedName][]plan.Ref{}}
	w.cache, _, err = run(o)
	return err
}

// runCache starts a cache that has no watch yet.
func runCache(ctx context.Context, mgr manager.Manager, o cache.Options) (_ cache.Cache, stop func(), _ error) {
	o.HTTPClient, o.Scheme, o.Mapper, o.DefaultTransform = mgr.GetHTTPClient(), mgr.GetScheme(), mgr.GetRESTMapper(), cache.TransformStripManagedFields()
	c, err := cache.New(mgr.GetConfig(), o)
	if err != nil {
		return nil, nil, err
	}
	ctx, stop = context.WithCancel(ctx)
	go func() {
		if err := c.Start(ctx); err != nil {
			log.FromContext(ctx).Error(err, "the watches ended")
		}
	}()
	if !c.WaitForCacheSync(ctx) {
		return nil, nil, context.Cause(ctx)
	}
	return c, stop, nil
}

func (w *watches) prepare(ctx context.Context, needs []plan.Need) {
	for _, n := range needs {
		if n.From == plan.Cached && !unlabelled(n.Ref) {
			_ = w.ensure(ctx, n.Ref) // the read that follows reports it
		}
	}
}

// unlabelled reports a need for one object in a namespace. Those with our label come in lists.
func unlabelled(ref plan.Ref) bool { return ref.Name != "" && ref.Namespace != "" }

func (w *watches) get(ctx context.Context, ref plan.Ref, cluster string, into client.Object) error {
	return untilSynced(ctx, func(ctx context.Context) (err error) {
		var from client.Reader = w.cache
		if unlabelled(ref) {
			from, err = w.follow(ctx, types.NamespacedName{Namespace: ref.Namespace, Name: cluster}, ref, newObject(w.scheme, ref.GroupVersionKind()))
		} else {
			err = w.ensure(ctx, ref)
		}
		if err != nil {
			return err
		}
		return byLabel{from}.get(ctx, ref, cluster, into)
	})
}

func (w *watches) list(ctx context.Context, kind plan.Ref, cluster string, into client.ObjectList) error {
	return untilSynced(ctx, func(ctx context.Context) error {
		if err := w.ensure(ctx, kind); err != nil {
			return err
		}
		return w.cache.List(ctx, into, client.InNamespace(kind.Namespace), client.MatchingFields{clusterIndex: cluster}, client.UnsafeDisableDeepCopy)
	})
}

func untilSynced(ctx context.Context, read func(context.Context) error) error {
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
	handler := onChange(anyChange, func(o client.Object) {
		w.saw(ref, o) // first, or the cluster could wake to find the cache behind
		w.wakeCluster(o)
	})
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

func anyChange(_, _ client.Object) bool { return true }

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
				wake(after)
				wake(before)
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
