package snapshot

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/internal/render"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// readSpec validates and renders the spec, and makes a component of every name that is known
// anywhere. It returns the needs for the restartOn objects.
func (c *Cluster) readSpec() (sources []plan.Need) {
	c.specErr = c.in.SpecErr
	if c.specErr == nil {
		var errs field.ErrorList
		sources, errs = c.render(field.NewPath("spec"))
		c.specErr = joinErrors(errs)
	}
	for _, name := range slices.Sorted(slices.Values(slices.Concat(lo.Keys(c.stored.Components), lo.Keys(c.labelled)))) {
		if _, known := c.position[name]; name != "" && !known {
			c.add(name)
		}
	}
	c.outlives = c.in.Spec.Outlives()
	for _, component := range c.Wanted() {
		// The record's word on a component stands until a valid spec replaces it.
		if component.built != nil && (c.specErr == nil || !component.recorded) {
			component.entry = component.described(component.entry)
			c.useKindsOf(component)
		}
	}
	return sources
}

// maxErrors is more than a condition's message has room for.
const maxErrors = 64

func joinErrors(errs field.ErrorList) error {
	if len(errs) == 0 {
		return nil
	}
	texts := lo.Map(errs[:min(len(errs), maxErrors)], func(e *field.Error, _ int) string { return e.Error() })
	if len(errs) > maxErrors {
		texts = append(texts, fmt.Sprintf("and %d more", len(errs)-maxErrors))
	}
	return errors.New(strings.Join(texts, "; "))
}

// Validate returns the errors for which a plan would refuse the spec. Of the observed objects it needs only the
// record, if there is one.
func Validate(in Input) field.ErrorList {
	c := Cluster{scope: index(in)}
	if err := c.HomeErr(); err != nil {
		return field.ErrorList{field.Invalid(field.NewPath("spec"), field.OmitValueType{}, err.Error())}
	}
	c.openRecord()
	_, errs := c.render(field.NewPath("spec"))
	return errs
}

func (c *Cluster) add(name string) Component {
	p, s := &part{name: name, index: len(c.parts)}, &state{}
	s.entry, p.recorded = c.stored.Components[name]
	p.spec = topology.Component{Name: name, Names: s.entry.Names, OwnTemplate: s.entry.OwnTemplate}
	p.names = p.spec.NamesIn(c.in.Owner.Name, c.Domain())
	p.binding = bindingOf(p.names)
	p.presetRevision = s.entry.Preset.Current()
	c.position[name], c.parts, c.states = p.index, append(c.parts, p), append(c.states, s)
	return c.at(p.index)
}

// render builds the spec's components, and returns all errors.
func (c *Cluster) render(at *field.Path) ([]plan.Need, field.ErrorList) {
	var sources []plan.Need
	for i, spec := range c.in.Spec.Components {
		if _, twice := c.position[spec.Name]; twice {
			continue // the spec's validation reports it
		}
		component := c.add(spec.Name)
		component.want(spec, at.Child("components").Index(i))
		in := render.Input{Site: component.site(), Path: component.path, Extra: c.in.Extra[spec.Name], Owner: c.in.Owner.UID, Common: component.Common()}
		in.Sources, component.missingSources = component.digestSources()
		c.inputs = append(c.inputs, in)
		for _, ref := range component.sourceRefs() {
			sources = append(sources, plan.Need{Ref: ref, From: plan.Cached})
		}
	}
	for _, component := range c.Components() {
		component.chooseTLS()
	}
	for _, component := range c.Components() {
		component.choosePreset()
	}
	all, errs := c.in.Builder.Build(c.in.Owner.Name, c.in.Spec, slices.Clone(c.inputs), at)
	for i, component := range c.Components() {
		component.built = all[i]
		if component.recorded {
			errs = append(errs, component.validateEdit()...)
		}
	}
	return sources, c.in.Fields.Rename(append(errs, c.validateObjects(at.Child("components"))...))
}

func (c Component) want(spec topology.Component, at *field.Path) {
	c.spec, c.path = spec, at
	if !c.recorded {
		// What is adopted has conventions of its own.
		c.entry = record.Component{DataID: c.newDataID(), Memo: record.Memo{Down: true}, RecommendedLabels: !spec.OwnTemplate}
		c.names = spec.NamesIn(c.in.Owner.Name, c.Domain())
		c.binding = bindingOf(c.names)
	}
	if !c.entry.Initialized && c.entry.Step.Reason == "" && spec.Size() > 0 {
		c.entry.Memo.Members = spec.Size() // nothing has run, so there is nothing to scale
	}
}

// newDataID never repeats: the record's sequence only rises, and a new record has a new owner or no data.
func (c Component) newDataID() string {
	return objects.Digest(string(c.in.Owner.UID), c.name, c.entry.DataID, strconv.FormatInt(c.stored.Sequence, 10))
}

func (c Component) watchesSources() bool { return len(c.spec.RestartOn) > 0 && !c.TearingDown() }

// sourceRefs names the restartOn objects.
func (c Component) sourceRefs() []plan.Ref {
	return lo.FilterMap(c.spec.RestartOn, func(source topology.Source, _ int) (plan.Ref, bool) {
		ref := c.Ref(objects.Kind("v1/"+source.Kind), source.Name)
		kind := objects.KindAt(ref)
		// The spec's validation reports the others.
		valid := (kind == objects.Secret || kind == objects.ConfigMap) && len(validation.IsDNS1123Subdomain(ref.Name)) == 0
		return ref, valid && c.watchesSources()
	})
}

