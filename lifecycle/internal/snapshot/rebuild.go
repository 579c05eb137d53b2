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
	// Elsewhere says that the pod must also find another node than the member's.
	Elsewhere bool
}

// VolumeCheck returns the check for the rebuild that has been asked for, for as long as it could be of use.
func (c Component) VolumeCheck() (check VolumeCheck, found bool) {
	if !c.RebuildUndoable() || !c.set.Exists() && !c.ReplacesVolumes() || len(c.entry.Volumes) == 0 || c.WantsStop() {
		return VolumeCheck{}, false
	}
	set, job := c.set.set, c.entry.Rebuild
	if c.ReplacesVolumes() { // the StatefulSet may be waiting for this check
		set = c.target.rendered.StatefulSet()
		set.Spec.VolumeClaimTemplates = c.target.rendered.ClaimTemplates(c.entry.DataID)
	}
	pod, pvcs := render.VolumeCheck(set, c.names, c.spec.HelperMetadata, c.in.Owner.UID, job.Request)
	if check.Elsewhere = c.entry.Move.Request == job.Request; check.Elsewhere {
		render.KeepApart(pod, job.Member)
	}
	for _, want := range pvcs {
		check.Want = append(check.Want, ObjectOf(want))
		if live := find[*corev1.PersistentVolumeClaim](c.Cluster, objects.RefOf(want)); live != nil {
			check.PVCs = append(check.PVCs, pvcOf(live))
		}
	}
	check.Want, check.Pod = append(check.Want, ObjectOf(pod)), PodOf(find[*corev1.Pod](c.Cluster, objects.RefOf(pod)))
	return check, true
}

// Passed reports whether every trial PVC has a volume, and the pod a node if it must.
func (v VolumeCheck) Passed() bool {
	return lo.CountBy(v.PVCs, PVC.Bound) == len(v.Want)-1 && (!v.Elsewhere || v.Pod.NodeName() != "")
}

// Includes reports whether an object is one of the check's.
func (v VolumeCheck) Includes(o Object) bool {
	return slices.ContainsFunc(v.Want, func(want Object) bool { return want.Ref() == o.Ref() })
}

// NodeGuard returns the pod that keeps a member off the node that it is being moved from.
func (c Component) NodeGuard() (want Object, found bool) {
	move := c.entry.Move
	if move.Member == "" || !c.set.Exists() {
		return Object{}, false
	}
	return ObjectOf(render.NodeGuard(c.set.set, c.names, c.spec.HelperMetadata, c.in.Owner.UID, move.Member, move.Node)), true
}
