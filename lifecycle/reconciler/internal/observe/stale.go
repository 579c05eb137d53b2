package observe

import (
	"github.com/ballast-k8s/ballast/lifecycle/reconciler/internal/reader"
	"github.com/ballast-k8s/ballast/plan"
)

// Versions are the resource versions of objects that a live listing has shown to be newer than the cache's.
//
// Until the cache shows them, their kinds are listed live. Otherwise plans from the cache and plans from
// live reads could take turns, each undoing the writes of the other.
type Versions map[plan.Ref]string

// NoOlderThan has the observer show nothing older than the last one has seen.
func (o *Observer) NoOlderThan(last Versions) { o.floor = last }

// Newer returns what the next observer's [Observer.NoOlderThan] takes.
func (o *Observer) Newer() Versions { return o.newer }

// noteNewer is called with each object of a listing, before that replaces an earlier listing.
func (o *Observer) noteNewer(kind plan.Ref, object plan.Object) {
	ref := kind
	ref.Name = object.GetName()
	if old := o.objects[ref]; old != nil && reader.Older(old.GetResourceVersion(), object.GetResourceVersion()) {
		if o.newer == nil {
			o.newer = Versions{}
		}
		o.newer[ref] = object.GetResourceVersion()
	}
}

// wentBack reports whether a listing from the cache is older than one that the last observer has seen.
func (o *Observer) wentBack(kind plan.Ref) bool {
	for ref, version := range o.floor {
		if object := o.objects[ref]; object != nil && ref.GroupVersionKind() == kind.GroupVersionKind() && reader.Older(object.GetResourceVersion(), version) {
			return true
		}
	}
	return false
}
