package reader

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/plan"
)

// EnsureKind sets an object's kind if the planner could not tell it. A typed client leaves the kind
// empty, and the planner recognizes only the built-in types.
func EnsureKind(object plan.Object, gvk schema.GroupVersionKind) {
	if objects.KindOf(object) == "" {
		object.GetObjectKind().SetGroupVersionKind(gvk)
	}
}

// NewObject returns an empty object of a kind. It is typed if the scheme knows the kind, and
// unstructured if not.
func NewObject(scheme *runtime.Scheme, gvk schema.GroupVersionKind) client.Object {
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
