package watch

import (
	"context"
	"slices"

	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/lifecycle/reconciler/internal/reader"
	"github.com/ballast-k8s/ballast/plan"
)

// stub stands in the cache for an object of a cluster that another process manages. No label says which shard an object
// belongs to, so the watches deliver them all. If the cluster moves here, its stubs tell which kinds to read once more.
type stub struct {
	metav1.PartialObjectMetadata
	cluster string
}

func (s *stub) DeepCopyObject() runtime.Object { return new(*s) }

// stubbing returns a transform that reduces the objects of other shards to stubs, and passes the rest on.
func (c *Cache) stubbing(ctx context.Context, next toolscache.TransformFunc) toolscache.TransformFunc {
	return func(object any) (any, error) {
		o, ok := object.(client.Object)
		if !ok || c.config.Manages == nil {
			return next(object)
		}
		cluster := c.index.clusterOf(o)
		if _, reduced := o.(*stub); reduced || cluster.Name == "" || c.config.Manages(ctx, cluster) {
			return next(object)
		}
		s := &stub{cluster: cluster.Name}
		s.Namespace, s.Name, s.UID, s.ResourceVersion = o.GetNamespace(), o.GetName(), o.GetUID(), o.GetResourceVersion()
		return s, nil
	}
}

func isStub(o plan.Object) bool {
	_, is := o.(*stub)
	return is
}

// fillIn lists a cluster's objects of one kind from the API server, and puts them in the place of their stubs.
func (c *Cache) fillIn(ctx context.Context, kind *schema.GroupVersionKind, ref plan.Ref, owner types.NamespacedName, cached []plan.Object) ([]plan.Object, error) {
	live, err := reader.Client{From: c.config.Live, Scheme: c.config.Scheme, Domain: c.config.Domain}.List(ctx, ref, owner)
	if err != nil {
		return nil, err
	}
	for _, o := range live {
		o.SetManagedFields(nil)
	}
	c.index.fillIn(kind, types.NamespacedName{Namespace: ref.Namespace, Name: owner.Name}, cached, lo.KeyBy(live, plan.Object.GetName))
	return live, nil
}

// fillIn replaces only the stubs that were there before the listing. A later one may be of a newer version.
func (x *index) fillIn(kind *schema.GroupVersionKind, cluster types.NamespacedName, before []plan.Object, live map[string]plan.Object) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for i, e := range x.byCluster[cluster] {
		if whole := live[e.object.GetName()]; whole != nil && e.kind == kind && isStub(e.object) && slices.Contains(before, plan.Object(e.object)) {
			x.byCluster[cluster][i].object = whole
		}
	}
}
