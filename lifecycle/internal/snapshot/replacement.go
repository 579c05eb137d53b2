package snapshot

import (
	"fmt"
	"slices"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/topology"
)

// ReplacesVolumes reports whether a valid spec lets members give up their volumes for a change of them.
func (c Component) ReplacesVolumes() bool { return c.Valid() && c.spec.ReplaceVolumes }

// Refills returns [ha.Preset.Refills].
func (c Component) Refills() bool { return c.preset().Refills }

// Layout returns the spec's.
func (c Component) Layout() record.Layout {
	return record.LayoutOf(lo.SliceToMap(c.spec.AllVolumes(), func(v topology.Volume) (string, int64) { return v.Name, v.Size.Value() }))
}

// SetLayout returns the layout that the StatefulSet gives a new member, and whether a volume is larger in that than in the spec.
// With no StatefulSet, only the names are known, from the stored record.
func (c Component) SetLayout() (layout record.Layout, shrinks bool) {
	if !c.set.Exists() {
		return record.LayoutOf(lo.SliceToMap(c.stored.Components[c.name].Volumes, func(name string) (string, int64) { return name, 0 })), false
	}
	sizes := lo.SliceToMap(c.set.set.Spec.VolumeClaimTemplates, func(t corev1.PersistentVolumeClaim) (string, int64) {
		return t.Name, t.Spec.Resources.Requests.Storage().Value()
	})
	return record.LayoutOf(sizes), slices.ContainsFunc(c.spec.AllVolumes(), func(v topology.Volume) bool { return sizes[v.Name] > v.Size.Value() })
}

// volumeSetChanges reports whether the StatefulSet has other volumes than the spec. It then keeps its pod template, which
// mounts those, until it is replaced.
func (c Component) volumeSetChanges() bool {
	if !c.spec.ReplaceVolumes || !c.set.Exists() {
		return false
	}
	layout, _ := c.SetLayout()
	return !slices.Equal(layout.Names(), volumeNames(c.spec))
}

// GivesSpecsVolumes reports whether a member that starts now gets the volumes that the spec asks for.
func (c Component) GivesSpecsVolumes() bool {
	return c.set.Exists() && !c.volumeSetChanges() && !slices.ContainsFunc(c.Volumes(), func(v Volume) bool { return v.templateOutdated })
}

// MayReplaceSet reports whether the StatefulSet has all that it can take before it is replaced. That shows that the server
// accepts the pod template of the next.
func (c Component) MayReplaceSet() bool { return c.TemplateCurrent() || c.volumeSetChanges() }

// newVolumesBind reports whether the StatefulSet can have another set of volumes, which any pod that restarts then gets.
func (c Component) newVolumesBind() bool {
	check, found := c.VolumeCheck()
	return !c.entry.Initialized || found && check.Passed() && c.target.pullCheck == nil
}

// HasOldVolumes reports whether a member is to give up its volumes, for a change of the spec.
func (c Component) HasOldVolumes(member string) bool {
	return c.ReplacesVolumes() && slices.ContainsFunc(c.DataPVCs(Ordinal(member), Ordinal(member)+1), func(pvc PVC) bool {
		layout, marked := c.entry.Replacement.Layouts[pvc.UID()]
		return !pvc.Terminating() && (marked && layout != c.Layout() || c.hasOldClass(pvc))
	})
}

// hasOldClass leaves out a PVC that was made from a template with the right class. A webhook has changed that one, and would
// change the next.
func (c Component) hasOldClass(pvc PVC) bool {
	return slices.ContainsFunc(c.spec.AllVolumes(), func(v topology.Volume) bool {
		if v.StorageClassName == nil || pvc.Name() != c.binding.PVC(v.Name, pvc.Ordinal()) || pvc.StorageClass() == *v.StorageClassName {
			return false
		}
		template := c.set.pvcTemplate(v.Name)
		return template == nil || !hasClass(pvcOf(template), v.StorageClassName) || pvc.Created().Before(c.set.Created())
	})
}

// WithOldVolumes names the members that [Component.HasOldVolumes] holds for.
func (c Component) WithOldVolumes() []string {
	if !c.ReplacesVolumes() {
		return nil
	}
	return slices.DeleteFunc(lo.Map(lo.RangeFrom(int32(0), int(c.Size())), func(ordinal int32, _ int) string { return c.binding.Member(ordinal) }),
		func(member string) bool { return !c.HasOldVolumes(member) })
}

// earlierVolumes returns the names of the volumes of each member that was given another set than the spec has.
func (c Component) earlierVolumes() map[string][]string {
	if len(c.entry.Replacement.Layouts) == 0 {
		return nil
	}
	earlier := map[string][]string{}
	for _, pvc := range c.pvcs {
		if layout, marked := c.entry.Replacement.Layouts[pvc.UID()]; marked && !slices.Equal(layout.Names(), c.entry.Volumes) {
			earlier[c.binding.Member(pvc.Ordinal())] = layout.Names()
		}
	}
	return earlier
}

// validateVolumeEdit refuses a change of the set of volumes that could not be carried out.
func (c Component) validateVolumeEdit() field.ErrorList {
	was, now, at := c.entry.Volumes, volumeNames(c.spec), c.path.Child("volumes")
	unfinished := slices.ContainsFunc(lo.Values(c.entry.Replacement.Layouts), func(l record.Layout) bool { return !slices.Equal(l.Names(), now) })
	refuse := func(why string) field.ErrorList {
		return field.ErrorList{field.Invalid(at, now, fmt.Sprintf("the set of volumes, storage included, cannot change from %q%s", was, why))}
	}
	switch {
	case slices.Equal(was, now) && unfinished && !c.spec.ReplaceVolumes:
		return field.ErrorList{field.Required(c.path.Child("replaceVolumes"), "some members still have another set of volumes")}
	case slices.Equal(was, now):
		return nil
	case len(was) == 0 || len(now) == 0 || slices.Contains(was, topology.DataVolume) != slices.Contains(now, topology.DataVolume):
		return refuse("")
	case !c.spec.ReplaceVolumes:
		return refuse(lo.Ternary(c.Refills(), " without replaceVolumes, which gives each member new volumes in turn", ""))
	case c.Size() == 1 && c.entry.Initialized:
		return refuse(" while there is no other member to copy the data from; scale to 2 replicas first")
	}
	return nil
}
