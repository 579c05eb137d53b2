// Package apiserver simulates the Kubernetes API server over typed objects in memory, and exposes
// it through controller-runtime's client interfaces.
//
// The [Server] appends every change to a log. A [Cache] is a position in that log for each kind, so
// a test can make an informer lag, or start one from the past, at an exact point. The package
// starts no goroutine and reads no clock, so the same requests always produce the same log.
package apiserver

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
)

// Server holds the objects and the log of their changes. Its methods do not lock. The caller must
// hold the mutex, as a [Client] does for each request.
type Server struct {
	sync.Mutex
	View

	// Now is the simulated time, in whole seconds like every timestamp of the API.
	Now time.Time
	// Mutate, if set, is a mutating webhook for every object that is created or updated.
	Mutate func(client.Object)

	scheme *runtime.Scheme
	kinds  []*Kind
	byType map[reflect.Type]*Kind
	log    []Event
}

// Event is one change. Old is nil for a creation, and New for a removal.
type Event struct {
	Kind     *Kind
	Old, New client.Object
}

// Object returns the last state of the object.
func (e Event) Object() client.Object {
	if e.New != nil {
		return e.New
	}
	return e.Old
}

// New returns an empty server for the built-in kinds and those of the scheme.
func New(scheme *runtime.Scheme, now time.Time) *Server {
	return &Server{Now: now, scheme: scheme, kinds: slices.Clone(builtins), byType: map[reflect.Type]*Kind{}}
}

// Log returns every change so far. Change i made resourceVersion i+1.
func (s *Server) Log() []Event { return s.log }

// Kinds returns the kinds that the server has seen.
func (s *Server) Kinds() []*Kind { return s.kinds }

// KindFor returns the kind with that name.
func (s *Server) KindFor(gvk schema.GroupVersionKind) (*Kind, error) {
	for _, k := range s.kinds {
		if k.GVK == gvk {
			return k, nil
		}
	}
	obj, _ := s.scheme.New(gvk)
	_, isObject := obj.(client.Object)
	if _, untyped := obj.(*unstructured.Unstructured); untyped || !isObject {
		return nil, &meta.NoKindMatchError{GroupKind: gvk.GroupKind(), SearchedVersions: []string{gvk.Version}}
	}
	k := newKind(gvk, obj)
	s.kinds = append(s.kinds, k)
	return k, nil
}

// KindOf returns the kind of an object, or of a list's items. It may be typed, unstructured or
// metadata only.
func (s *Server) KindOf(obj runtime.Object) (*Kind, error) {
	if k := s.byType[reflect.TypeOf(obj)]; k != nil {
		return k, nil
	}
	gvk, err := apiutil.GVKForObject(obj, s.scheme)
	if err != nil {
		return nil, fmt.Errorf("finding the kind of %T: %w", obj, err)
	}
	if _, isList := obj.(client.ObjectList); isList {
		gvk.Kind = trimList(gvk.Kind)
	}
	k, err := s.KindFor(gvk)
	if err == nil && isTyped(obj) {
		s.byType[reflect.TypeOf(obj)] = k
	}
	return k, err
}

// Edit replaces the stored obj with a shallow copy that edit has changed, without validation. It is
// the fast path for the simulation's own controllers. edit must replace, not modify, the maps and
// slices that it changes. Removing the last finalizer of a deleted object removes the object.
func Edit[T client.Object](s *Server, k *Kind, obj T, edit func(T)) T {
	next, _ := k.shallow(obj).(T)
	edit(next)
	s.store(k, obj, next)
	return next
}

// store commits an update, or the removal that it unblocks.
func (s *Server) store(k *Kind, old, next client.Object) {
	if released(next) {
		s.commit(Event{Kind: k, Old: old})
	} else {
		s.commit(Event{Kind: k, Old: old, New: next})
	}
}

func (s *Server) commit(e Event) {
	if e.New != nil {
		e.New.SetResourceVersion(strconv.Itoa(len(s.log) + 1))
	}
	s.log = append(s.log, e)
	s.apply(e)
}
