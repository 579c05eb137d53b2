package lifecycle

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/internal/render"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// component is one component's part of the view. Rules change nothing in it but facts.
type component struct {
	*view
	name  string
	names topology.Names

	// What is wanted. path is nil if the spec lacks the component, and built also if it is invalid.
	spec  topology.Component
	path  *field.Path
	built *built
	// missingSources are the restartOn objects that do not exist.
	missingSources []plan.Ref
	// fallback is the pod that a rollback would bring back, if there is one.
	fallback *corev1.PodSpec

	// facts is the component's next entry in the record, and recorded says that it has one now.
	facts    record.Component
	recorded bool
	// unrecorded says that it has none, yet is not new.
	unrecorded bool
	// adopted says that a request has just given it one.
	adopted bool

	// What was seen. Pods are in the order of their ordinals.
	set        *appsv1.StatefulSet
	pods       []*corev1.Pod
	claims     []*corev1.PersistentVolumeClaim
	state      []plan.Object
	group      ha.Group
	jobs       []*batchv1.Job
	helperPods []*corev1.Pod

	// proof is the pod that must pull the new images before the template may change, if any.
	proof *corev1.Pod
	// awaited is the Job that a rule waits for, if any.
	awaited *batchv1.Job
	// setDiff remembers setChange, which many rules ask.
	setDiff *objects.Change
}

func (v *view) addComponent(name string) *component {
	c := &component{view: v, name: name, names: topology.Names{Cluster: v.Owner.Name, Component: name}, spec: topology.Component{Name: name}}
	c.facts, c.recorded = v.was.Components[name]
	v.components = append(v.components, c)
	v.byName[name] = c
	return c
}

// want takes in the component's spec, and returns what to render.
func (c *component) want(spec topology.Component, at *field.Path) render.Input {
	c.spec, c.path = spec, at
	if !c.recorded {
		c.facts = record.Component{DataID: c.newDataID(), Memo: record.Memo{Down: true}}
	}
	if !c.facts.Initialized && c.facts.Step.Reason == "" && spec.Size() > 0 {
		c.facts.Memo.Members = spec.Size() // nothing has run, so there is nothing to scale
	}
	in := render.Input{Site: c.site(), Path: at, Extra: c.desired.Objects[c.name], Owner: c.Owner.UID}
	in.Sources, c.missingSources = c.restartSources()
	return in
}

// newDataID never repeats: the record's sequence only rises, and a new record has a new owner or no data.
func (c *component) newDataID() string {
	return objects.Digest(string(c.Owner.UID), c.name, c.facts.DataID, strconv.FormatInt(c.was.Sequence, 10))
}

// validateEdit refuses what would part the members from their data.
func (c *component) validateEdit() field.ErrorList {
	if c.spec.Engine != c.facts.Engine {
		return field.ErrorList{field.Invalid(c.path.Child("engine"), c.spec.Engine, fmt.Sprintf("cannot change from %q", c.facts.Engine))}
	}
	var errs field.ErrorList
	if volumes := volumeNames(c.spec); !slices.Equal(volumes, c.facts.Volumes) {
		errs = append(errs, field.Invalid(c.path.Child("volumes"), volumes, fmt.Sprintf("the set of volumes, storage included, cannot change from %q", c.facts.Volumes)))
	}
	if c.built != nil {
		if left, _ := lo.Difference(c.facts.State, stateOf(c.built.preset)); len(left) > 0 {
			errs = append(errs, field.Forbidden(c.path.Child("parameters"),
				fmt.Sprintf("the engine keeps its state in %s, and that cannot move", c.ref(left[0].Kind, left[0].Name))))
		}
	}
	return errs
}

func volumeNames(spec topology.Component) []string {
	return slices.Sorted(slices.Values(lo.Map(spec.AllVolumes(), func(v topology.Volume, _ int) string { return v.Name })))
}

func stateOf(preset ha.Preset) []record.Object {
	return lo.Map(preset.State, func(r plan.Ref, _ int) record.Object { return record.Object{Kind: objects.KindAt(r), Name: r.Name} })
}

