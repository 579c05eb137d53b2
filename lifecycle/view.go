package lifecycle

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/internal/render"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// view is everything that the rules read: validated, rendered and interpreted once.
type view struct {
	observation
	planner Planner
	desired Desired
	specErr error
	// outlives is the spec's order of stopping.
	outlives map[string][]string

	// stored is the record's ConfigMap, or nil. was is what it says, and next what it should.
	stored    *corev1.ConfigMap
	was, next record.Record
	recordErr error

	// components are the spec's, in its order, and then those that only the record or the objects know.
	components []*component
	byName     map[string]*component
	// unaddressed answers the requests that name no data, and so are not recorded.
	unaddressed []record.Request
}

func newView(p Planner, want Desired, got Observed) *view {
	v := &view{observation: observe(got), planner: p, desired: want, byName: map[string]*component{}}
	if v.needCached(usualKinds()...); len(v.needs) > 0 {
		return v
	}
	v.openRecord()
	v.needCached(v.was.Kinds...)
	v.needNodes()
	if len(v.needs) > 0 {
		return v
	}

	v.assemble()
	if v.needCached(v.next.Kinds...); len(v.needs) > 0 {
		return v
	}
	for _, c := range v.components {
		c.gather()
	}
	if v.recordErr == nil && (v.specErr == nil || v.deleting()) {
		v.answerRequests()
	}
	for _, c := range v.components {
		c.learn()
	}
	return v
}

var errForeignRecord = errors.New("it is not this cluster's record")

func (v *view) recordRef() plan.Ref { return v.ref(objects.ConfigMap, record.Name(v.Owner.Name)) }

func (v *view) openRecord() {
	kind := v.Owner.GroupVersionKind().GroupKind().String()
	switch v.stored = find[*corev1.ConfigMap](&v.observation, v.recordRef()); {
	case v.stored == nil:
	case !v.belongs(v.stored):
		v.recordErr = errForeignRecord
	default:
		if v.was, v.recordErr = record.Decode(v.stored); v.recordErr == nil && v.was.OwnerKind != kind {
			v.was, v.recordErr = record.Record{}, fmt.Errorf("%w, but that of a %s of the same name", errForeignRecord, v.was.OwnerKind)
		}
	}
	v.next = v.was.Clone()
	v.next.OwnerKind, v.next.OwnerUID, v.next.Termination = kind, v.Owner.UID, v.termination()
}

func (v *view) needNodes() {
	for _, name := range slices.Sorted(maps.Keys(v.labelled)) {
		for _, o := range v.labelled[name] {
			if pod, ok := o.(*corev1.Pod); ok && pod.Spec.NodeName != "" {
				v.need(plan.Need{Ref: objects.Node.Ref("", pod.Spec.NodeName), From: plan.Cached, Optional: true})
			}
		}
	}
}

// assemble validates the spec, and makes a component of every name that is known anywhere.
func (v *view) assemble() {
	var errs field.ErrorList
	if v.desired.Err == nil {
		errs = v.render(field.NewPath("spec"))
	}
	switch {
	case v.desired.Err != nil:
		v.specErr = v.desired.Err
	case len(errs) > 0:
		v.specErr = errors.New(strings.Join(lo.Map(errs, func(e *field.Error, _ int) string { return e.Error() }), "; "))
	}

	for _, name := range slices.Sorted(slices.Values(slices.Concat(lo.Keys(v.was.Components), lo.Keys(v.labelled)))) {
		if name != "" && v.byName[name] == nil {
			v.addComponent(name)
		}
	}
	v.outlives = v.desired.Spec.Outlives()
	for _, c := range v.wanted() {
		// The record's word on a component stands until a valid spec replaces it.
		if c.built != nil && (v.specErr == nil || !c.recorded) {
			c.describe()
		}
	}
}

// render builds the spec's components, and returns all errors.
func (v *view) render(at *field.Path) field.ErrorList {
	var inputs []render.Input
	for i, spec := range v.desired.Spec.Components {
		if v.byName[spec.Name] == nil {
			inputs = append(inputs, v.addComponent(spec.Name).want(spec, at.Child("components").Index(i)))
		}
	}
	all, errs := v.planner.build(v.Owner.Name, v.desired.Spec, inputs, at)
	for i, c := range v.components {
		if c.built = all[i]; c.recorded {
			errs = append(errs, c.validateEdit()...)
		}
	}
	return append(errs, v.validateObjects(at.Child("components"))...)
}

// validateObjects refuses two objects of one name, and objects for a component that is not there.
func (v *view) validateObjects(at *field.Path) field.ErrorList {
	var errs field.ErrorList
	for _, name := range slices.Sorted(maps.Keys(v.desired.Objects)) {
		if v.byName[name] == nil {
			errs = append(errs, field.InternalError(at, fmt.Errorf("objects were added to %q, which is not a component", name)))
		}
	}
	taken := map[plan.Ref]bool{v.recordRef(): true, v.markerRef(): true}
	for _, c := range v.components {
		for _, ref := range c.renderedRefs() {
			if taken[ref] {
				errs = append(errs, field.Invalid(c.path.Child("name"), c.name, fmt.Sprintf("two of the cluster's objects would be %s", ref)))
			}
			taken[ref] = true
		}
	}
	return errs
}

// uses notes a kind in the record before any object of it is written, so that a teardown finds it.
func (v *view) uses(kind objects.Kind) {
	if !slices.Contains(usualKinds(), kind) && !slices.Contains(v.next.Kinds, kind) {
		v.next.Kinds = append(slices.Clone(v.next.Kinds), kind)
		slices.Sort(v.next.Kinds)
	}
}

// wanted returns the spec's components.
func (v *view) wanted() []*component {
	return lo.Filter(v.components, func(c *component, _ int) bool { return c.path != nil })
}

// removed returns the components that have left the spec, and are not yet dealt with.
func (v *view) removed() []*component {
	return lo.Filter(v.components, func(c *component, _ int) bool { return c.path == nil && c.recorded && !c.facts.Kept })
}

// termination is the spec's policy whenever that one field can be trusted, and otherwise the record's.
func (v *view) termination() topology.TerminationPolicy {
	policy := v.desired.Spec.TerminationPolicy
	if !policy.Known() || policy == "" && v.desired.Err != nil {
		policy = v.was.Termination
	}
	return cmp.Or(policy, topology.Halt)
}

func (v *view) paused() bool {
	value, set := v.Owner.Annotations[topology.PausedAnnotation]
	return set && !strings.EqualFold(value, "false")
}

// verify asks for live reads of all that a step rests on. The engine's state comes last, so that
// the lock is the freshest thing known.
func (v *view) verify() {
	kinds := []objects.Kind{objects.StatefulSet, objects.Claim, objects.Pod, objects.ConfigMap}
	if slices.Contains(v.next.Kinds, objects.Job) {
		kinds = slices.Insert(kinds, 0, objects.Job)
	}
	for _, c := range v.components {
		for _, state := range c.facts.State {
			kinds = append(kinds, state.Kind)
		}
	}
	v.needLiveInOrder(lo.Uniq(kinds))
}

// kubectl begins a command that works in the cluster's namespace.
func (v *view) kubectl() string { return "kubectl -n " + v.Owner.Namespace }

// annotate returns the command that annotates the owner, in backticks.
func (v *view) annotate(argument string) string {
	return fmt.Sprintf("`%s annotate --overwrite %s %s`", v.kubectl(), v.ownerArguments(), argument)
}

func (v *view) ownerArguments() string {
	return strings.ToLower(v.Owner.GroupVersionKind().GroupKind().String()) + " " + v.Owner.Name
}
