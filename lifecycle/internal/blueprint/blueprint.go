// Package blueprint validates a spec and renders its components: what should exist, before anything
// is known of what does. Planning, admission webhooks and image listings all go through it, so they
// accept the same specs.
package blueprint

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/images"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/render"
	"github.com/ballast-k8s/ballast/topology"
)

// MaxMembers bounds the work that is done for each member. It is more than a valid spec can ask for.
const MaxMembers = 1 << 10

// Builder holds the site's settings that rendering depends on.
type Builder struct {
	Engines []ha.Engine
	Images  images.Policy
	Domain  topology.Domain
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

// DomainErr says why the domain is not valid. It must fit in a label's value too.
func (b Builder) DomainErr() error {
	domain := string(b.Domain)
	problems := slices.Concat(validation.IsDNS1123Subdomain(domain), validation.IsValidLabelValue(domain))
	switch {
	case domain == "":
		return nil
	case len(problems) > 0:
		return fmt.Errorf("Planner.Domain: %q is not valid: %s", domain, problems[0])
	case b.Domain.Key(topology.ClusterLabel) == topology.ClusterLabel:
		return fmt.Errorf("Planner.Domain: leave it empty for %s", domain)
	}
	return nil
}

// NewestPreset returns the newest revision of the named engine's preset.
func (b Builder) NewestPreset(engine string) int {
	e, _ := b.Engine(engine)
	return len(e.PresetChanges) + 1
}

// Upgrades returns how a component's engine converts its data. It is zero if that cannot.
func (b Builder) Upgrades(c topology.Component) ha.Upgrades {
	engine, _ := b.Engine(c.Engine)
	return lo.Ternary(c.OwnTemplate, ha.Upgrades{}, lo.FromPtr(engine.Upgrades))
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
		in.Site.DependencySecret = dependencySecret(in.Site, inputs)
		var found field.ErrorList
		in.Preset, found = b.preset(in.Site, in.Path)
		errs, accepted[i] = append(errs, found...), len(found) == 0
		engine, _ := b.Engine(in.Site.Component.Engine)
		in.ValidateTemplate, in.TLS, in.Backups = engine.ValidateTemplate, lo.FromPtr(engine.TLS), b.Backups(in.Site.Component)
		in.Upgrades = b.Upgrades(in.Site.Component)
		if accepted[i] {
			errs = slices.Concat(errs, b.validateTLS(in.Site, in.Path.Child("tls")), b.validateRotationHook(*in), validateBackups(*in), validateReplacement(*in))
		}
		errs = append(errs, b.validateLabels(spec.CommonMetadata, *in, at.Child("commonMetadata", "labels"))...)
		c := in.Site.Component
		dependencies[c.Name] = render.Dependency{
			Name: c.Name, Names: c.Names, Members: min(max(c.Size(), 1), in.Site.Members), Ports: slices.Concat(in.Preset.Ports, c.Ports),
			TLS: in.Site.TLS != "",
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
	if site.Component.OwnTemplate && engine.Preset != nil && engine.Name != "" && engine.ValidateTemplate == nil {
		return ha.Preset{}, field.ErrorList{field.Forbidden(at.Child("ownTemplate"), fmt.Sprintf("the engine %q runs only on its own preset", engine.Name))}
	}
	if engine.Validate != nil {
		if errs := engine.Validate(site, at); len(errs) > 0 {
			return ha.Preset{}, errs
		}
	}
	if engine.Preset == nil {
		return ha.Preset{}, nil
	}
	preset := engine.Preset(site)
	if c := site.Component; c.OwnTemplate {
		preset.Template, preset.DataPath, preset.Objects = corev1.PodTemplateSpec{}, "", nil
		preset.Username, preset.InternalKeys, preset.Roles = "", nil, rolesOf(c.RoleLabel)
	}
	return preset, nil
}

// validateReplacement refuses to give up volumes that nothing would fill again.
func validateReplacement(in render.Input) field.ErrorList {
	if !in.Site.Component.ReplaceVolumes || in.Preset.Refills {
		return nil
	}
	return field.ErrorList{field.Forbidden(in.Path.Child("replaceVolumes"), "it needs an engine whose empty members copy the data from the others")}
}

// validateLabels refuses the common and the helpers' labels by which pods and objects are selected.
func (b Builder) validateLabels(common topology.Metadata, in render.Input, at *field.Path) field.ErrorList {
	var errs field.ErrorList
	if _, set := common.Labels[in.Preset.Roles.Key]; set {
		errs = append(errs, field.Forbidden(at.Key(in.Preset.Roles.Key), "the members of "+in.Site.Component.Name+" publish their role in it"))
	}
	for _, key := range []string{topology.ClusterLabel, topology.ComponentLabel, topology.BackupLabel, objects.HelperOf} {
		key = b.Domain.Key(key)
		if _, set := common.Labels[key]; set && b.Domain != "" { // the spec's validation knows the default domain
			errs = append(errs, field.Forbidden(at.Key(key), "the operator selects objects by it"))
		}
		if _, set := in.Site.Component.HelperMetadata.Labels[key]; set && b.Domain != "" {
			errs = append(errs, field.Forbidden(in.Path.Child("helperMetadata", "labels").Key(key), "the operator selects objects by it"))
		}
	}
	return errs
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
