package snapshot

import (
	"slices"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/internal/render"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// Cluster is one owner, its components and its record.
type Cluster struct {
	*scope
	// states are the components', in the order of scope.parts. A change makes a new slice.
	states  []*state
	answers Answers
}

// scope is what all versions of one snapshot share.
type scope struct {
	in    Input
	byRef map[plan.Ref]Object
	// labelled holds the objects with this cluster's label, sorted, by component.
	labelled map[string][]Object

	specErr error
	// inputs are what the spec's components are rendered from.
	inputs   []render.Input
	outlives map[string][]string

	// configMap holds the record, and stored is what it says.
	configMap Object
	stored    record.Record
	recordErr error
	// kinds are those in use beyond the usual ones.
	kinds []objects.Kind

	// parts are the spec's components in its order, and then those that only the record or the objects know.
	parts    []*part
	position map[string]int
}

func (c Cluster) at(i int) Component { return Component{c, c.parts[i], c.states[i]} }

// Components returns the spec's components in its order, and then those that only the record or the
// objects know.
func (c Cluster) Components() []Component { return lo.Times(len(c.parts), c.at) }

// Component returns the named component.
func (c Cluster) Component(name string) (Component, bool) {
	i, found := c.position[name]
	if !found {
		return Component{}, false
	}
	return c.at(i), true
}

// Wanted returns the spec's components.
func (c Cluster) Wanted() []Component {
	return slices.DeleteFunc(c.Components(), func(component Component) bool { return !component.InSpec() })
}

// Removed returns the components that have left the spec, and are not yet dealt with.
func (c Cluster) Removed() []Component {
	return lo.Filter(c.Components(), func(component Component, _ int) bool {
		return !component.InSpec() && component.recorded && !component.entry.Kept
	})
}

// Now returns the time of the observation.
func (c Cluster) Now() time.Time { return c.in.Now }

// Timestamp returns the time as the record keeps it.
func (c Cluster) Timestamp() time.Time { return c.in.Now.UTC().Truncate(time.Second) }

// SpecErr says why the spec is invalid, or could not be built.
func (c Cluster) SpecErr() error { return c.specErr }

// HasSpec reports whether the embedder could build a spec, valid or not.
func (c Cluster) HasSpec() bool { return c.in.SpecErr == nil }

// WantsStop reports whether the spec says that the cluster is stopped.
func (c Cluster) WantsStop() bool { return c.in.Spec.Stopped }

// AutoRollback reports whether the spec asks for a rollback of a template that fails.
func (c Cluster) AutoRollback() bool { return c.in.Spec.AutoRollback }

// NextMaintenance returns when a maintenance window next opens, or now if one is open.
func (c Cluster) NextMaintenance() time.Time { return c.in.Spec.NextMaintenance(c.in.Now) }

// UntilDeadline returns how much of the progress deadline is left to something that began at since.
func (c Cluster) UntilDeadline(since time.Time) time.Duration {
	return since.Add(c.in.Spec.Deadline()).Sub(c.in.Now)
}

// Overdue reports whether something that began at since has outlasted the progress deadline.
func (c Cluster) Overdue(since time.Time) bool { return c.UntilDeadline(since) <= 0 }

// Ref names an object in the cluster's namespace. With no name, it stands for a listing.
func (c Cluster) Ref(kind objects.Kind, name string) plan.Ref { return kind.Ref(c.Namespace(), name) }

// Object returns what was observed at a reference, whoever it belongs to.
func (c Cluster) Object(ref plan.Ref) Object { return c.byRef[ref] }

// Labelled returns the objects with the cluster's label and a component's, or with "", no component's.
func (c Cluster) Labelled(component string) []Object { return slices.Clone(c.labelled[component]) }

// Manages reports whether Ballast rendered an object for a cluster of this name.
func (c Cluster) Manages(o Object) bool {
	return o.Exists() && objects.Stamped(o.object) && c.belongs(o)
}

// WrittenForAnother reports whether an object names the UID of another owner.
func (c Cluster) WrittenForAnother(o Object) bool {
	return o.WrittenFor() != "" && o.WrittenFor() != c.in.Owner.UID
}

// belongs goes by the cluster's label, or by the owner's UID if someone has taken that off.
func (c Cluster) belongs(o Object) bool {
	cluster := o.Label(c.Key(topology.ClusterLabel))
	return cluster == c.in.Owner.Name || cluster == "" && o.WrittenFor() == c.in.Owner.UID
}

// LacksAddress reports whether a Service is a LoadBalancer that has been given no address.
func (c Cluster) LacksAddress(ref plan.Ref) bool {
	service := find[*corev1.Service](c, ref)
	return service != nil && service.Spec.Type == corev1.ServiceTypeLoadBalancer && len(service.Status.LoadBalancer.Ingress) == 0
}

// NodeUnreachable reports whether a node is known to have stopped reporting.
func (c Cluster) NodeUnreachable(name string) bool {
	node := find[*corev1.Node](c, objects.Node.Ref("", name))
	return node != nil && slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionUnknown
	})
}
