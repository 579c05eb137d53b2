package children

import (
	"fmt"
	"slices"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/remedy"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// GrowVolumes raises the PVCs' requests. It needs no pod, as a full disk may be why there is none.
func GrowVolumes(c snapshot.Component) decision.Decision {
	var d decision.Decision
	for _, v := range c.Volumes() {
		if v.ShrinksFrom != nil {
			d.Waits = append(d.Waits, plan.Wait{
				Reason: plan.ShrinkRefused, Target: c.SetRef(), Blocked: true,
				Message: fmt.Sprintf("%s: %s is less than the %s that the PVCs have, and volumes cannot shrink", v.Path, &v.Size, v.ShrinksFrom),
				Remedy:  fmt.Sprintf("Set it back to %s. The rest of the spec is applied.", v.ShrinksFrom),
			})
			continue
		}
		for _, pvc := range v.PVCs {
			d = d.And(growPVC(c, pvc, v.Size))
		}
	}
	return d
}

func growPVC(c snapshot.Component, pvc snapshot.PVC, size resource.Quantity) decision.Decision {
	member := c.Binding().Member(pvc.Ordinal())
	switch {
	case !pvc.Bound(): // the server resizes no other
		return decision.Pass()
	case pvc.Request().Cmp(size) < 0:
		spec := decision.Fields{"resources": decision.Fields{"requests": decision.Fields{"storage": size}}}
		// It goes last, so that a class that cannot expand holds nothing else up.
		return write(decision.Patch(decision.StageMember, pvc.Object, nil, spec, plan.GrowVolume, fmt.Sprintf("grow it from %s to %s", pvc.Request(), &size)))
	case pvc.Capacity().Cmp(size) < 0 && c.Pod(member).Exists(): // a file system grows only when it is mounted
		return decision.Decision{Waits: []plan.Wait{{
			Reason: plan.VolumeResizing, Target: pvc.Ref(), Since: c.LastChange(),
			Message: fmt.Sprintf("%s is growing from %s to %s", pvc.Ref(), pvc.Capacity(), &size),
			Remedy: fmt.Sprintf("See how far it is with %s. If its driver cannot grow a mounted volume, run %s.",
				remedy.Kubectl(c.Cluster, "describe pvc", pvc.Name()), remedy.Restart(c, member)),
		}}}
	}
	return decision.Pass()
}

// spentVolumeChecks removes the trial PVCs, and their pods, that no rebuild waits for any more.
func spentVolumeChecks(c snapshot.Component) []plan.Action {
	check, _ := c.VolumeCheck()
	spent := lo.Filter(c.Labelled(c.Name()), func(o snapshot.Object, _ int) bool { return ofVolumeCheck(o) && c.Manages(o) && !check.Includes(o) })
	return decision.DeleteAll(decision.StageMember, spent, plan.Safe, plan.RemoveObject, "its volume check is over").Actions
}

// ofVolumeCheck tells a volume check's PVCs and pod from other helpers, none of which has a PVC.
func ofVolumeCheck(o snapshot.Object) bool {
	if !o.Helper() {
		return false
	}
	pod, isPod := o.Copy().(*corev1.Pod)
	return o.Kind() == objects.Claim || isPod && slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.PersistentVolumeClaim != nil })
}
