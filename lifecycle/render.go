package lifecycle

import (
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/render"
	"github.com/ballast-k8s/ballast/lifecycle/internal/blueprint"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ordinals"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// Validate returns every error that the named cluster's spec has in itself, under at. An admission
// webhook can call it. Edits that only a cluster's history forbids are found by Plan.
func (p Planner) Validate(cluster string, spec topology.Spec, at *field.Path) field.ErrorList {
	_, errs := p.builder().Build(cluster, spec, p.newInputs("default", cluster, Desired{Spec: spec}, at), at)
	return errs
}

// Render returns the objects that a new cluster would have once it runs, and its hooks' Jobs. They
// are for reading, such as to list their images: they name no owner, lack the recommended labels, and their
// Secrets lack passwords.
func (p Planner) Render(namespace, cluster string, want Desired) ([]plan.Object, field.ErrorList) {
	at := field.NewPath("spec")
	all, errs := p.builder().Build(cluster, want.Spec, p.newInputs(namespace, cluster, want, at), at)
	if len(errs) > 0 {
		return nil, blueprint.Fields(want.Fields).Rename(errs)
	}
	var out []plan.Object
	for i, b := range all {
		spec := want.Spec.Components[i]
		names := spec.NamesIn(cluster, p.Domain)
		set := b.StatefulSet()
		set.Spec.VolumeClaimTemplates = b.ClaimTemplates("")
		ordinals.SetRange(set, snapshot.Range{Replicas: spec.Size()})

		out = append(out, b.Objects...)
		for _, s := range b.Secrets {
			out = append(out, s.Object)
		}
		out = append(out, b.Wiring(""), b.Budget(spec.Size()-1, false), set)
		for _, h := range spec.Hooks {
			out = append(out, render.Run{Names: names, Namespace: namespace, Event: h.Event}.Job(b.Hooks[h.Event]))
		}
	}
	return out, nil
}

// newInputs are those of a cluster with no history.
func (p Planner) newInputs(namespace, cluster string, want Desired, at *field.Path) []render.Input {
	var inputs []render.Input
	extra := want.objects()
	for i, c := range want.Spec.Components {
		site := ha.Site{Namespace: namespace, Cluster: cluster, Component: c, LabelDomain: p.Domain, Members: c.Size(), Current: c.Size(), Sizes: []int32{c.Size()}}
		site.PresetRevision, site.TLS = p.builder().NewestPreset(c.Engine), p.builder().WantedTLS(c)
		inputs = append(inputs, render.Input{Site: site, Extra: extra[c.Name], Common: want.Spec.CommonMetadata, Path: at.Child("components").Index(i)})
	}
	return inputs
}
