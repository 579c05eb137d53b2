package snapshot

import (
	"maps"
	"strconv"

	"github.com/ballast-k8s/ballast/topology"
)

// Binding says which objects are a component's: their names, and the labels that select them. The
// rules take every such name from here, and none from the cluster's or the component's own name.
type Binding struct {
	// StatefulSet and PDB are the names of those objects.
	StatefulSet, PDB string

	selector map[string]string
}

func bindingOf(names topology.Names) Binding {
	return Binding{StatefulSet: names.Workload(), PDB: names.PodDisruptionBudget(), selector: names.Labels()}
}

// Member returns the name of a member, which is also its pod's.
func (b Binding) Member(ordinal int32) string {
	return b.StatefulSet + "-" + strconv.Itoa(int(ordinal))
}

// PVC returns the name of a member's PVC for a volume.
func (b Binding) PVC(volume string, ordinal int32) string { return volume + "-" + b.Member(ordinal) }

// IsMember reports whether a name is one that the StatefulSet would give a pod.
func (b Binding) IsMember(name string) bool {
	prefix, _, ok := topology.Ordinal(name)
	return ok && prefix == b.StatefulSet
}

// Selector returns the labels that all of the component's objects carry.
func (b Binding) Selector() map[string]string { return maps.Clone(b.selector) }

// Selects reports whether an object has the component's labels.
func (b Binding) Selects(o Object) bool {
	for key, value := range b.selector {
		if o.Label(key) != value {
			return false
		}
	}
	return true
}
