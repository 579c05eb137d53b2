package snapshot

import (
	"slices"

	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"

	"github.com/ballast-k8s/ballast/images"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/render"
	"github.com/ballast-k8s/ballast/plan"
)

// RenderedRefs names every object that is rendered for the component.
func (c Component) RenderedRefs() []plan.Ref {
	if c.built == nil {
		return nil
	}
	refs := []plan.Ref{c.SetRef(), c.PDBRef(), c.Ref(objects.ConfigMap, render.WiringName(c.names))}
	for _, o := range c.built.Objects {
		refs = append(refs, objects.RefOf(o))
	}
	for _, s := range c.built.Secrets {
		refs = append(refs, objects.RefOf(s.Object))
	}
	return refs
}

// RenderedObjects returns the Services, the ConfigMaps, and the engine's and the embedder's objects.
// While an image pull check is pending, it leaves out those that run pods.
func (c Component) RenderedObjects() []Object {
	var out []Object
	for _, o := range c.built.Objects {
		if c.target.pullCheck == nil || !runsPods(o) {
			out = append(out, ObjectOf(o))
		}
	}
	return append(out, ObjectOf(c.target.rendered.Wiring(c.AnnouncedPrimary())))
}

func runsPods(o plan.Object) bool {
	uses, _ := images.List(o) // rendering has listed it before
	return len(uses) > 0
}

// RenderedPDB returns the PodDisruptionBudget as it should be.
func (c Component) RenderedPDB(minAvailable int32, protectUnready bool) Object {
	return ObjectOf(c.target.rendered.Budget(minAvailable, protectUnready))
}

// RenderedSet returns a new copy of the StatefulSet as it should be, without an ordinal range.
func (c Component) RenderedSet() *appsv1.StatefulSet {
	set := c.setWithoutPVCTemplates()
	set.Spec.VolumeClaimTemplates = c.target.rendered.ClaimTemplates(c.entry.DataID)
	return set
}

// GeneratedSecret is a Secret that is created once, with random values for some keys.
type GeneratedSecret struct {
	Object
	Keys []string
}

// GeneratedSecrets returns those that the component needs.
func (c Component) GeneratedSecrets() []GeneratedSecret {
	return lo.Map(c.built.Secrets, func(s render.Secret, _ int) GeneratedSecret {
		return GeneratedSecret{ObjectOf(s.Object), slices.Clone(s.Generate)}
	})
}

// IsGeneratedSecret reports whether an object has the name of a generated Secret, needed now or not.
func (c Component) IsGeneratedSecret(o Object) bool {
	return o.Kind() == objects.Secret && (o.Name() == c.names.CredentialsSecret() || o.Name() == c.names.InternalSecret())
}

// MayGenerate reports whether new credentials would fit, because no data has been made with others.
func (c Component) MayGenerate() bool {
	return !c.entry.Discard && !c.entry.Initialized && len(c.pvcs) == 0 && len(c.pods) == 0
}

// UserSecret returns the name of the user's own credentials Secret, if the spec gives one.
func (c Component) UserSecret() string { return c.spec.CredentialsSecret }

// MissingSources names the restartOn objects that do not exist, and the field that lists them.
func (c Component) MissingSources() (missing []plan.Ref, field string) {
	if len(c.missingSources) == 0 {
		return nil, ""
	}
	return slices.Clone(c.missingSources), c.path.Child("restartOn").String()
}

// Image returns how the spec wrote an image that a pod pulls.
func (c Component) Image(pulled string) render.Image {
	image, found := lo.Find(c.target.rendered.Images, func(i render.Image) bool { return i.Pulled == pulled })
	if !found {
		return render.Image{Written: pulled, Pulled: pulled}
	}
	return image
}
