package lifecycle

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/render"
	"github.com/ballast-k8s/ballast/plan"
)

// blueprint is all that goes into a component's objects.
type blueprint struct {
	site    ha.Site
	path    *field.Path
	extra   []plan.Object
	owner   types.UID
	sources string
}

// built is a component as it should be.
type built struct {
	render.Component
	preset ha.Preset
}

// build validates and renders one component. It returns nil if the engine cannot be asked.
func (p Planner) build(b blueprint) (*built, field.ErrorList) {
	engine, known := p.Engine(b.site.Component.Engine)
	if !known {
		var names []string
		for _, e := range p.Engines {
			names = append(names, e.Name)
		}
		slices.Sort(names)
		return nil, field.ErrorList{field.NotSupported(b.path.Child("engine"), b.site.Component.Engine, names)}
	}
	// An engine may do work for each member. The spec's own validation reports an absurd number.
	b.site.Members = min(max(b.site.Members, 1), 1<<10)

	var errs field.ErrorList
	switch {
	case engine.Validate != nil:
		errs = engine.Validate(b.site, b.path)
	case engine.Name == "" && len(b.site.Component.Parameters) > 0:
		errs = field.ErrorList{field.Forbidden(b.path.Child("parameters"), "they are an engine's settings, and this component names no engine")}
	}
	if len(errs) > 0 {
		return nil, errs
	}
	var out built
	if engine.Preset != nil {
		out.preset = engine.Preset(b.site)
	}
	out.Component, errs = render.Render(render.Input{Site: b.site, Preset: out.preset, Extra: b.extra, Owner: b.owner, Sources: b.sources, Path: b.path})
	return &out, errs
}
