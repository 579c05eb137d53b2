package reader

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// Client reads through a controller-runtime client. It can stand in for a [Cache], but knows nothing
// of the watches that the client may have.
type Client struct {
	From   client.Reader
	Scheme *runtime.Scheme
	Domain topology.Domain
}

// Get implements [Reader].
func (c Client) Get(ctx context.Context, ref plan.Ref, _ types.NamespacedName) (plan.Object, error) {
	object := NewObject(c.Scheme, ref.GroupVersionKind())
	err := c.From.Get(ctx, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, object, client.UnsafeDisableDeepCopy)
	if err != nil {
		return nil, IgnoreUnserved(client.IgnoreNotFound(err))
	}
	EnsureKind(object, ref.GroupVersionKind())
	return object, nil
}

// List implements [Reader].
func (c Client) List(ctx context.Context, kind plan.Ref, owner types.NamespacedName) ([]plan.Object, error) {
	gvk := kind.GroupVersionKind()
	list := newList(c.Scheme, gvk)
	labels := client.MatchingLabels{c.Domain.Key(topology.ClusterLabel): owner.Name}
	err := c.From.List(ctx, list, client.InNamespace(kind.Namespace), labels, client.UnsafeDisableDeepCopy)
	if err != nil {
		return nil, IgnoreUnserved(err)
	}
	var items []plan.Object
	err = meta.EachListItem(list, func(item runtime.Object) error {
		object := item.(plan.Object)
		EnsureKind(object, gvk)
		items = append(items, object)
		return nil
	})
	return items, err
}

// Prepare has no watch to start.
func (Client) Prepare(context.Context, []plan.Need) {}

// Behind cannot tell, and so says no.
func (Client) Behind(plan.Ref, string) bool { return false }

// KeepOnly has no watch to stop.
func (Client) KeepOnly(types.NamespacedName, map[plan.Ref]plan.Source) {}

// IgnoreUnserved returns nil if the error says that the API server has no such kind.
func IgnoreUnserved(err error) error {
	if meta.IsNoMatchError(err) {
		return nil
	}
	return err
}
