package snapshot

import (
	"slices"
	"strings"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/lifecycle/internal/blueprint"
	"github.com/ballast-k8s/ballast/topology"
)

// PVC is a PersistentVolumeClaim that exists, and can only be read.
type PVC struct {
	Object
	pvc *corev1.PersistentVolumeClaim
}

func pvcOf(pvc *corev1.PersistentVolumeClaim) PVC { return PVC{Object{pvc}, pvc} }

// DataID returns the data that the PVC belongs to.
func (p PVC) DataID() string { return p.Annotation(objects.Data) }

// Bound reports whether the PVC has a volume.
func (p PVC) Bound() bool { return p.pvc.Status.Phase == corev1.ClaimBound }

// Request returns the size that the PVC asks for.
func (p PVC) Request() *resource.Quantity {
	return new(p.pvc.Spec.Resources.Requests.Storage().DeepCopy())
}

// Capacity returns the size that the PVC has.
func (p PVC) Capacity() *resource.Quantity { return new(p.pvc.Status.Capacity.Storage().DeepCopy()) }

// ResizeError returns what the resizer or the kubelet has reported of a failed expansion, and whether it has
// given up.
func (p PVC) ResizeError() (message string, infeasible bool) {
	failure, _ := lo.Find(p.pvc.Status.Conditions, func(c corev1.PersistentVolumeClaimCondition) bool {
		return c.Type == corev1.PersistentVolumeClaimControllerResizeError || c.Type == corev1.PersistentVolumeClaimNodeResizeError
	})
	state := p.pvc.Status.AllocatedResourceStatuses[corev1.ResourceStorage]
	return failure.Message, state == corev1.PersistentVolumeClaimControllerResizeInfeasible || state == corev1.PersistentVolumeClaimNodeResizeInfeasible
}

// StorageClass returns spec.storageClassName.
func (p PVC) StorageClass() string { return lo.FromPtr(p.pvc.Spec.StorageClassName) }

// Volumes knows which members of a [Workload] have their PVCs.
type Volumes struct {
	names  []string
	byName map[string]PVC
	// recorded are the UIDs of the PVCs that held the data. Another PVC of the same name is probably empty.
	recorded map[string]types.UID
	// earlier replaces names for the members that still have another set of volumes.
	earlier map[string][]string
}

func (v Volumes) namesOf(member string) []string {
	if names, found := v.earlier[member]; found {
		return names
	}
	return v.names
}

// VolumesOf takes the names of a StatefulSet's volumeClaimTemplates, and the PVCs that exist.
func VolumesOf(names []string, pvcs []*corev1.PersistentVolumeClaim) Volumes {
	byName := lo.SliceToMap(pvcs, func(pvc *corev1.PersistentVolumeClaim) (string, PVC) { return pvc.Name, pvcOf(pvc) })
	return Volumes{names: names, byName: byName}
}

// None reports whether the members have no persistent volume.
func (v Volumes) None() bool { return len(v.names) == 0 }

// AcceptingReplaced counts a PVC even if it is not the one that was recorded.
func (v Volumes) AcceptingReplaced() Volumes {
	v.recorded = nil
	return v
}

// Terminating returns a member's PVCs that are being deleted. They go as soon as its pod does.
func (v Volumes) Terminating(member string) []PVC {
	return lo.FilterMap(v.namesOf(member), func(volume string, _ int) (PVC, bool) {
		pvc, found := v.byName[volume+"-"+member]
		return pvc, found && pvc.Terminating()
	})
}

func (c Component) volumes() Volumes {
	return Volumes{names: c.entry.Volumes, byName: c.pvcsByName, recorded: c.entry.PVCUIDs, earlier: c.earlierVolumes()}
}

func (v Volumes) replaced(pvc PVC) bool {
	uid, found := v.recorded[pvc.Name()]
	return found && uid != pvc.UID()
}

func (v Volumes) complete(member string) bool {
	return lo.EveryBy(v.namesOf(member), func(volume string) bool {
		pvc, found := v.byName[volume+"-"+member]
		return found && !v.replaced(pvc) && !pvc.Terminating() && pvc.pvc.Status.Phase != corev1.ClaimLost
	})
}

// PVCs returns those that the component's StatefulSet made, for this data or for another.
func (c Component) PVCs() []PVC { return slices.Clone(c.pvcs) }

// DataPVCs returns the PVCs of the component's data, for the members from one ordinal up to another.
func (c Component) DataPVCs(from, to int32) []PVC {
	return lo.Filter(c.pvcs, func(pvc PVC, _ int) bool {
		return from <= pvc.Ordinal() && pvc.Ordinal() < to && pvc.DataID() == c.entry.DataID
	})
}

// IsMemberPVC reports whether the component's StatefulSet made an object, as a PVC for this data or
// for another. A clone has the same labels and annotations, but not the name.
func (c Component) IsMemberPVC(o Object) bool {
	_, isPVC := o.object.(*corev1.PersistentVolumeClaim)
	prefix, _, numbered := topology.Ordinal(o.Name())
	volume, suffixed := strings.CutSuffix(prefix, "-"+c.binding.StatefulSet)
	return isPVC && numbered && suffixed && c.binding.Selects(o) && o.Annotation(objects.Data) != "" &&
		(!c.recorded || slices.Contains(c.entry.Volumes, volume) || slices.Contains(c.entry.Replacement.Former, volume))
}

// SizeByPVCs is one more than the highest ordinal that has a PVC.
func (c Component) SizeByPVCs() int32 {
	var n int32
	for _, pvc := range c.pvcs {
		n = max(n, min(pvc.Ordinal(), blueprint.MaxMembers)+1)
	}
	return n
}

// AllPVCsReplaced reports whether every PVC that held the data has given way to another of its name.
func (c Component) AllPVCsReplaced() bool {
	pvcs := c.DataPVCs(0, c.Size())
	return slices.ContainsFunc(pvcs, c.Workload().Volumes.replaced) &&
		!slices.ContainsFunc(pvcs, func(pvc PVC) bool { return c.entry.PVCUIDs[pvc.Name()] == pvc.UID() })
}

// DataIDOnPVCs returns the data that the PVCs, or else the volumeClaimTemplates, say that they hold.
func (c Component) DataIDOnPVCs() string {
	switch {
	case len(c.pvcs) > 0:
		return c.pvcs[0].DataID()
	case c.set.Exists() && len(c.set.set.Spec.VolumeClaimTemplates) > 0:
		return c.set.set.Spec.VolumeClaimTemplates[0].Annotations[objects.Data]
	}
	return ""
}
