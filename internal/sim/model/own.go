package model

import (
	"reflect"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/sim/apiserver"
	"github.com/ballast-k8s/ballast/plan"
)

// Format translates between the model and an engine that keeps its own Interpret and Amend. Either function
// may be nil.
type Format struct {
	// Publish writes what the members know onto one of their pods, or one of their state objects.
	Publish func(ha.Group, client.Object)
	// Obey reads what the engine's Amend has asked of the members.
	Obey func([]plan.Object) Orders
}

// Orders are the parts of the state that an operator may write.
type Orders struct{ DataID, Chosen, Synchronous string }

// stateObjects returns those of the preset's state objects that exist.
func (s *System) stateObjects() (objects []plan.Object) {
	for _, ref := range s.store.refs {
		if _, obj := s.find(ref); obj != nil {
			objects = append(objects, obj)
		}
	}
	return objects
}

// obey adds what an engine's own Amend has written to the state. The settings come straight from the spec.
func (s *System) obey(st state) state {
	st.settings = s.wanted
	if s.traits.Own.Obey == nil {
		return st
	}
	orders := s.traits.Own.Obey(s.stateObjects())
	if st.dataID == "" {
		st.dataID = orders.DataID
	}
	st.chosen, st.prepared = orders.Chosen, orders.Synchronous
	return st
}

// translate publishes in the engine's own format what the model has published in its.
func (s *System) translate() {
	if s.traits.Own == nil || s.traits.Own.Publish == nil {
		return
	}
	g, objects := s.describe(published(s.Pods()), s.load()), s.stateObjects()
	for _, m := range s.members {
		if pod := s.podOf(m); pod != nil {
			objects = append(objects, pod)
		}
	}
	for _, obj := range objects {
		changed := apiserver.Copy(obj)
		s.traits.Own.Publish(g, changed)
		if !reflect.DeepEqual(changed, obj) {
			k, _ := s.api.KindOf(obj) // it came from the server
			apiserver.Edit(s.api, k, obj, func(o plan.Object) { reflect.ValueOf(o).Elem().Set(reflect.ValueOf(changed).Elem()) })
		}
	}
}
