package apiserver

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// WriteOptions qualify a write.
type WriteOptions struct {
	DryRun bool
	// Status addresses the status subresource.
	Status bool
}

// Create stores obj and returns it. The server takes ownership of obj.
func (s *Server) Create(k *Kind, obj client.Object, o WriteOptions) (client.Object, error) {
	if obj.GetResourceVersion() != "" {
		return nil, apierrors.NewBadRequest("resourceVersion should not be set on objects to be created")
	}
	serial := len(s.log) + 1
	if obj.GetName() == "" && obj.GetGenerateName() != "" {
		obj.SetName(obj.GetGenerateName() + rand.SafeEncodeString(fmt.Sprintf("%05d", serial)))
	}
	if !k.Namespaced {
		obj.SetNamespace("")
	} else if err := s.admitToNamespace(k, obj); err != nil {
		return nil, err
	}
	obj.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
	obj.SetUID(types.UID(fmt.Sprintf("%08x-0000-4000-8000-%012d", uint32(serial)*2654435761, serial)))
	obj.SetCreationTimestamp(metav1.NewTime(s.Now))
	obj.SetDeletionTimestamp(nil)
	obj.SetDeletionGracePeriodSeconds(nil)
	obj.SetGeneration(0)
	if k.hasGeneration {
		obj.SetGeneration(1)
	}
	if k.status >= 0 && k != Nodes { // a kubelet registers its node with a status
		structOf(obj).Field(k.status).SetZero()
	}
	if s.Mutate != nil {
		s.Mutate(obj)
	}
	setDefaults(obj)
	if err := s.prepareNew(obj); err != nil {
		return nil, apierrors.NewForbidden(k.resource, obj.GetName(), err)
	}
	if errs := append(validateName(k, obj), validate(obj)...); len(errs) > 0 {
		return nil, k.invalid(obj, errs...)
	}
	if s.Get(k, obj.GetNamespace(), obj.GetName()) != nil {
		return nil, apierrors.NewAlreadyExists(k.resource, obj.GetName())
	}
	if !o.DryRun {
		s.commit(Event{Kind: k, New: obj})
	}
	return obj, nil
}

func (s *Server) admitToNamespace(k *Kind, obj client.Object) error {
	name := obj.GetNamespace()
	switch ns := s.Get(Namespaces, "", name); {
	case name == "":
		return apierrors.NewBadRequest("an empty namespace may not be set during creation")
	case ns == nil:
		return apierrors.NewNotFound(Namespaces.resource, name)
	case ns.GetDeletionTimestamp() != nil:
		err := apierrors.NewForbidden(k.resource, obj.GetName(),
			fmt.Errorf("unable to create new content in namespace %s because it is being terminated", name))
		err.ErrStatus.Details.Causes = []metav1.StatusCause{{
			Type: corev1.NamespaceTerminatingCause, Field: "metadata.namespace",
			Message: "namespace " + name + " is being terminated",
		}}
		return err
	}
	return nil
}

// Update replaces an object with obj, and takes ownership of obj. An update that changes nothing
// keeps the resourceVersion and produces no event.
func (s *Server) Update(k *Kind, obj client.Object, o WriteOptions) (client.Object, error) {
	old := s.Get(k, obj.GetNamespace(), obj.GetName())
	if old == nil {
		return nil, apierrors.NewNotFound(k.resource, obj.GetName())
	}
	if uid := obj.GetUID(); uid != "" {
		if err := k.check(old, &metav1.Preconditions{UID: &uid}); err != nil {
			return nil, err
		}
	}
	return s.update(k, old, obj, o)
}

var errModified = errors.New("the object has been modified; please apply your changes to the latest version and try again")

func (s *Server) update(k *Kind, old, next client.Object, o WriteOptions) (client.Object, error) {
	metadata := field.NewPath("metadata")
	switch rv := next.GetResourceVersion(); {
	case o.Status && k.status < 0:
		return nil, apierrors.NewNotFound(k.resource, old.GetName())
	case rv == "" && (k.custom || k == Budgets):
		return nil, k.invalid(old, field.Invalid(metadata.Child("resourceVersion"), 0, "must be specified for an update"))
	case rv != "" && rv != old.GetResourceVersion():
		return nil, apierrors.NewConflict(k.resource, old.GetName(), errModified)
	case next.GetUID() != "" && next.GetUID() != old.GetUID():
		// Only a patch gets here, and a real server answers it with 422, not 409.
		return nil, k.invalid(old, field.Invalid(metadata.Child("uid"), next.GetUID(), "field is immutable"))
	}

	if o.Status {
		if sameField(old, next, k.status) {
			return old, nil
		}
		status := next
		next = k.shallow(old)
		k.copyStatus(next, status)
	} else {
		if s.Mutate != nil {
			s.Mutate(next)
		}
		inherit(k, old, next)
		setDefaults(next)
		sameContent := k.sameContent(old, next)
		if sameContent && equality.Semantic.DeepEqual(metadataOf(old), metadataOf(next)) {
			return old, nil
		}
		errs := append(validate(next), validateFinalizers(old, next)...)
		if !sameContent {
			errs = append(errs, validateChange(old, next)...)
		}
		if len(errs) > 0 {
			return nil, k.invalid(old, errs...)
		}
		if err := s.admitResize(old, next); err != nil {
			return nil, apierrors.NewForbidden(k.resource, old.GetName(), err)
		}
		if k.hasGeneration && !sameContent {
			next.SetGeneration(old.GetGeneration() + 1)
		}
	}
	if !o.DryRun {
		s.store(k, old, next)
	}
	return next, nil
}

