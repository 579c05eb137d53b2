// Package watch keeps a cache of the objects that plans rest on, and wakes a cluster when one changes.
//
// The manager's cache would hold every Pod and Secret that the operator can see. This one holds only
// three sorts of objects, so its size follows the operator's own clusters:
//
//   - Objects with the cluster label have one watch for each kind. It starts when a plan first needs
//     the kind, so the operator needs RBAC only for the kinds that it uses.
//   - Nodes are reduced to the few fields that a plan reads. A change wakes the clusters that have a
//     pod on the node, and a heartbeat wakes none.
//   - An object without the label, such as a Secret in restartOn, has a watch of its own for as long
//     as some cluster reads it.
package watch

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/lifecycle/reconciler/internal/reader"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// syncTimeout turns a watch that never syncs, as happens without RBAC, into an error.
const syncTimeout = time.Minute

var errNeverSynced = errors.New("timed out waiting for the watch to sync; check that the operator may list and watch this kind in these namespaces")

// Config says what to watch, and how to reach the API server.
type Config struct {
	REST       *rest.Config
	HTTPClient *http.Client
	Scheme     *runtime.Scheme
	Mapper     meta.RESTMapper
	// Live is used to find out whether Nodes may be listed, and for a cluster that comes from another shard.
	Live client.Reader
	// Namespaces confines the watches. None means all.
	Namespaces []string
	Domain     topology.Domain
	// Manages says which clusters' objects to keep whole. Nil means all.
	Manages func(ctx context.Context, cluster types.NamespacedName) bool
}

// Cache is a [reader.Cache] that is fed by watches. Call [Cache.Start] before reading from it.
type Cache struct {
	config Config
	index  *index
	owners owners

	// Start sets these three.
	wake      func(cluster types.NamespacedName)
	informers cache.Cache
	named     *namedWatches

	mu         sync.Mutex
	kinds      map[schema.GroupVersionKind]*kindWatch
	nodeAccess nodeAccess
}

// New returns a Cache that watches nothing yet.
func New(config Config) *Cache {
	return &Cache{config: config, index: newIndex(config.Namespaces, config.Domain), kinds: map[schema.GroupVersionKind]*kindWatch{}}
}

// Start lets watches run until ctx ends. They call wake for each cluster that a change concerns.
func (c *Cache) Start(ctx context.Context, wake func(cluster types.NamespacedName)) error {
	hasClusterLabel, err := labels.Parse(c.index.label)
	if err != nil {
		return err
	}
	options := cache.Options{
		DefaultLabelSelector: hasClusterLabel,
		DefaultTransform:     c.stubbing(ctx, new(sharing).transform),
		ByObject:             map[client.Object]cache.ByObject{&corev1.Node{}: {Label: labels.Everything(), Transform: slimNode}},
	}
	if len(c.config.Namespaces) > 0 {
		options.DefaultNamespaces = map[string]cache.Config{}
	}
	for _, namespace := range c.config.Namespaces {
		options.DefaultNamespaces[namespace] = cache.Config{}
	}
	run := func(o cache.Options) (cache.Cache, func(), error) { return runInformers(ctx, c.config, o) }
	c.wake, c.named = c.owners.waking(wake), newNamedWatches(run, wake)
	c.informers, _, err = run(options)
	return err
}

// Prepare implements [reader.Cache].
func (c *Cache) Prepare(ctx context.Context, needs []plan.Need) {
	for _, n := range needs {
		if n.From == plan.Cached && !watchedByName(n.Ref) {
			_, _ = c.startKind(ctx, n.Ref) // the read that follows reports the error
		}
	}
}

// watchedByName reports whether ref names one object in a namespace. Such an object lacks the cluster
// label, because the planner lists those that have it.
func watchedByName(ref plan.Ref) bool { return ref.Name != "" && ref.Namespace != "" }

// Get implements [reader.Reader]. The only objects without a namespace that it finds are Nodes.
func (c *Cache) Get(ctx context.Context, ref plan.Ref, owner types.NamespacedName) (plan.Object, error) {
	if watchedByName(ref) {
		return c.getByName(ctx, ref, owner)
	}
	if _, err := c.syncedKind(ctx, ref); err != nil {
		return nil, err
	}
	if node, exists := c.index.node(ref.Name); exists {
		return node, nil
	}
	return nil, nil
}

func (c *Cache) getByName(ctx context.Context, ref plan.Ref, owner types.NamespacedName) (plan.Object, error) {
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	kind := reader.NewObject(c.config.Scheme, ref.GroupVersionKind())
	from, err := c.named.subscribe(ctx, owner, ref, kind)
	if err != nil {
		return nil, err
	}
	object, err := reader.Client{From: from, Scheme: c.config.Scheme}.Get(ctx, ref, owner)
	if apierrors.IsTimeout(err) {
		return nil, errNeverSynced
	}
	return object, err
}

// List implements [reader.Reader].
func (c *Cache) List(ctx context.Context, kind plan.Ref, owner types.NamespacedName) ([]plan.Object, error) {
	w, err := c.syncedKind(ctx, kind)
	if err != nil {
		return nil, reader.IgnoreUnserved(err)
	}
	cluster := types.NamespacedName{Namespace: kind.Namespace, Name: owner.Name}
	c.owners.note(owner, cluster)
	cached := c.index.objectsOf(&w.kind, cluster)
	if slices.ContainsFunc(cached, isStub) {
		return c.fillIn(ctx, &w.kind, kind, owner, cached)
	}
	return cached, nil
}

// Behind implements [reader.Cache].
func (c *Cache) Behind(ref plan.Ref, version string) bool { return c.index.behind(ref, version) }

// KeepOnly implements [reader.Cache].
func (c *Cache) KeepOnly(cluster types.NamespacedName, read map[plan.Ref]plan.Source) {
	c.named.keepOnly(cluster, read)
	if read == nil {
		c.owners.forget(cluster)
	}
}
