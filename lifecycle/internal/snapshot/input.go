package snapshot

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/lifecycle/internal/blueprint"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// Input is all that a snapshot is taken from. The fields of lifecycle's Planner, Desired and
// Observed explain those here. It is never modified.
type Input struct {
	Builder     blueprint.Builder
	DrainTaints []string
	BackupKinds []schema.GroupVersionKind
	// OwnerReferences is Planner.OwnerReferences.
	OwnerReferences bool

	Spec topology.Spec
	// Extra are the embedder's own objects, by component.
	Extra map[string][]plan.Object
	// Namespace is that of the children, or empty for the owner's.
	Namespace string
	Fields    blueprint.Fields
	// SpecErr says that the spec could not be built.
	SpecErr error

	Now       time.Time
	Owner     metav1.PartialObjectMetadata
	Objects   []plan.Object
	Read      map[plan.Ref]plan.Source
	Forbidden map[plan.Ref]bool
	Reports   map[string]ha.Report
	Events    map[plan.Ref][]corev1.Event
	Last      *plan.Plan
	Gate      ha.Fact
}

// UsualKinds are listed for every cluster. A live listing goes in this order, with pods before the
// state that they write.
func UsualKinds() []objects.Kind {
	return []objects.Kind{
		objects.StatefulSet, objects.Claim, objects.Pod, objects.Secret, objects.Budget, objects.Service, objects.ConfigMap,
	}
}

// Met reports whether an observation has been made.
func (c Cluster) Met(n plan.Need) bool {
	switch n.From {
	case plan.Probe:
		_, found := c.in.Reports[n.Ref.Name]
		return found
	case plan.Events:
		_, found := c.in.Events[n.Ref]
		return found
	case plan.Turn, plan.HeldTurn:
		return c.in.Gate != ha.Unknown
	default:
		return c.in.Read[n.Ref] == plan.Live || c.in.Read[n.Ref] == n.From || n.Optional && c.in.Forbidden[n.Ref]
	}
}

// Unmet returns the observations that have yet to be made, in order, and each one once.
func (c Cluster) Unmet(needs []plan.Need) []plan.Need {
	var unmet []plan.Need
	for _, n := range needs {
		if !c.Met(n) && !slices.Contains(unmet, n) {
			unmet = append(unmet, n)
		}
	}
	return unmet
}

// Forbidden reports whether the operator lacks the right to read an object.
func (c Cluster) Forbidden(ref plan.Ref) bool { return c.in.Forbidden[ref] }

// Gate returns whether the fleet's gate has a rollout slot for the cluster.
func (c Cluster) Gate() ha.Fact { return c.in.Gate }

// Probed reports whether any member of the cluster has been probed.
func (c Cluster) Probed() bool { return len(c.in.Reports) > 0 }

// ProbeError returns why a member's probe got no answer, or "".
func (c Cluster) ProbeError(member string) string { return c.in.Reports[member].Err }

// Events returns those that were read about an object.
func (c Cluster) Events(about plan.Ref) []corev1.Event {
	return (&corev1.EventList{Items: c.in.Events[about]}).DeepCopy().Items
}

// LastWaits returns those of the cluster's previous plan, if that is remembered.
func (c Cluster) LastWaits() (waits []plan.Wait, remembered bool) {
	if c.in.Last == nil {
		return nil, false
	}
	return slices.Clone(c.in.Last.Waits), true
}
