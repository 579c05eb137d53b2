package snapshot

import (
	"cmp"
	"slices"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/blueprint"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// Component is one StatefulSet's worth of a cluster, and the cluster around it.
type Component struct {
	Cluster
	*part
	*state
}

// part is what all versions of one component share: what is wanted, and what was observed.
type part struct {
	name    string
	index   int
	names   topology.Names
	binding Binding
	engine  ha.Engine

	// path is nil if the spec lacks the component, and built also if it is invalid.
	spec           topology.Component
	path           *field.Path
	built          *blueprint.Component
	missingSources []plan.Ref
	// presetRevision is the one that built has, and that the engine is told.
	presetRevision int
	// tlsMode is likewise.
	tlsMode      ha.TLSMode
	certificates Certificates

	recorded, foundUnrecorded bool

	set StatefulSet
	// pods are in the order of their ordinals.
	pods        []Pod
	helperPods  []Pod
	pvcs        []PVC
	pvcsByName  map[string]PVC
	jobs        []Job
	backupJobs  []BackupJob
	engineState []Object
}

// state is what differs between versions of one component.
type state struct {
	entry      record.Component
	unrecorded bool
	target     target
	group      Group
	// assumedCurrent are the members that a forecast has restarted or added.
	assumedCurrent []string
}

// Name returns the component's name in the spec.
func (c Component) Name() string { return c.name }

// Binding returns the names and labels of the component's objects.
func (c Component) Binding() Binding { return c.binding }

// InSpec reports whether the spec has the component.
func (c Component) InSpec() bool { return c.path != nil }

// Valid reports whether the component is in the spec, and the whole spec is valid.
func (c Component) Valid() bool { return c.built != nil && c.specErr == nil }

// DesiredSize returns the spec's number of members. A member that keeps the way back from an upgrade stays down, and
// so do any after it.
func (c Component) DesiredSize() int32 {
	if kept := c.entry.WayBack.Member; kept != "" {
		return min(c.spec.Size(), max(Ordinal(kept), 1))
	}
	return c.spec.Size()
}

// BlocksDrains reports whether the spec forbids evicting the component's only member.
func (c Component) BlocksDrains() bool { return c.spec.BlockDrains && c.Size() == 1 }

// Dependencies returns the components that this one depends on, without the external ones.
func (c Component) Dependencies() []Component {
	return lo.FilterMap(c.spec.DependsOn, func(name string, _ int) (Component, bool) {
		d, found := c.Cluster.Component(name)
		return d, found && d.InSpec()
	})
}

// SetRef names the component's StatefulSet.
func (c Component) SetRef() plan.Ref { return c.Ref(objects.StatefulSet, c.binding.StatefulSet) }

// Set returns the component's StatefulSet. It does not exist if another has its name.
func (c Component) Set() StatefulSet { return c.set }

// MainService returns the name of the Service that reaches the primary.
func (c Component) MainService() string { return c.names.MainService() }

// PDBRef names the component's PodDisruptionBudget.
func (c Component) PDBRef() plan.Ref { return c.Ref(objects.Budget, c.binding.PDB) }

// PDB returns a copy of the component's PodDisruptionBudget, or nil.
func (c Component) PDB() *policyv1.PodDisruptionBudget {
	return find[*policyv1.PodDisruptionBudget](c.Cluster, c.PDBRef()).DeepCopy()
}

// PodRef names a member's pod.
func (c Component) PodRef(member string) plan.Ref { return c.Ref(objects.Pod, member) }

// Pod returns a member's pod.
func (c Component) Pod(member string) Pod {
	pod := PodOf(find[*corev1.Pod](c.Cluster, c.PodRef(member)))
	if !c.binding.Selects(pod.Object) && !slices.Contains(c.pods, pod) {
		return Pod{}
	}
	return pod
}

// Pods returns the StatefulSet's, surplus pods included, in the order of their ordinals.
func (c Component) Pods() []Pod { return slices.Clone(c.pods) }

// PodUIDs returns the UIDs of [Component.Pods].
func (c Component) PodUIDs() []types.UID {
	return lo.Map(c.pods, func(pod Pod, _ int) types.UID { return pod.UID() })
}

// HelperPods returns the pods of hooks and of image pull checks.
func (c Component) HelperPods() []Pod { return slices.Clone(c.helperPods) }

// EngineState returns the objects in which the members keep their shared state.
func (c Component) EngineState() []Object { return slices.Clone(c.engineState) }

// Group returns the engine's reading of the pods.
func (c Component) Group() Group { return c.group }

// Members returns those that have a pod, and leaves out the surplus pods.
func (c Component) Members() []Member { return c.Workload().Members() }

// SurplusMembers returns the pods whose ordinals are beyond the component's size.
func (c Component) SurplusMembers() []Member {
	return c.group.Where(func(m Member) bool { return m.Ordinal >= c.Size() })
}

// CountMembers returns how many members pass a test.
func (c Component) CountMembers(test func(Member) bool) int32 {
	return int32(lo.CountBy(c.group.members, func(m Member) bool { return m.Ordinal < c.Size() && test(m) }))
}

// AnyMember reports whether some member passes a test.
func (c Component) AnyMember(test func(Member) bool) bool { return c.CountMembers(test) > 0 }

// ReadyMembers returns how many members have a ready pod.
func (c Component) ReadyMembers() int32 {
	return c.CountMembers(func(m Member) bool { return m.Ready })
}

// Serves reports whether the components that depend on this one can use it.
func (c Component) Serves() bool {
	switch {
	case c.unrecorded || c.Down() || len(c.entry.Hooks.Due) > 0:
		return false
	case c.Ordered():
		primary, _ := c.group.Primary()
		return primary.Ready
	case c.Quorum() > 0:
		return c.CountMembers(Member.Steady) >= c.Quorum()
	default:
		return c.CountMembers(Member.Steady) >= min(c.Size(), c.DesiredSize())
	}
}

// AssignedPrimary returns the member that Ballast labels as the primary, or "" where the members decide.
func (c Component) AssignedPrimary() string {
	if !c.entry.Roles.Assigned {
		return ""
	}
	return cmp.Or(c.entry.Memo.Chosen, c.entry.Memo.Primary, c.binding.Member(0))
}

// AnnouncedPrimary returns the member that a pod which starts now is told is the primary, or was last. It
// is "" where the members can tell by themselves, or where nobody can.
func (c Component) AnnouncedPrimary() string {
	memo := c.entry.Memo
	switch {
	case !c.OnlyProbes() || !c.Ordered():
		return c.AssignedPrimary()
	case !c.Initialized() || c.Size() == 1:
		return cmp.Or(memo.Chosen, memo.Primary, c.binding.Member(0))
	default:
		return cmp.Or(memo.Chosen, memo.Primary)
	}
}

// LastChange returns when a member's readiness last changed, or a step was last taken.
func (c Component) LastChange() time.Time {
	last := c.entry.Step.At
	for _, pod := range c.pods {
		last = lo.Latest(last, pod.ReadySince())
	}
	return last
}
