package reconciler

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// cachedReader reads a cluster's objects. They may be shared with a cache: never modify one.
type cachedReader interface {
	// prepare begins, all at once, whatever the needs would each have to wait for.
	prepare(ctx context.Context, needs []plan.Need)
	// get returns nil for an object that does not exist.
	get(ctx context.Context, ref plan.Ref, cluster string) (plan.Object, error)
	list(ctx context.Context, kind plan.Ref, cluster string) ([]plan.Object, error)
	// behind reports that a change, which has that resource version, has certainly not arrived.
	behind(ref plan.Ref, version string) bool
	// keepOnly lets go of the single objects that a cluster no longer reads.
	keepOnly(cluster types.NamespacedName, read map[plan.Ref]plan.Source)
}

// byLabel reads through any client.
type byLabel struct {
	reader client.Reader
	scheme *runtime.Scheme
}

func (byLabel) prepare(context.Context, []plan.Need) {}

func (byLabel) behind(plan.Ref, string) bool { return false }

func (byLabel) keepOnly(types.NamespacedName, map[plan.Ref]plan.Source) {}

func (r byLabel) get(ctx context.Context, ref plan.Ref, _ string) (plan.Object, error) {
	object := newObject(r.scheme, ref.GroupVersionKind())
	if err := r.reader.Get(ctx, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, object, client.UnsafeDisableDeepCopy); err != nil {
		return nil, ignoreUnserved(client.IgnoreNotFound(err))
	}
	return withKind(object, ref), nil
}

func (r byLabel) list(ctx context.Context, kind plan.Ref, cluster string) (items []plan.Object, _ error) {
	list := newList(r.scheme, kind.GroupVersionKind())
	if err := r.reader.List(ctx, list, client.InNamespace(kind.Namespace), client.MatchingLabels{topology.ClusterLabel: cluster}, client.UnsafeDisableDeepCopy); err != nil {
		return nil, ignoreUnserved(err)
	}
	err := meta.EachListItem(list, func(item runtime.Object) error {
		items = append(items, withKind(item.(plan.Object), kind))
		return nil
	})
	return items, err
}

// ignoreUnserved takes a kind that the server does not have for one without objects.
func ignoreUnserved(err error) error {
	if meta.IsNoMatchError(err) {
		return nil
	}
	return err
}

// withKind tells the planner, which has no scheme, what a typed client leaves out.
func withKind(object plan.Object, ref plan.Ref) plan.Object {
	if objects.KindOf(object) == "" {
		object.GetObjectKind().SetGroupVersionKind(ref.GroupVersionKind())
	}
	return object
}

// newObject is typed if the scheme knows the kind.
func newObject(scheme *runtime.Scheme, gvk schema.GroupVersionKind) client.Object {
	if typed, err := scheme.New(gvk); err == nil {
		if object, ok := typed.(client.Object); ok {
			object.GetObjectKind().SetGroupVersionKind(gvk)
			return object
		}
	}
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(gvk)
	return object
}

func newList(scheme *runtime.Scheme, gvk schema.GroupVersionKind) client.ObjectList {
	gvk.Kind += "List"
	if typed, err := scheme.New(gvk); err == nil {
		if list, ok := typed.(client.ObjectList); ok {
			list.GetObjectKind().SetGroupVersionKind(gvk)
			return list
		}
	}
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(gvk)
	return list
}
