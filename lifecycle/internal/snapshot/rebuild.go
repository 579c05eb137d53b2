package snapshot

import (
	"slices"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/render"
)

// RebuildUndoable reports whether a rebuild has been asked for, and has destroyed nothing yet. A member that
// has PVCs loses nothing with its pod, which a drain may take at any time.
func (c Component) RebuildUndoable() bool {
	job, pod := c.entry.Rebuild, c.Pod(c.entry.Rebuild.Member)
	old := lo.Filter(c.pvcs, func(pvc PVC, _ int) bool { return slices.Contains(job.UIDs, pvc.UID()) })
	if len(old) == 0 {
		return slices.Contains(job.UIDs, pod.UID()) && !pod.Terminating()
	}
	return !slices.ContainsFunc(old, PVC.Terminating)
}

// VolumeCheck shows that a member's new volumes would bind, before a rebuild destroys its old ones.
type VolumeCheck struct {
	// Want are the trial PVCs and their pod, as they are rendered.
	Want []Object
	// Pod and PVCs are those of them that exist.
	Pod  Pod
	PVCs []PVC
}

// VolumeCheck returns the check for the rebuild that has been asked for, for as long as it could be of use.
func (c Component) VolumeCheck() (check VolumeCheck, found bool) {
	if !c.RebuildUndoable() || !c.set.Exists() || len(c.set.set.Spec.VolumeClaimTemplates) == 0 || c.WantsStop() {
		return VolumeCheck{}, false
	}
	pod, pvcs := render.VolumeCheck(c.set.set, c.names, c.spec.HelperMetadata, c.in.Owner.UID, c.entry.Rebuild.Request)
	for _, want := range pvcs {
		check.Want = append(check.Want, ObjectOf(want))
		if live := find[*corev1.PersistentVolumeClaim](c.Cluster, objects.RefOf(want)); live != nil {
			check.PVCs = append(check.PVCs, pvcOf(live))
		}
	}
	check.Want, check.Pod = append(check.Want, ObjectOf(pod)), PodOf(find[*corev1.Pod](c.Cluster, objects.RefOf(pod)))
	return check, true
}

// Passed reports whether every trial PVC has a volume.
func (v VolumeCheck) Passed() bool { return lo.CountBy(v.PVCs, PVC.Bound) == len(v.Want)-1 }

// Includes reports whether an object is one of the check's.
func (v VolumeCheck) Includes(o Object) bool {
	return slices.ContainsFunc(v.Want, func(want Object) bool { return want.Ref() == o.Ref() })
}
