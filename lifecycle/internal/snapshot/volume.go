package snapshot

import (
	"slices"

	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/render"
	"github.com/ballast-k8s/ballast/topology"
)

// Volume compares one of the spec's volumes with what exists.
type Volume struct {
	// Path is where the spec gives Size.
	Path string
	Size resource.Quantity
	// PVCs are the members' for this volume, less those that are terminating, and those that are to be replaced, which
	// are Outgoing.
	PVCs, Outgoing []PVC
	// Class is the storage class that the spec names, or nil.
	Class *string
	// Lowered are the bound PVCs that ask for an earlier, larger size of the spec. Neither a capacity that the
	// provider rounded up, nor a PVC that someone else has grown, counts.
	Lowered []PVC

	templateOutdated bool
}

// Volumes returns the spec's volumes.
func (c Component) Volumes() []Volume {
	return lo.Map(c.spec.AllVolumes(), func(want topology.Volume, i int) Volume {
		v := Volume{Path: c.in.Fields.Of(render.VolumePath(c.spec, i, c.path).String()), Size: want.Size.DeepCopy(), Class: lo.Ternary(want.StorageClassName == nil, nil, new(lo.FromPtr(want.StorageClassName)))}
		v.PVCs = lo.Filter(c.DataPVCs(0, c.Size()), func(pvc PVC, _ int) bool {
			return pvc.Name() == c.binding.PVC(want.Name, pvc.Ordinal()) && !pvc.Terminating()
		})
		v.Outgoing, v.PVCs = lo.FilterReject(v.PVCs, func(pvc PVC, _ int) bool { return c.HasOldVolumes(c.binding.Member(pvc.Ordinal())) })
		found := c.set.pvcTemplate(want.Name)
		if found == nil {
			return v
		}
		template := pvcOf(found)
		larger := func(pvc PVC) bool { return pvc.Request().Cmp(v.Size) > 0 }
		if larger(template) {
			v.Lowered = lo.Filter(v.PVCs, func(pvc PVC, _ int) bool { return pvc.Bound() && larger(pvc) })
		}
		v.templateOutdated = template.Request().Cmp(v.Size) != 0 || !hasClass(template, v.Class)
		return v
	})
}

// hasClass reports whether a PVC template has the class that the spec names. If that names none, a class is from
// an earlier spec, unless the template was rendered without one: then a webhook has put it in, and would again.
func hasClass(template PVC, class *string) bool {
	if class != nil {
		return template.StorageClass() == *class
	}
	return template.pvc.Spec.StorageClassName == nil || template.Annotation(objects.DefaultClass) != ""
}

// NeedsNewPVCTemplates reports whether a new member would get other PVCs than the spec says, and the
// API server has accepted the spec's sizes for all that are bound. The StatefulSet must then be
// replaced, as its volumeClaimTemplates cannot be edited.
func (c Component) NeedsNewPVCTemplates() bool {
	if c.volumeSetChanges() {
		return c.newVolumesBind()
	}
	volumes := c.Volumes()
	accepted := func(v Volume) bool {
		return len(v.Lowered) == 0 && !slices.ContainsFunc(v.PVCs, func(pvc PVC) bool { return pvc.Bound() && pvc.Request().Cmp(v.Size) < 0 })
	}
	return slices.ContainsFunc(volumes, func(v Volume) bool { return v.templateOutdated }) && lo.EveryBy(volumes, accepted)
}