// digestSources returns a digest of the content of the restartOn objects.
func (c Component) digestSources() (digest string, missing []plan.Ref) {
	if !c.watchesSources() {
		return "", nil
	}
	var parts []string
	for _, ref := range c.sourceRefs() {
		switch o := c.byRef[ref].object.(type) {
		case *corev1.Secret:
			parts = append(parts, objects.Hash(o.Data))
		case *corev1.ConfigMap:
			parts = append(parts, objects.Hash(o.Data)+objects.Hash(o.BinaryData))
		default:
			missing = append(missing, ref)
		}
	}
	slices.Sort(parts)
	return objects.Digest(parts...), missing
}

// validateEdit refuses what would part the members from their data.
func (c Component) validateEdit() field.ErrorList {
	if c.spec.Engine != c.entry.Engine {
		return field.ErrorList{field.Invalid(c.path.Child("engine"), c.spec.Engine, fmt.Sprintf("cannot change from %q", c.entry.Engine))}
	}
	if c.spec.Names != c.entry.Names {
		was, _ := json.Marshal(c.entry.Names) // strings
		return field.ErrorList{field.Forbidden(c.path.Child("names"), "cannot change from "+string(was))}
	}
	if c.spec.OwnTemplate != c.entry.OwnTemplate {
		return field.ErrorList{field.Invalid(c.path.Child("ownTemplate"), c.spec.OwnTemplate, "cannot change, as a preset keeps its data and its passwords in places of its own")}
	}
	errs := c.validateVolumeEdit()
	if c.built != nil {
		if left, _ := lo.Difference(c.entry.State, stateOf(c.built.Preset)); len(left) > 0 {
			errs = append(errs, field.Forbidden(c.path.Child("parameters"),
				fmt.Sprintf("the engine keeps its state in %s, and that cannot move", c.Ref(left[0].Kind, left[0].Name))))
		}
	}
	return errs
}

// validateObjects refuses two objects of one name, and objects for a component that is not there.
func (c Cluster) validateObjects(at *field.Path) field.ErrorList {
	var errs field.ErrorList
	for _, name := range slices.Sorted(maps.Keys(c.in.Extra)) {
		if _, known := c.position[name]; !known {
			errs = append(errs, field.InternalError(at, fmt.Errorf("objects were added to %q, which is not a component", name)))
		}
	}
	taken := map[plan.Ref]bool{c.RecordRef(): true, c.MarkerRef(): true}
	for _, component := range c.Components() {
		for _, ref := range component.RenderedRefs() {
			if taken[ref] {
				errs = append(errs, field.Invalid(component.path.Child("name"), component.name,
					fmt.Sprintf("two of the cluster's objects would be %s", ref)))
			}
			taken[ref] = true
		}
	}
	return errs
}

// FreshEntry returns the entry in the record that the component would have if it were new.
func (c Component) FreshEntry() record.Component {
	fresh := record.Component{DataID: c.newDataID(), Memo: record.Memo{Members: c.spec.Size(), Down: true}, Preset: record.PresetAt(c.presetRevision)}
	fresh.RecommendedLabels, fresh.Backups = c.entry.RecommendedLabels, c.entry.Backups.Closed()
	if c.entry.Restore.Discarded {
		fresh.Restore = c.entry.Restore
	}
	if newer, found := c.NewerPreset(); found {
		fresh.Preset = record.PresetAt(newer.Revision)
	}
	return c.described(fresh)
}

// described adds to an entry what a teardown must know without a spec.
func (c Component) described(e record.Component) record.Component {
	preset := c.built.Preset
	e.Replacement.Former = lo.Without(lo.Union(e.Replacement.Former, e.Volumes), volumeNames(c.spec)...)
	e.Engine, e.Volumes, e.State, e.Kept = c.spec.Engine, volumeNames(c.spec), stateOf(preset), false
	e.Names, e.OwnTemplate = c.spec.Names, c.spec.OwnTemplate
	e.Ordered, e.Outlives, e.Roles = preset.Start == ha.PrimaryFirst, slices.Clone(c.outlives[c.name]), record.Roles{}
	if engine, _ := c.in.Builder.Engine(e.Engine); engine.Interpret == nil {
		assigned := c.spec.RoleLabel != nil && c.spec.RoleLabel.Assigned
		e.Roles = record.Roles{Key: preset.Roles.Key, Primary: preset.Roles.Primary, Assigned: assigned}
	}
	return e
}

// useKindsOf notes each kind before any object of it is written, so that a teardown finds it.
func (c Cluster) useKindsOf(component Component) {
	var kinds []objects.Kind
	if spec := component.spec; len(spec.Hooks) > 0 || spec.Backup != nil || spec.RestoreFrom != nil || c.asksForUpgrade() {
		kinds = append(kinds, objects.Job)
	}
	for _, o := range component.built.Objects {
		kinds = append(kinds, objects.KindOf(o))
	}
	for _, o := range component.entry.State {
		kinds = append(kinds, o.Kind)
	}
	for _, kind := range kinds {
		if !slices.Contains(UsualKinds(), kind) && !slices.Contains(c.kinds, kind) {
			c.kinds = append(c.kinds, kind)
			slices.Sort(c.kinds)
		}
	}
}

func volumeNames(spec topology.Component) []string {
	return slices.Sorted(slices.Values(lo.Map(spec.AllVolumes(), func(v topology.Volume, _ int) string { return v.Name })))
}

func stateOf(preset ha.Preset) []record.Object {
	return lo.Map(preset.State, func(r plan.Ref, _ int) record.Object { return record.Object{Kind: objects.KindAt(r), Name: r.Name} })
}
