package reconciler

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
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
	w := &watches{scheme: mgr.GetScheme(), live: r.options.LiveReader, index: newIndex(r.options.Namespaces), started: map[schema.GroupVersionKind]*watch{}}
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
	needs := p.Plan(lifecycle.Desired{}, lifecycle.Observed{}).Needs
	needs = append(needs, plan.Need{Ref: objects.Node.Ref("", ""), From: plan.Cached})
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

// syncTimeout turns a watch that never starts, as without RBAC, into an error.
const syncTimeout = time.Minute

// watches starts a watch on a further kind when a plan first needs it, so an operator needs the
// right to only those kinds that its engines and clusters use.
type watches struct {
	scheme *runtime.Scheme
	live   client.Reader
	cache  cache.Cache
	queue  queue
	*namedWatches
	*index

	mu      sync.Mutex
	started map[schema.GroupVersionKind]*watch
	access  nodeAccess
}

// watch is that of one kind.
type watch struct {
	kind schema.GroupVersionKind
	// synced reports whether the first listing is in the index.
	synced func() bool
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
	w.queue = q
	w.namedWatches = &namedWatches{run: run, queue: q, byRef: map[plan.Ref]*namedWatch{}, byCluster: map[types.NamespacedName][]plan.Ref{}}
	w.cache, _, err = run(o)
	return err
}

// runCache starts a cache that has no watch yet.
func runCache(ctx context.Context, mgr manager.Manager, o cache.Options) (_ cache.Cache, stop func(), _ error) {
	o.HTTPClient, o.Scheme, o.Mapper, o.DefaultTransform = mgr.GetHTTPClient(), mgr.GetScheme(), mgr.GetRESTMapper(), new(sharing).transform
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
		stop()
		return nil, nil, context.Cause(ctx)
	}
	return c, stop, nil
}

func (w *watches) prepare(ctx context.Context, needs []plan.Need) {
	for _, n := range needs {
		if n.From == plan.Cached && !unlabelled(n.Ref) {
			_, _ = w.ensure(ctx, n.Ref) // the read that follows reports it
		}
	}
}

// unlabelled reports a need for one object in a namespace. Those with our label come in lists.
func unlabelled(ref plan.Ref) bool { return ref.Name != "" && ref.Namespace != "" }

func (w *watches) get(ctx context.Context, ref plan.Ref, cluster string) (plan.Object, error) {
	if !unlabelled(ref) {
		if _, err := w.await(ctx, ref); err != nil {
			return nil, err
		}
		if node, exists := w.node(ref.Name); exists {
			return node, nil
		}
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	from, err := w.follow(ctx, types.NamespacedName{Namespace: ref.Namespace, Name: cluster}, ref, newObject(w.scheme, ref.GroupVersionKind()))
	if err != nil {
		return nil, err
	}
	object, err := byLabel{from, w.scheme}.get(ctx, ref, cluster)
	if apierrors.IsTimeout(err) {
		err = errNeverSynced
	}
	return object, err
}

func (w *watches) list(ctx context.Context, kind plan.Ref, cluster string) ([]plan.Object, error) {
	watch, err := w.await(ctx, kind)
	if err != nil {
		return nil, ignoreUnserved(err)
	}
	return w.objectsOf(&watch.kind, types.NamespacedName{Namespace: kind.Namespace, Name: cluster}), nil
}

var errNeverSynced = errors.New("the watch has not started; may the operator list and watch this kind, in these namespaces?")

// await returns a kind's watch, once that has delivered its first listing.
func (w *watches) await(ctx context.Context, ref plan.Ref) (*watch, error) {
	watch, err := w.ensure(ctx, ref)
	if err != nil || watch.synced() {
		return watch, err
	}
	if wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, syncTimeout, false, func(context.Context) (bool, error) { return watch.synced(), nil }) != nil {
		return nil, cmp.Or(ctx.Err(), errNeverSynced)
	}
	return watch, nil
}

func (w *watches) ensure(ctx context.Context, ref plan.Ref) (*watch, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	gvk := ref.GroupVersionKind()
	if started := w.started[gvk]; started != nil {
		return started, nil
	}
	next := &watch{kind: gvk}
	changed := func(before, after client.Object, initial bool) { w.objectChanged(&next.kind, before, after, initial) }
	if objects.KindAt(ref) == objects.Node {
		if err := w.access.check(ctx, w.live); err != nil {
			return nil, err
		}
		changed = w.nodeChanged
	}
	informer, err := w.cache.GetInformer(ctx, newObject(w.scheme, gvk), cache.BlockUntilSynced(false))
	if err != nil {
		return nil, err
	}
	registration, err := informer.AddEventHandler(onChange(changed))
	if err != nil {
		return nil, err
	}
	next.synced, w.started[gvk] = registration.HasSynced, next
	return next, nil
}

// objectChanged wakes nobody for the first listing: every read waits for that, so no plan has missed it.
func (w *watches) objectChanged(kind *schema.GroupVersionKind, before, after client.Object, initial bool) {
	if after != nil && objects.KindOf(after) == "" {
		after.GetObjectKind().SetGroupVersionKind(*kind) // before any plan can see it
	}
	w.replace(kind, before, after)
	for _, o := range []client.Object{before, after} {
		if o != nil && !initial && clusterOf(o).Name != "" {
			w.queue.Add(reconcile.Request{NamespacedName: clusterOf(o)})
		}
	}
}

// onChange gives changed a nil before for a new object, and a nil after for a deleted one.
func onChange(changed func(before, after client.Object, initial bool)) toolscache.ResourceEventHandler {
	return toolscache.ResourceEventHandlerDetailedFuncs{
		AddFunc:    func(added any, initial bool) { changed(nil, added.(client.Object), initial) },
		UpdateFunc: func(before, after any) { changed(before.(client.Object), after.(client.Object), false) },
		DeleteFunc: func(deleted any) {
			if unknown, ok := deleted.(toolscache.DeletedFinalStateUnknown); ok {
				deleted = unknown.Obj
			}
			if o, ok := deleted.(client.Object); ok {
				changed(o, nil, false)
			}
		},
	}
}
