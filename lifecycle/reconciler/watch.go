package reconciler

import (
	"context"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/ballast-k8s/ballast/lifecycle/reconciler/internal/engine"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler/internal/watch"
)

// Watch makes b's controller reconcile a cluster when anything changes that its plan rests on: its
// objects, its pods, the engine's state and its pods' nodes. Call it once, before the manager starts.
//
// The watches have a cache of their own, which holds only objects with
// [github.com/ballast-k8s/ballast/topology.ClusterLabel], in the planner's domain. The manager's cache is left as it is.
//
// From then on a call to an engine, such as a switchover, holds no worker. Its cluster waits for it, and is reconciled when it ends.
func (r *Reconciler) Watch(mgr manager.Manager, b *builder.Builder) *builder.Builder {
	cache := watch.New(watch.Config{
		REST: mgr.GetConfig(), HTTPClient: mgr.GetHTTPClient(), Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(),
		Live: r.options.LiveReader, Namespaces: r.options.Namespaces, Domain: r.options.Planner.Domain, Manages: r.options.Manages,
	})
	r.sources.Cache = cache
	start := func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		wake := func(cluster types.NamespacedName) { queue.Add(reconcile.Request{NamespacedName: cluster}) }
		if err := cache.Start(ctx, wake); err != nil {
			return err
		}
		r.background.Store(engine.NewBackground(ctx, wake))
		cache.Prepare(ctx, watch.CommonNeeds(r.options.Planner))
		return nil
	}
	// The manager waits for this as it does for the workers. It refuses only once it is stopping.
	_ = mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		<-ctx.Done()
		r.background.Load().Wait()
		return nil
	}))
	return b.WatchesRawSource(source.Func(start))
}
