package watch

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/plan"
)

// namedWatches watches single objects that lack the cluster label, such as those in restartOn. Like a
// kubelet, it has one watch for each, because watching their kind would load every Secret into memory.
type namedWatches struct {
	// run starts a cache, which lives until stop is called or the controller ends.
	run  func(cache.Options) (c cache.Cache, stop func(), err error)
	wake func(cluster types.NamespacedName)

	mu        sync.Mutex
	byRef     map[plan.Ref]*namedWatch
	byCluster map[types.NamespacedName][]plan.Ref
}

type namedWatch struct {
	cache    cache.Cache
	stop     func()
	clusters map[types.NamespacedName]bool
}

func newNamedWatches(run func(cache.Options) (cache.Cache, func(), error), wake func(types.NamespacedName)) *namedWatches {
	return &namedWatches{run: run, wake: wake, byRef: map[plan.Ref]*namedWatch{}, byCluster: map[types.NamespacedName][]plan.Ref{}}
}

// subscribe returns a reader for the object. From now on, a change to the object wakes the cluster.
func (n *namedWatches) subscribe(ctx context.Context, cluster types.NamespacedName, ref plan.Ref, kind client.Object) (client.Reader, error) {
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
					n.wakeSubscribers(ref)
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
		w.clusters[cluster] = true
		n.byCluster[cluster] = append(n.byCluster[cluster], ref)
	}
	return w.cache, nil
}

func (n *namedWatches) wakeSubscribers(ref plan.Ref) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if w := n.byRef[ref]; w != nil {
		for cluster := range w.clusters {
			n.wake(cluster)
		}
	}
}

// keepOnly unsubscribes a cluster from the objects that its last plan did not read. A watch stops
// with its last subscriber.
func (n *namedWatches) keepOnly(cluster types.NamespacedName, read map[plan.Ref]plan.Source) {
	n.mu.Lock()
	defer n.mu.Unlock()
	subscribed := n.byCluster[cluster]
	delete(n.byCluster, cluster)
	for _, ref := range subscribed {
		if read[ref] != "" {
			n.byCluster[cluster] = append(n.byCluster[cluster], ref)
			continue
		}
		w := n.byRef[ref]
		delete(w.clusters, cluster)
		if len(w.clusters) == 0 {
			w.stop()
			delete(n.byRef, ref)
		}
	}
}
