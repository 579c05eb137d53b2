package apiserver

import (
	"fmt"
	"reflect"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func trimList(kind string) string { return strings.TrimSuffix(kind, "List") }

func isTyped(obj runtime.Object) bool {
	switch obj.(type) {
	case runtime.Unstructured, *metav1.PartialObjectMetadata, *metav1.PartialObjectMetadataList:
		return false
	}
	return true
}

// receive returns a typed copy of a request's body, for the server to keep.
func (k *Kind) receive(body client.Object) (client.Object, error) {
	switch body := body.(type) {
	case *unstructured.Unstructured:
		return k.fromMap(body.Object)
	case *metav1.PartialObjectMetadata:
		return nil, apierrors.NewBadRequest("cannot create or update using only metadata")
	}
	return Copy(body), nil
}

func (k *Kind) fromMap(content map[string]any) (client.Object, error) {
	obj := k.New()
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(content, obj); err != nil {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("the body is no %s: %v", k.GVK.Kind, err))
	}
	return obj, nil
}

// delivery is how a typed object reaches the caller.
type delivery struct {
	// withKind fills in the object's kind, which real clients leave empty unless it comes from a
	// cache.
	withKind bool
	// shared skips the deep copy, for a cached read that disabled it.
	shared bool
}

// send copies a stored object into the caller's.
func (k *Kind) send(stored, out client.Object, d delivery) error {
	switch out := out.(type) {
	case *unstructured.Unstructured:
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(stored)
		if err != nil {
			return fmt.Errorf("converting %s %s: %w", k.GVK.Kind, stored.GetName(), err)
		}
		out.Object, d.withKind = content, true
	case *metav1.PartialObjectMetadata:
		metadataOf(stored).DeepCopyInto(&out.ObjectMeta)
		d.withKind = true
	default:
		if !d.shared {
			stored = Copy(stored)
		}
		structOf(out).Set(structOf(stored))
	}
	if d.withKind {
		out.GetObjectKind().SetGroupVersionKind(k.GVK)
	}
	return nil
}

func (k *Kind) sendList(stored []client.Object, out client.ObjectList, d delivery) error {
	items := structOf(out).FieldByName("Items")
	items.Set(reflect.MakeSlice(items.Type(), len(stored), len(stored)))
	for i, obj := range stored {
		item := items.Index(i)
		if item.Kind() == reflect.Pointer {
			item.Set(reflect.New(item.Type().Elem()))
		} else {
			item = item.Addr()
		}
		if err := k.send(obj, asObject(item), d); err != nil {
			return err
		}
	}
	return nil
}
