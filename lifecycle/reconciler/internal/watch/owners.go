package watch

import (
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"
)

// owners remembers the owners that are not in their objects' namespace. A label holds only the owner's name, so such
// an owner is found because it has listed those objects. Each does that before any change could concern it.
type owners struct {
	mu sync.RWMutex
	// elsewhere holds, by an owner's name, each such owner and the namespace that it has listed.
	elsewhere map[string][]listing
}

type listing struct{ owner, objects string }

func (o *owners) note(owner, cluster types.NamespacedName) {
	if owner == cluster {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.elsewhere == nil {
		o.elsewhere = map[string][]listing{}
	}
	if l := (listing{owner.Namespace, cluster.Namespace}); !slices.Contains(o.elsewhere[owner.Name], l) {
		o.elsewhere[owner.Name] = append(o.elsewhere[owner.Name], l)
	}
}

func (o *owners) forget(owner types.NamespacedName) {
	o.mu.Lock()
	defer o.mu.Unlock()
	left := slices.DeleteFunc(o.elsewhere[owner.Name], func(l listing) bool { return l.owner == owner.Namespace })
	delete(o.elsewhere, owner.Name)
	if len(left) > 0 {
		o.elsewhere[owner.Name] = left
	}
}

// waking returns a function that wakes the owners of the objects in a namespace that have a cluster's label.
func (o *owners) waking(wake func(owner types.NamespacedName)) func(cluster types.NamespacedName) {
	return func(cluster types.NamespacedName) {
		o.mu.RLock()
		defer o.mu.RUnlock()
		onlyClusterScoped := false
		for _, l := range o.elsewhere[cluster.Name] {
			if l.objects == cluster.Namespace {
				wake(types.NamespacedName{Namespace: l.owner, Name: cluster.Name})
				onlyClusterScoped = l.owner == ""
			}
		}
		if !onlyClusterScoped { // a client would find a cluster-scoped owner under any namespace, and it would be reconciled twice at once
			wake(cluster)
		}
	}
}