// inherit gives next the fields that no update can change.
func inherit(k *Kind, old, next client.Object) {
	next.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
	next.SetNamespace(old.GetNamespace())
	next.SetUID(old.GetUID())
	next.SetResourceVersion(old.GetResourceVersion())
	next.SetGeneration(old.GetGeneration())
	next.SetCreationTimestamp(old.GetCreationTimestamp())
	next.SetDeletionTimestamp(old.GetDeletionTimestamp())
	next.SetDeletionGracePeriodSeconds(old.GetDeletionGracePeriodSeconds())
	if next.GetManagedFields() == nil {
		next.SetManagedFields(old.GetManagedFields())
	}
	k.copyStatus(next, old)
	switch next := next.(type) {
	case *corev1.Service:
		if old, ok := old.(*corev1.Service); ok && next.Spec.ClusterIP == "" {
			next.Spec.ClusterIP = old.Spec.ClusterIP
		}
	case *corev1.Namespace:
		if old, ok := old.(*corev1.Namespace); ok {
			next.Spec.Finalizers = old.Spec.Finalizers
		}
	}
}

// Delete removes an object, or marks it for removal if it has finalizers or a grace period.
func (s *Server) Delete(k *Kind, namespace, name string, o metav1.DeleteOptions) error {
	old := s.Get(k, namespace, name)
	if old == nil {
		return apierrors.NewNotFound(k.resource, name)
	}
	if err := k.check(old, o.Preconditions); err != nil || len(o.DryRun) > 0 {
		return err
	}
	if k == Jobs && o.PropagationPolicy == nil && old.GetDeletionTimestamp() == nil { // the default of batch/v1
		o.PropagationPolicy = new(metav1.DeletePropagationOrphan)
	}
	next := k.shallow(old)
	next.SetFinalizers(cascadeFinalizers(old.GetFinalizers(), o.PropagationPolicy))
	grace := gracePeriod(old, o.GracePeriodSeconds)
	if was := old.GetDeletionGracePeriodSeconds(); was == nil || grace < *was {
		next.SetDeletionTimestamp(&metav1.Time{Time: s.Now.Add(seconds(grace))})
		next.SetDeletionGracePeriodSeconds(&grace)
		if was == nil && k.hasGeneration {
			next.SetGeneration(old.GetGeneration() + 1)
		}
	} else if slices.Equal(old.GetFinalizers(), next.GetFinalizers()) {
		return nil
	}
	if ns, ok := next.(*corev1.Namespace); ok {
		ns.Status.Phase = corev1.NamespaceTerminating
	}
	s.store(k, old, next)
	return nil
}

// cascadeFinalizers returns the finalizers that tell the garbage collector the policy.
func cascadeFinalizers(have []string, policy *metav1.DeletionPropagation) []string {
	if policy == nil {
		return have
	}
	want := map[metav1.DeletionPropagation]string{
		metav1.DeletePropagationOrphan:     metav1.FinalizerOrphanDependents,
		metav1.DeletePropagationForeground: metav1.FinalizerDeleteDependents,
	}[*policy]
	out := slices.DeleteFunc(slices.Clone(have), func(f string) bool {
		return f != want && (f == metav1.FinalizerOrphanDependents || f == metav1.FinalizerDeleteDependents)
	})
	if want != "" && !slices.Contains(out, want) {
		out = append(out, want)
	}
	return out
}

func gracePeriod(obj client.Object, asked *int64) int64 {
	pod, ok := obj.(*corev1.Pod)
	switch {
	case !ok || pod.Spec.NodeName == "" || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed:
		return 0
	case asked != nil:
		return *asked
	default:
		return *pod.Spec.TerminationGracePeriodSeconds
	}
}

// released reports whether nothing blocks the removal of a deleted object any longer.
func released(obj client.Object) bool {
	if ns, ok := obj.(*corev1.Namespace); ok && len(ns.Spec.Finalizers) > 0 {
		return false
	}
	grace := obj.GetDeletionGracePeriodSeconds()
	return grace != nil && *grace == 0 && len(obj.GetFinalizers()) == 0
}

func (k *Kind) check(obj client.Object, p *metav1.Preconditions) error {
	failed := func(what, want, have string) error {
		return apierrors.NewConflict(k.resource, obj.GetName(),
			errors.New("Precondition failed: "+what+" in precondition: "+want+", "+what+" in object meta: "+have))
	}
	switch {
	case p == nil:
		return nil
	case p.UID != nil && *p.UID != obj.GetUID():
		return failed("UID", string(*p.UID), string(obj.GetUID()))
	case p.ResourceVersion != nil && *p.ResourceVersion != obj.GetResourceVersion():
		return failed("ResourceVersion", *p.ResourceVersion, obj.GetResourceVersion())
	}
	return nil
}

func (k *Kind) invalid(obj client.Object, errs ...*field.Error) error {
	return apierrors.NewInvalid(k.GVK.GroupKind(), obj.GetName(), errs)
}

// metadataOf returns the ObjectMeta that a typed object embeds.
func metadataOf(obj client.Object) *metav1.ObjectMeta {
	if accessor, ok := obj.(metav1.ObjectMetaAccessor); ok {
		if m, ok := accessor.GetObjectMeta().(*metav1.ObjectMeta); ok {
			return m
		}
	}
	panic(reflect.TypeOf(obj).String() + " does not embed metav1.ObjectMeta")
}

// Address returns an IPv4 address under a two-byte prefix that no earlier change has been given.
func (s *Server) Address(prefix string) string {
	n := len(s.log)
	return prefix + "." + strconv.Itoa(n/250%250) + "." + strconv.Itoa(n%250+1)
}
