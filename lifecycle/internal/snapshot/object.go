package snapshot

import (
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// Object is a Kubernetes object that can only be read. The zero value is one that does not exist,
// and has empty metadata.
type Object struct{ object plan.Object }

// ObjectOf wraps an object, which may be nil.
func ObjectOf(o plan.Object) Object { return Object{o} }

// Viewer is an [Object], or one of the typed views that embed it.
type Viewer interface{ AsObject() Object }

// AsObject returns the object without its typed view.
func (o Object) AsObject() Object { return o }

// Objects returns the objects without their typed views.
func Objects[T Viewer](list []T) []Object {
	out := make([]Object, len(list))
	for i, o := range list {
		out[i] = o.AsObject()
	}
	return out
}

// Sorted returns the objects in the order of their references.
func Sorted(list []Object) []Object {
	return slices.SortedFunc(slices.Values(list), func(a, b Object) int { return objects.Compare(a.Ref(), b.Ref()) })
}

func (o Object) meta() metav1.Object {
	if o.object == nil {
		return &metav1.ObjectMeta{}
	}
	return o.object
}

// Exists reports whether there is an object.
func (o Object) Exists() bool { return o.object != nil }

// Copy returns a deep copy of an object that exists.
func (o Object) Copy() plan.Object { return objects.Copy(o.object) }

// Ref names an object that exists.
func (o Object) Ref() plan.Ref { return objects.RefOf(o.object) }

// Kind returns the kind of an object that exists.
func (o Object) Kind() objects.Kind { return objects.KindOf(o.object) }

// Name returns metadata.name.
func (o Object) Name() string { return o.meta().GetName() }

// Ordinal returns the number at the end of the name of a StatefulSet's pod or PVC.
func (o Object) Ordinal() int32 { return Ordinal(o.Name()) }

// UID returns metadata.uid.
func (o Object) UID() types.UID { return o.meta().GetUID() }

// ResourceVersion returns metadata.resourceVersion.
func (o Object) ResourceVersion() string { return o.meta().GetResourceVersion() }

// Generation returns metadata.generation.
func (o Object) Generation() int64 { return o.meta().GetGeneration() }

// Label returns a label's value.
func (o Object) Label(key string) string { return o.meta().GetLabels()[key] }

// Annotation returns an annotation's value.
func (o Object) Annotation(key string) string { return o.meta().GetAnnotations()[key] }

// LookupAnnotation tells an empty annotation from a missing one.
func (o Object) LookupAnnotation(key string) (value string, found bool) {
	value, found = o.meta().GetAnnotations()[key]
	return value, found
}

// AnnotationKeys returns the keys of the annotations, in order.
func (o Object) AnnotationKeys() []string { return slices.Sorted(maps.Keys(o.meta().GetAnnotations())) }

// Created returns metadata.creationTimestamp.
func (o Object) Created() time.Time { return o.meta().GetCreationTimestamp().Time }

// Terminating reports whether the object is being deleted.
func (o Object) Terminating() bool { return o.meta().GetDeletionTimestamp() != nil }

// Deleted returns metadata.deletionTimestamp of a terminating object.
func (o Object) Deleted() time.Time { return o.meta().GetDeletionTimestamp().Time }

// Finalizers returns metadata.finalizers.
func (o Object) Finalizers() []string { return slices.Clone(o.meta().GetFinalizers()) }

// OwnerReferences returns metadata.ownerReferences.
func (o Object) OwnerReferences() []metav1.OwnerReference {
	return (&metav1.ObjectMeta{OwnerReferences: o.meta().GetOwnerReferences()}).DeepCopy().OwnerReferences
}

// WrittenFor returns the UID of the owner that Ballast wrote the object for.
func (o Object) WrittenFor() types.UID { return types.UID(o.Annotation(objects.OwnerUID)) }

// Metadata returns a copy of the labels, the annotations and the ownerReferences.
func (o Object) Metadata() *metav1.ObjectMeta {
	return &metav1.ObjectMeta{Labels: maps.Clone(o.meta().GetLabels()), Annotations: maps.Clone(o.meta().GetAnnotations()), OwnerReferences: o.OwnerReferences()}
}

// HasCommon reports that the object is known to carry this common metadata, and no other.
func (o Object) HasCommon(common topology.Metadata) bool { return objects.HasCommon(o.meta(), common) }

// ChangeTo says why the object must be written to match a rendered one, if it must.
func (o Object) ChangeTo(want Object) objects.Change { return objects.ChangeFor(want.object, o.object) }

// Ordinal returns the number at the end of a member's name, or of its PVC's.
func Ordinal(name string) int32 {
	_, ordinal, _ := topology.Ordinal(name)
	return ordinal
}
