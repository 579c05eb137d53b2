package snapshot

import (
	"fmt"
	"slices"

	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/blueprint"
)

// choosePreset settles which revision of the engine's preset is rendered. That is the record's, unless
// there is none yet, or the edit that brought it has been taken back. It is a part of [Take].
func (c Component) choosePreset() {
	_, known := c.in.Builder.Engine(c.spec.Engine)
	newest := c.in.Builder.NewestPreset(c.spec.Engine)
	switch {
	case !c.recorded:
		c.entry.Preset = record.PresetAt(c.presetInUse(newest))
	case !known || c.spec.Engine != c.entry.Engine: // the spec's validation reports it
	case c.entry.Preset.Current() > newest:
		c.recordErr = fmt.Errorf("%w: %s is on revision %d of its preset, and this version of the engine %q has revisions up to %d",
			record.ErrNewer, c.name, c.entry.Preset.Current(), c.spec.Engine, newest)
	case c.entry.Preset.Previous != 0 && len(c.missingSources) == 0:
		c.entry = c.withPreviousPresetIfDue()
	}
	c.presetRevision = min(c.entry.Preset.Current(), newest)
	c.inputs[c.index].Site.PresetRevision = c.presetRevision
}

// presetInUse returns the revision for a component that has no entry in the record: the one that renders
// the template that it has, so that adopting it restarts nothing, or else the newest.
func (c Component) presetInUse(newest int) int {
	var inUse []string
	if set := StatefulSetOf(find[*appsv1.StatefulSet](c.Cluster, c.SetRef())); c.Manages(set.Object) {
		inUse = append(inUse, set.TemplateAnnotation(objects.Revision))
	}
	for _, o := range c.labelled[c.name] {
		if o.Kind() == objects.Pod && c.binding.IsMember(o.Name()) {
			inUse = append(inUse, o.Annotation(objects.Revision))
		}
	}
	for _, template := range lo.Uniq(inUse) {
		for revision := 1; revision <= newest && newest > 1; revision++ {
			built := c.renderWith(func(site *ha.Site) { site.PresetRevision, site.Initialized = revision, true })
			if built != nil && built.Revision == template {
				return revision
			}
		}
	}
	return newest
}

// withPreviousPresetIfDue returns the entry with the earlier revision once the spec is reverted or rolled
// back. Both are to bring back exactly what worked, and the new preset may be the very thing that failed.
func (c Component) withPreviousPresetIfDue() record.Component {
	e := c.entry
	previous, current := c.renderAt(e.Preset.Previous), c.renderAt(e.Preset.Current())
	switch {
	case previous == nil || current == nil:
	case c.AutoRollback() && e.Rollback.Failed == current.Revision:
		e.Preset, e.Rollback.Failed = record.PresetAt(e.Preset.Previous), previous.Revision
	case previous.Revision != e.LastGood:
		e.Preset.Unedited = false
	case !e.Preset.Unedited:
		e.Preset = record.PresetAt(e.Preset.Previous)
	}
	return e
}

func (c Component) renderAt(revision int) *blueprint.Component {
	return c.renderWith(func(site *ha.Site) { site.PresetRevision = revision })
}

// renderWith renders a component of the spec for another site. It returns nil if the spec is invalid there.
func (c Component) renderWith(edit func(*ha.Site)) *blueprint.Component {
	inputs := slices.Clone(c.inputs)
	edit(&inputs[c.index].Site)
	all, _ := c.in.Builder.Build(c.in.Owner.Name, c.in.Spec, inputs, field.NewPath("spec"))
	return all[c.index]
}

// PendingPresetChanges returns the revisions of the engine's preset that the component has yet to take.
func (c Component) PendingPresetChanges() []ha.PresetChange {
	return slices.Clone(lo.Drop(c.engine.PresetChanges, c.entry.Preset.Current()-1))
}

// NewerPreset is the newest revision of the engine's preset, for a component that is on an earlier one.
type NewerPreset struct {
	Revision int
	// RestartsTogether says that its members could not work with those of the present revision.
	RestartsTogether bool

	built *blueprint.Component
}

// NewerPreset renders the newest revision. It finds none if the component has that already, or if the
// spec would be invalid with it.
func (c Component) NewerPreset() (newer NewerPreset, found bool) {
	if !c.Valid() || len(c.PendingPresetChanges()) == 0 {
		return NewerPreset{}, false
	}
	newer.Revision = c.in.Builder.NewestPreset(c.spec.Engine)
	newer.built = c.renderAt(newer.Revision)
	if newer.built == nil || len(lo.Without(c.entry.State, stateOf(newer.built.Preset)...)) > 0 {
		return NewerPreset{}, false
	}
	compatible := newer.built.Template.Annotations[objects.Compatible]
	newer.RestartsTogether = compatible != "" && compatible != c.built.Template.Annotations[objects.Compatible]
	return newer, true
}

// AssumeNewerPreset returns the component with the template of [Component.NewerPreset] as its target, for a forecast.
func (c Component) AssumeNewerPreset() Component {
	if newer, found := c.NewerPreset(); found {
		c = c.fork()
		c.target.rendered = newer.built.Component
	}
	return c
}