// describe puts into the record what a teardown must know without a spec.
func (c *component) describe() {
	f := &c.facts
	f.Engine, f.Volumes, f.State, f.Kept = c.spec.Engine, volumeNames(c.spec), stateOf(c.built.preset), false
	f.Ordered = c.built.preset.Start == ha.PrimaryFirst
	f.Outlives, f.Roles = c.outlives[c.name], record.Roles{}
	if roles := c.built.preset.Roles; c.engine().Interpret == nil {
		f.Roles = record.Roles{Key: roles.Key, Primary: roles.Primary, Assigned: c.spec.RoleLabel != nil && c.spec.RoleLabel.Assigned}
	}
	if len(c.spec.Hooks) > 0 {
		c.uses(objects.Job)
	}
	for _, o := range c.built.Objects {
		c.uses(objects.KindOf(o))
	}
	for _, o := range f.State {
		c.uses(o.Kind)
	}
}

// gather picks the component's objects out of what was seen, and has the engine interpret them.
func (c *component) gather() {
	if set := find[*appsv1.StatefulSet](&c.observation, c.setRef()); set != nil && c.ours(set) {
		c.set = set
	}
	for _, o := range c.labelled[c.name] {
		prefix, _, numbered := topology.Ordinal(o.GetName())
		switch o := o.(type) {
		case *corev1.Pod:
			if isHelper(o) {
				c.helperPods = append(c.helperPods, o)
			} else if numbered && prefix == c.names.Workload() {
				c.pods = append(c.pods, o)
			}
		case *batchv1.Job:
			if isHelper(o) && c.ours(o) {
				c.jobs = append(c.jobs, o)
			}
		case *corev1.PersistentVolumeClaim:
			if c.isMembersClaim(o) {
				c.claims = append(c.claims, o)
			}
		}
		if slices.Contains(c.facts.State, record.Object{Kind: objects.KindOf(o), Name: o.GetName()}) {
			c.state = append(c.state, o)
		}
	}
	slices.SortFunc(c.pods, func(a, b *corev1.Pod) int { return cmp.Compare(ordinalOf(a.Name), ordinalOf(b.Name)) })

	if interpret := c.engine().Interpret; interpret != nil {
		c.group = interpret(c.evidence())
	} else {
		c.group = c.plainGroup()
	}
	for i, m := range c.group.Members {
		if pod := c.pod(m.Name); pod != nil {
			c.group.Members[i].Node = c.node(pod)
		}
	}
	c.unrecorded = !c.recorded && (c.set != nil || len(c.claims) > 0 || c.group.Initialized == ha.Yes)
}

// learn brings the facts up to date with what was seen.
func (c *component) learn() {
	f := &c.facts
	if c.unrecorded || f.DataID == "" || f.Discard {
		return
	}
	if c.recorded && c.was.OwnerUID != c.Owner.UID {
		// A restored record may be older than the restored claims. None of those is a stray.
		f.Step, f.Handover, f.Asked, f.Rebuild = record.Step{}, record.Handover{}, record.Asked{}, record.Rebuild{}
		f.Witnesses = nil
		if claimed := c.claimedMembers(); claimed > max(f.Memo.Members, f.Retired) {
			f.Memo.Members, f.Retired = max(f.Memo.Members, min(claimed, c.spec.Size())), claimed
		}
	}
	if c.sequence().remember(); f.Memo.Epoch == 1 {
		f.Memo.Epoch = 0 // no history is older than the first epoch, so that one is not worth a write
	}
	f.EngineID = cmp.Or(f.EngineID, c.group.DataID)
	f.Initialized = f.Initialized || c.group.Initialized == ha.Yes || c.group.Initialized == ha.Unknown && c.readyMembers() > 0
	if c.built == nil || c.specErr != nil {
		return
	}
	c.trackHooks()
	c.trackClaims()
	if len(c.missingSources) == 0 {
		c.trackRevision()
		c.trackImages()
	}
	if !f.Memo.Down && !c.desired.Spec.Stopped && (!c.deleting() || c.held()) {
		for _, name := range c.group.Ask {
			c.probe(name)
		}
	}
}

