package reconciler

import (
	"context"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/ballast-k8s/ballast/plan"
)

// namedWatches follow single objects that have no label of ours, such as those in restartOn, as a
// kubelet does. Watching their whole kind would put every Secret of the site into memory.
type namedWatches struct {
	// run starts a cache, which lives until stop is called or the controller ends.
	run   func(cache.Options) (c cache.Cache, stop func(), err error)
	queue queue

	mu        sync.Mutex
	byRef     map[plan.Ref]*namedWatch
	byCluster map[types.NamespacedName][]plan.Ref
}

type namedWatch struct {
	cache    cache.Cache
	stop     func()
	clusters map[types.NamespacedName]bool
}

// follow returns a reader for the object, whose changes wake the cluster from now on.
func (n *namedWatches) follow(ctx context.Context, cluster types.NamespacedName, ref plan.Ref, kind client.Object) (client.Reader, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	w := n.byRef[ref]
	if w == nil {
		c, stop, err := n.run(cache.Options{
			DefaultNamespaces:    map[string]cache.Config{ref.Namespace: {}},
			DefaultFieldSelector: fields.OneTermEqualSelector("metadata.name", ref.Name),
		})
		if err != nil {
			return nil, err
		}
		informer, err := c.GetInformer(ctx, kind, cache.BlockUntilSynced(false))
		if err == nil {
			_, err = informer.AddEventHandler(onChange(func(_, _ client.Object, initial bool) {
				if !initial {
					n.wake(ref)
				}
			}))
		}
		if err != nil {
			stop()
			return nil, err
		}
		w = &namedWatch{cache: c, stop: stop, clusters: map[types.NamespacedName]bool{}}
		n.byRef[ref] = w
	}
	if !w.clusters[cluster] {
		w.clusters[cluster], n.byCluster[cluster] = true, append(n.byCluster[cluster], ref)
	}
	return w.cache, nil
}

func (n *namedWatches) wake(ref plan.Ref) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if w := n.byRef[ref]; w != nil {
		for cluster := range maps.Keys(w.clusters) {
			n.queue.Add(reconcile.Request{NamespacedName: cluster})
		}
	}
}

// keepOnly ends a cluster's interest in all that its last plan did not read.
func (n *namedWatches) keepOnly(cluster types.NamespacedName, read map[plan.Ref]plan.Source) {
	n.mu.Lock()
	defer n.mu.Unlock()
	kept := slices.DeleteFunc(n.byCluster[cluster], func(ref plan.Ref) bool {
		if read[ref] != "" {
			return false
		}
		w := n.byRef[ref]
		if delete(w.clusters, cluster); len(w.clusters) == 0 {
			w.stop()
			delete(n.byRef, ref)
		}
		return true
	})
	if n.byCluster[cluster] = kept; len(kept) == 0 {
		delete(n.byCluster, cluster)
	}
}
