package lifecycle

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

// mostMembers bounds the work that is done for each member. It is more than a valid spec can ask for.
const mostMembers = 1 << 10

// built is a component as it should be.
type built struct {
	render.Component
	preset ha.Preset
}

// build validates a spec and renders its components, from inputs that lack only what the engines
// and the other components add. The result is nil for a component with errors.
func (p Planner) build(cluster string, spec topology.Spec, inputs []render.Input, at *field.Path) ([]*built, field.ErrorList) {
	errs := spec.Validate(cluster, at)
	if slices.ContainsFunc(errs, func(e *field.Error) bool {
		return e.Type == field.ErrorTypeTooMany && e.Field == at.Child("components").String()
	}) {
		return make([]*built, len(inputs)), errs // rendering them all could take minutes
	}
	policy, policyErrs := p.imagePolicy(spec.Images, at.Child("images"))
	errs = append(errs, policyErrs...)

	dependencies := map[string]render.Dependency{}
	for _, e := range spec.External {
		dependencies[e.Name] = render.Dependency{Name: e.Name, External: e.Address}
	}
	accepted := make([]bool, len(inputs))
	for i := range inputs {
		in := &inputs[i]
		in.Site.Members, in.Site.Current = min(max(in.Site.Members, 1), mostMembers), min(max(in.Site.Current, 1), mostMembers)
		var found field.ErrorList
		in.Preset, found = p.preset(in.Site, in.Path)
		errs, accepted[i] = append(errs, found...), len(found) == 0
		c := in.Site.Component
		dependencies[c.Name] = render.Dependency{Name: c.Name, Members: min(max(c.Size(), 1), in.Site.Members), Ports: slices.Concat(in.Preset.Ports, c.Ports)}
	}

	all := make([]*built, len(inputs))
	for i, in := range inputs {
		if !accepted[i] {
			continue
		}
		in.Images = policy
		for _, name := range in.Site.Component.DependsOn {
			in.Dependencies = append(in.Dependencies, dependencies[name])
		}
		component, found := render.Render(in)
		if errs = append(errs, found...); len(found) == 0 {
			all[i] = &built{component, in.Preset}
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

func (p Planner) preset(site ha.Site, at *field.Path) (ha.Preset, field.ErrorList) {
	engine, known := p.Engine(site.Component.Engine)
	if !known {
		var names []string
		for _, e := range p.Engines {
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
func (p Planner) imagePolicy(own images.Policy, at *field.Path) (images.Policy, field.ErrorList) {
	if len(own.Validate(at)) > 0 {
		return images.Policy{}, nil // the spec's validation reports it
	}
	policy, errs := own.Under(p.Images), p.Images.Validate(field.NewPath("Planner", "Images"))
	if len(errs) == 0 {
		errs = policy.Validate(at)
	}
	if len(errs) > 0 {
		return images.Policy{}, errs
	}
	return policy, nil
}
