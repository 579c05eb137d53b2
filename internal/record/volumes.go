package record

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/types"
)

// Replacement is a change of volumes that is under way.
type Replacement struct {
	// Layouts says, for each PVC from before the change, which volumes its member was given. A PVC does not show
	// that itself: someone may have grown it, and the StatefulSet controller adds PVCs that a running pod lacks.
	Layouts map[types.UID]Layout `json:"layouts,omitempty"`
	// Former are the volumes that have left the spec, for as long as any has a PVC.
	Former []string `json:"former,omitempty"`
	// Member is the last one to have been given new volumes. No other is, until that has filled them.
	Member string `json:"member,omitempty"`
}

// Layout lists a member's volumes with their bytes, as in "data=1024,wal=512".
type Layout string

// LayoutOf returns the layout with these sizes, by the volume's name.
func LayoutOf(sizes map[string]int64) Layout {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(sizes)) {
		parts = append(parts, name+"="+strconv.FormatInt(sizes[name], 10))
	}
	return Layout(strings.Join(parts, ","))
}

// Names returns those of the volumes, in order.
func (l Layout) Names() (names []string) {
	for part := range strings.SplitSeq(string(l), ",") {
		if name, _, found := strings.Cut(part, "="); found {
			names = append(names, name)
		}
	}
	return names
}

// Move is a request to take a member off a node.
type Move struct {
	Request string `json:"request,omitempty"`
	Member  string `json:"member,omitempty"`
	Node    string `json:"node,omitempty"`
	// Begun says that the member's rebuild has been recorded.
	Begun bool `json:"begun,omitempty"`
}