func (c *component) engine() ha.Engine {
	engine, _ := c.planner.Engine(c.facts.Engine)
	return engine
}

func (c *component) site() ha.Site {
	now := c.facts.Memo.Members
	members := max(now, c.spec.Size())
	return ha.Site{
		Namespace: c.Owner.Namespace, Cluster: c.Owner.Name, Component: c.spec, Members: members,
		Current: now, Initialized: c.facts.Initialized, Sizes: slices.Compact(slices.Concat(c.facts.Sizes, []int32{now, members})),
	}
}

func (c *component) evidence() ha.Evidence {
	reports := map[string]ha.Report{}
	for _, pod := range c.pods {
		if report, ok := c.Reports[pod.Name]; ok {
			reports[pod.Name] = report
		}
	}
	return ha.Evidence{Site: c.site(), Pods: c.pods, State: c.state, Reports: reports, DataID: c.facts.EngineID, Chosen: c.facts.Memo.Chosen}
}

// probe asks for a member's own account, if the engine can get one.
func (c *component) probe(member string) {
	if c.engine().Probe != nil {
		c.need(plan.Need{Ref: c.ref(objects.Pod, member), From: plan.Probe})
	}
}

// sequence returns the component as [StopStart] sees a workload.
func (c *component) sequence() sequence {
	return sequence{
		ref: c.setRef(), set: c.set, group: c.group, memo: &c.facts.Memo,
		ordered: c.facts.Ordered, initialized: c.facts.Initialized || c.group.Initialized == ha.Yes,
		volumes: c.facts.Volumes, claims: claimsByName(lo.Reject(c.claims, c.replaced)),
	}
}

func (c *component) setRef() plan.Ref { return c.ref(objects.StatefulSet, c.names.Workload()) }

func (c *component) pod(member string) *corev1.Pod {
	if pod := find[*corev1.Pod](&c.observation, c.ref(objects.Pod, member)); pod != nil && c.hasLabels(pod) {
		return pod
	}
	return nil
}

func (c *component) hasLabels(o plan.Object) bool {
	return o.GetLabels()[topology.ClusterLabel] == c.Owner.Name && o.GetLabels()[topology.ComponentLabel] == c.name
}

// members returns those of the group that count, which strays do not.
func (c *component) members() []ha.Member { return c.sequence().members() }

func (c *component) readyMembers() int32 {
	return int32(lo.CountBy(c.members(), func(m ha.Member) bool { return m.Ready }))
}

// serves reports whether dependants can use the component.
func (c *component) serves() bool {
	switch _, leads := c.group.Primary(); {
	case c.unrecorded || c.facts.Memo.Down || len(c.facts.Hooks.Due) > 0:
		return false
	case c.facts.Ordered:
		return leads
	case c.built != nil && c.built.preset.Quorum > 0:
		return c.steadyMembers() >= c.built.preset.Quorum
	default:
		return c.steadyMembers() >= min(c.facts.Memo.Members, c.spec.Size())
	}
}

// dependencies leaves out the external ones.
func (c *component) dependencies() []*component {
	return lo.FilterMap(c.spec.DependsOn, func(name string, _ int) (*component, bool) {
		d := c.byName[name]
		return d, d != nil && d.path != nil
	})
}

func isHelper(o plan.Object) bool { return o.GetLabels()[objects.HelperOf] != "" }

// renderedRefs lists the objects that the spec calls for.
func (c *component) renderedRefs() []plan.Ref {
	if c.built == nil {
		return nil
	}
	refs := []plan.Ref{c.setRef(), c.ref(objects.Budget, c.names.Workload()), c.ref(objects.ConfigMap, render.WiringName(c.names))}
	for _, o := range c.built.Objects {
		refs = append(refs, objects.RefOf(o))
	}
	for _, s := range c.built.Secrets {
		refs = append(refs, objects.RefOf(s.Object))
	}
	return refs
}

func ordinalOf(name string) int32 {
	_, ordinal, _ := topology.Ordinal(name)
	return ordinal
}
