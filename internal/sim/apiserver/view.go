package apiserver

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// View is a set of objects, each kind sorted by namespace and name.
//
// Neither the objects nor the lists are ever modified, only replaced. That lets the server, its
// log and every cache share them without copying, and lets a controller write while it iterates.
type View struct {
	tables map[*Kind][]client.Object
}

// Get returns the stored object, which must not be modified, or nil.
func (v *View) Get(k *Kind, namespace, name string) client.Object {
	if i, found := v.find(k, namespace, name); found {
		return v.tables[k][i]
	}
	return nil
}

// List returns the stored objects of a kind. Neither the list nor its objects may be modified.
func (v *View) List(k *Kind) []client.Object { return v.tables[k] }

func (v *View) find(k *Kind, namespace, name string) (int, bool) {
	if !k.Namespaced {
		namespace = ""
	}
	key := client.ObjectKey{Namespace: namespace, Name: name}
	return slices.BinarySearchFunc(v.tables[k], key, func(o client.Object, key client.ObjectKey) int {
		return cmp.Or(strings.Compare(o.GetNamespace(), key.Namespace), strings.Compare(o.GetName(), key.Name))
	})
}

func (v *View) apply(e Event) {
	if v.tables == nil {
		v.tables = map[*Kind][]client.Object{}
	}
	i, found := v.find(e.Kind, e.Object().GetNamespace(), e.Object().GetName())
	table := v.tables[e.Kind]
	rest := table[i:]
	if found {
		rest = rest[1:]
	}
	if e.New == nil {
		v.tables[e.Kind] = slices.Concat(table[:i], rest)
	} else {
		v.tables[e.Kind] = slices.Concat(table[:i], []client.Object{e.New}, rest)
	}
}

// Lookup is [Server.Get] for a known type. It returns nil for an object that does not exist.
func Lookup[T client.Object](s *Server, k *Kind, namespace, name string) T {
	obj, _ := s.Get(k, namespace, name).(T)
	return obj
}

// All yields the objects of a kind as they are when it is called.
func All[T client.Object](s *Server, k *Kind) iter.Seq[T] {
	table := s.List(k)
	return func(yield func(T) bool) {
		for _, o := range table {
			if obj, ok := o.(T); ok && !yield(obj) {
				return
			}
		}
	}
}

func selectableFields(obj client.Object) fields.Set {
	set := fields.Set{"metadata.name": obj.GetName(), "metadata.namespace": obj.GetNamespace()}
	if pod, ok := obj.(*corev1.Pod); ok {
		set["spec.nodeName"], set["status.phase"] = pod.Spec.NodeName, string(pod.Status.Phase)
	}
	if event, ok := obj.(*corev1.Event); ok {
		set["involvedObject.name"] = event.InvolvedObject.Name
	}
	return set
}
