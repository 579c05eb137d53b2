// Package blueprint validates a spec and renders its components: what should exist, before anything
// is known of what does. Planning, admission webhooks and image listings all go through it, so they
// accept the same specs.
package blueprint

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/images"
	"github.com/ballast-k8s/ballast/internal/render"
	"github.com/ballast-k8s/ballast/topology"
)

// MaxMembers bounds the work that is done for each member. It is more than a valid spec can ask for.
const MaxMembers = 1 << 10

// Builder holds the site's settings that rendering depends on.
type Builder struct {
	Engines []ha.Engine
	Images  images.Policy
}

// Component is a component as it should be.
type Component struct {
	render.Component
	Preset ha.Preset
}

// Engine returns the named engine. The empty name is the generic engine's.
func (b Builder) Engine(name string) (ha.Engine, bool) {
	for _, e := range b.Engines {
		if e.Name == name {
			return e, true
		}
	}
	if name == "" {
		return generic(), true
	}
	return ha.Engine{}, false
}

// NewestPreset returns the newest revision of the named engine's preset.
func (b Builder) NewestPreset(engine string) int {
	e, _ := b.Engine(engine)
	return len(e.PresetChanges) + 1
}

// Build validates a spec and renders its components, from inputs that lack only what the engines
// and the other components add. The result is nil for a component with errors.
func (b Builder) Build(cluster string, spec topology.Spec, inputs []render.Input, at *field.Path) ([]*Component, field.ErrorList) {
	errs := spec.Validate(cluster, at)
	if slices.ContainsFunc(errs, func(e *field.Error) bool { return e.Type == field.ErrorTypeTooMany || e.Type == field.ErrorTypeTooLong }) {
		return make([]*Component, len(inputs)), errs // rendering it could take minutes, and gigabytes
	}
	policy, policyErrs := b.imagePolicy(spec.Images, at.Child("images"))
	errs = append(errs, policyErrs...)

	dependencies := map[string]render.Dependency{}
	for _, e := range spec.External {
		dependencies[e.Name] = render.Dependency{Name: e.Name, External: e.Address}
	}
	accepted := make([]bool, len(inputs))
	for i := range inputs {
		in := &inputs[i]
		in.Site.Members, in.Site.Current = min(max(in.Site.Members, 1), MaxMembers), min(max(in.Site.Current, 1), MaxMembers)
		var found field.ErrorList
		in.Preset, found = b.preset(in.Site, in.Path)
		errs, accepted[i] = append(errs, found...), len(found) == 0
		c := in.Site.Component
		dependencies[c.Name] = render.Dependency{
			Name: c.Name, Members: min(max(c.Size(), 1), in.Site.Members), Ports: slices.Concat(in.Preset.Ports, c.Ports),
		}
	}

	all, spent := make([]*Component, len(inputs)), 0
	for i, in := range inputs {
		if !accepted[i] {
			continue
		}
		in.Images, in.SpentBytes = policy, spent
		for _, name := range in.Site.Component.DependsOn {
			in.Dependencies = append(in.Dependencies, dependencies[name])
		}
		component, found := render.Render(in)
		errs, spent = append(errs, found...), spent+component.Bytes
		if len(found) == 0 {
			all[i] = &Component{component, in.Preset}
		}
	}
	suggest(errs, slices.Collect(maps.Keys(dependencies)))
	return all, errs
}

// suggest adds the nearest right word to each error that is about a wrong one.
func suggest(errs field.ErrorList, components []string) {
	for _, err := range errs {
		var known []string
		if list, isChoice := strings.CutPrefix(err.Detail, "supported values: "); isChoice {
			known = strings.Split(strings.Trim(list, `"`), `", "`)
		} else if err.Type == field.ErrorTypeNotFound && (strings.Contains(err.Field, ".dependsOn[") || strings.Contains(err.Field, ".stopBefore[")) {
			known = components
		}
		if hint := render.Suggest(fmt.Sprint(err.BadValue), known); hint != "" {
			err.Detail = strings.TrimPrefix(err.Detail+"; "+hint, "; ")
		}
	}
}

func (b Builder) preset(site ha.Site, at *field.Path) (ha.Preset, field.ErrorList) {
	engine, known := b.Engine(site.Component.Engine)
	if !known {
		var names []string
		for _, e := range b.Engines {
			names = append(names, e.Name)
		}
		slices.Sort(names)
		return ha.Preset{}, field.ErrorList{field.NotSupported(at.Child("engine"), site.Component.Engine, names)}
	}
	if engine.Validate != nil {
		if errs := engine.Validate(site, at); len(errs) > 0 {
			return ha.Preset{}, errs
		}
	}
	if engine.Preset == nil {
		return ha.Preset{}, nil
	}
	return engine.Preset(site), nil
}

// imagePolicy puts a cluster's policy under the site's. With an error, it is the zero policy.
func (b Builder) imagePolicy(own images.Policy, at *field.Path) (images.Policy, field.ErrorList) {
	if len(own.Validate(at)) > 0 {
		return images.Policy{}, nil // the spec's validation reports it
	}
	policy, errs := own.Under(b.Images), b.Images.Validate(field.NewPath("Planner", "Images"))
	if len(errs) == 0 {
		errs = policy.Validate(at)
	}
	if len(errs) > 0 {
		return images.Policy{}, errs
	}
	return policy, nil
}
