package children

import (
	"fmt"
	"slices"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/diagnosis"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// GrowVolumes brings the PVCs' requests to the spec's sizes. It needs no pod, as a full disk may be why there is none.
func GrowVolumes(c snapshot.Component) decision.Decision {
	var d decision.Decision
	for _, v := range c.Volumes() {
		// Kubernetes lets a request be lowered for as long as it stays above the capacity.
		if grown := lo.Filter(v.Lowered, func(pvc snapshot.PVC, _ int) bool { return pvc.Capacity().Cmp(v.Size) >= 0 }); len(grown) > 0 {
			d.Waits = append(d.Waits, shrinkRefused(c, v, lo.MaxBy(grown, func(a, b snapshot.PVC) bool { return a.Capacity().Cmp(*b.Capacity()) > 0 })))
			continue
		}
		// One that is to be replaced grows only in an outage, which its being full may have caused. Its class may not allow it.
		for _, pvc := range slices.Concat(v.PVCs, lo.Ternary(c.Serves(), nil, v.Outgoing)) {
			d = d.And(resizePVC(c, v, pvc))
		}
	}
	return d
}

func shrinkRefused(c snapshot.Component, v snapshot.Volume, largest snapshot.PVC) plan.Wait {
	w := plan.Wait{
		Reason: plan.ShrinkRefused, Target: c.SetRef(), Blocked: true,
		Message: fmt.Sprintf("%s: %s is less than the %s that the PVCs have, and volumes cannot shrink", v.Path, &v.Size, largest.Request()),
		Remedy:  fmt.Sprintf("Set it back to %s. The rest of the spec is applied.", largest.Request()),
	}
	if c.Refills() {
		w.Remedy += " Or set " + c.Field("replaceVolumes") + ", and each member in turn discards its data and copies the others'."
	}
	if largest.Capacity().Cmp(*largest.Request()) < 0 {
		w.Message = fmt.Sprintf("%s: %s asks for %s, and Kubernetes lowers that only to a size above its capacity", v.Path, largest.Ref(), largest.Request())
		w.Remedy = fmt.Sprintf("Set it to more than %s. The rest of the spec is applied.", largest.Capacity())
	}
	return w
}

func resizePVC(c snapshot.Component, v snapshot.Volume, pvc snapshot.PVC) decision.Decision {
	request := func(message string) decision.Decision {
		spec := decision.Fields{"resources": decision.Fields{"requests": decision.Fields{"storage": v.Size}}}
		return write(decision.Alone(decision.Patch(decision.StageMember, pvc.Object, nil, spec, plan.GrowVolume, message))...)
	}
	switch {
	case !pvc.Bound(): // the server resizes no other
		return decision.Pass()
	case pvc.Request().Cmp(v.Size) < 0:
		return request(fmt.Sprintf("grow it from %s to %s", pvc.Request(), &v.Size))
	case slices.Contains(v.Lowered, pvc):
		return request(fmt.Sprintf("grow it to %s, and not to %s", &v.Size, pvc.Request()))
	case pvc.Capacity().Cmp(v.Size) < 0 && c.Pod(c.Binding().Member(pvc.Ordinal())).Exists(): // a file system grows only when it is mounted
		return diagnosis.Resizing(c, pvc, v.Size)
	}
	return decision.Pass()
}

// spentVolumeChecks removes the trial PVCs, and their pods, that no rebuild waits for any more.
func spentVolumeChecks(c snapshot.Component) []plan.Action {
	check, _ := c.VolumeCheck()
	spent := lo.Filter(c.Labelled(c.Name()), func(o snapshot.Object, _ int) bool { return ofVolumeCheck(c, o) && c.Manages(o) && !check.Includes(o) })
	return decision.DeleteAll(decision.StageMember, spent, plan.Safe, plan.RemoveObject, "its volume check is over").Actions
}

// ofVolumeCheck tells a volume check's PVCs and pod from other helpers, none of which has a PVC.
func ofVolumeCheck(c snapshot.Component, o snapshot.Object) bool {
	if !c.IsHelper(o) {
		return false
	}
	pod, isPod := o.Copy().(*corev1.Pod)
	return o.Kind() == objects.Claim || isPod && slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.PersistentVolumeClaim != nil })
}

// nodeGuard runs the helper pod of a move while there is one, and removes every other such pod.
func nodeGuard(c snapshot.Component) []plan.Action {
	want, wanted := c.NodeGuard()
	wanted = wanted && !c.WantsStop()
	spent := lo.Filter(c.HelperPods(), func(pod snapshot.Pod, _ int) bool {
		return isNodeGuard(pod) && c.Manages(pod.Object) && (!wanted || pod.Name() != want.Name())
	})
	actions := decision.DeleteAll(decision.StageMember, spent, plan.Safe, plan.RemoveObject, "its move is over").Actions
	if move := c.Entry().Move; wanted && !c.Object(want.Ref()).Exists() {
		actions = append(actions, decision.CreateHelper(c, want, plan.MoveMember, "keep "+move.Member+" off "+move.Node))
	}
	return actions
}

func isNodeGuard(pod snapshot.Pod) bool { return pod.Annotation(objects.KeepsOff) != "" }
