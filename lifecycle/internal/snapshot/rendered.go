package snapshot

import (
	"slices"
	"strings"

	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"

	"github.com/ballast-k8s/ballast/images"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/render"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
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
	return append(refs, c.keptSecrets()...)
}

// RenderedObjects returns the Services, the ConfigMaps, and the engine's and the embedder's objects.
// While an image pull check is pending, it leaves out those that run pods.
func (c Component) RenderedObjects() []Object {
	var out []Object
	for _, o := range c.built.Objects {
		if c.target.pullCheck == nil || !runsPods(o) || withMembers(o) && !c.deploymentRuns(o) {
			out = append(out, ObjectOf(c.scaled(o)))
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
	if c.entry.Adoption.Begun() && !c.set.Exists() {
		succeed(set, c.entry.Adoption.Originals().Set)
	}
	return set
}

// MissingSources names the restartOn objects that do not exist, and the field that lists them.
func (c Component) MissingSources() (missing []plan.Ref, field string) {
	if len(c.missingSources) == 0 {
		return nil, ""
	}
	return slices.Clone(c.missingSources), c.Field("restartOn")
}

// Field returns the embedder's name for one of the component's fields.
func (c Component) Field(name string, more ...string) string {
	return c.in.Fields.Of(c.path.Child(name, more...).String())
}

// IsEmbedders reports whether an object is one that the embedder has added to the component.
func (c Component) IsEmbedders(ref plan.Ref) bool { return slices.Contains(c.embeddersRefs(), ref) }

// RendersOwnerReferences reports whether the embedder has given one of its objects ownerReferences itself.
func (c Component) RendersOwnerReferences(ref plan.Ref) bool {
	return slices.ContainsFunc(c.built.Objects, func(o plan.Object) bool { return objects.RefOf(o) == ref && len(o.GetOwnerReferences()) > 0 })
}

func (c Component) embeddersRefs() []plan.Ref {
	return lo.FilterMap(c.in.Extra[c.name], func(o plan.Object, _ int) (plan.Ref, bool) {
		if o == nil { // the spec's validation reports it
			return plan.Ref{}, false
		}
		return c.Ref(objects.KindOf(o), o.GetName()), true
	})
}

// StartsWithout reports whether members can start while one of the component's objects is missing. That holds
// for the Services that only clients use.
func (c Component) StartsWithout(ref plan.Ref) bool {
	return objects.KindAt(ref) == objects.Service && (ref.Name == c.names.ReplicasService() ||
		slices.ContainsFunc(c.spec.Services, func(s topology.Service) bool {
			each, _, _ := topology.Ordinal(ref.Name)
			return ref.Name == c.names.Service(s.Name) || s.To == topology.ToEach && each == c.names.Service(s.Name)
		}))
}

// UnusedPins returns the images of the spec's pins that no image has the digest of.
func (c Cluster) UnusedPins() []string {
	return lo.FilterMap(c.in.Spec.Images.Pins, func(pin images.Pin, _ int) (string, bool) {
		return pin.Image, !slices.ContainsFunc(c.Wanted(), func(component Component) bool {
			return slices.ContainsFunc(component.built.Images, func(i render.Image) bool { return strings.HasSuffix(i.Pulled, "@"+pin.Digest) })
		})
	})
}

// Image returns how the spec wrote an image that a pod pulls.
func (c Component) Image(pulled string) render.Image {
	image, found := lo.Find(c.target.rendered.Images, func(i render.Image) bool { return i.Pulled == pulled })
	if !found {
		return render.Image{Written: pulled, Pulled: pulled}
	}
	return image
}
