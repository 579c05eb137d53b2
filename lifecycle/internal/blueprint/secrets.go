package blueprint

import (
	"fmt"
	"slices"

	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/render"
	"github.com/ballast-k8s/ballast/topology"
)

// TLSSteps returns the modes that a component passes through, beginning with none.
func (b Builder) TLSSteps(c topology.Component) []ha.TLSMode {
	engine, _ := b.Engine(c.Engine)
	return slices.Concat([]ha.TLSMode{""}, lo.FromPtr(engine.TLS).Steps)
}

// WantedTLS returns the mode that a component's spec asks for.
func (b Builder) WantedTLS(c topology.Component) ha.TLSMode {
	switch steps := b.TLSSteps(c); {
	case c.TLS == nil:
		return ""
	case c.TLS.AllowPlain:
		return lo.LastOrEmpty(lo.Without(steps, ha.TLSRequired))
	default:
		return lo.LastOrEmpty(steps)
	}
}

// validateTLS refuses what the engine would ignore.
func (b Builder) validateTLS(site ha.Site, at *field.Path) field.ErrorList {
	c, names := site.Component, site.Names()
	switch {
	case c.TLS == nil:
		return nil
	case len(b.TLSSteps(c)) == 1:
		return field.ErrorList{field.Forbidden(at, fmt.Sprintf("the engine %q has no TLS", c.Engine))}
	case c.OwnTemplate && c.Engine != "":
		return field.ErrorList{field.Forbidden(at, "it needs the engine's preset, which ownTemplate replaces")}
	case b.WantedTLS(c) == "":
		return field.ErrorList{field.Forbidden(at.Child("allowPlain"), fmt.Sprintf("the engine %q serves either with TLS or without", c.Engine))}
	case slices.Contains([]string{names.CASecret(), render.CAKeySecret(names), render.CertificateSecret(names)}, c.TLS.Secret):
		return field.ErrorList{field.Invalid(at.Child("secret"), c.TLS.Secret, "the operator writes a Secret of this name")}
	}
	return nil
}

// validateRotationHook refuses a hook that would never run.
func (b Builder) validateRotationHook(in render.Input) field.ErrorList {
	c := in.Site.Component
	i := slices.IndexFunc(c.Hooks, func(h topology.Hook) bool { return h.Event == topology.RotateCredentials })
	switch engine, _ := b.Engine(c.Engine); {
	case i < 0:
		return nil
	case engine.Credentials != nil && !c.OwnTemplate:
		return field.ErrorList{field.Forbidden(in.Path.Child("hooks").Index(i).Child("event"), fmt.Sprintf("the engine %q changes its passwords itself", c.Engine))}
	case c.CredentialsSecret == "" && in.Preset.Username == "":
		return field.ErrorList{field.Required(in.Path.Child("credentialsSecret"), "the RotateCredentials hook runs when its password is edited")}
	}
	return nil
}

// dependencySecret returns [ha.Site.DependencySecret].
func dependencySecret(site ha.Site, all []render.Input) string {
	for _, other := range all {
		c := other.Site.Component
		if c.Name == lo.FirstOrEmpty(site.Component.DependsOn) && (c.CredentialsSecret != "" || c.Engine != "" && !c.OwnTemplate) {
			return other.Site.CredentialsSecret()
		}
	}
	return ""
}
