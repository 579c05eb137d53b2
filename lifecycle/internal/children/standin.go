package children

import (
	"slices"

	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/render"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// standInForController creates and deletes the pods that the StatefulSet controller would, while it cannot.
//
// Once a volume has been added, the controller tries to add it to each running pod, which the API server refuses. It then
// gives up before it gets to the pods with higher ordinals, and to those outside the range. That lasts until the last
// old pod has been replaced, and the primary's is the last, whatever its ordinal.
func standInForController(c snapshot.Component) decision.Decision {
	if !c.ReplacesVolumes() || !c.Set().Observed() || c.Set().Terminating() {
		return decision.Pass()
	}
	set, ordinals := c.Set().Copy(), c.Set().Range()
	stuck, found := lo.Find(c.Pods(), func(pod snapshot.Pod) bool { return ordinals.Contains(pod.Ordinal()) && lacksVolume(pod.Copy(), set) })
	if !found {
		return decision.Pass()
	}
	why := "the StatefulSet controller is held up by " + stuck.Name() + ", which lacks a new volume"
	surplus := lo.Reject(c.Pods(), func(pod snapshot.Pod, _ int) bool { return ordinals.Contains(pod.Ordinal()) })
	actions := decision.DeleteAll(decision.StageMember, surplus, plan.Disruptive, plan.ReplaceVolumes, "stop it, as "+why).Actions
	for ordinal := stuck.Ordinal() + 1; ordinal < ordinals.End(); ordinal++ {
		actions = append(actions, createMember(c, set, ordinal, "create it, as "+why)...)
	}
	return writeLive(actions...)
}

func lacksVolume(pod *corev1.Pod, set *appsv1.StatefulSet) bool {
	return slices.ContainsFunc(set.Spec.VolumeClaimTemplates, func(t corev1.PersistentVolumeClaim) bool {
		return !slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == t.Name })
	})
}

// createMember creates what a member lacks, once its old PVCs are gone.
func createMember(c snapshot.Component, set *appsv1.StatefulSet, ordinal int32, message string) (actions []plan.Action) {
	pod, pvcs := render.Member(set, ordinal)
	live := c.Pod(pod.Name)
	if live.Exists() && (live.NodeName() != "" || live.Terminating()) {
		return nil
	}
	for _, pvc := range pvcs {
		switch found := c.Object(objects.RefOf(pvc)); {
		case found.Terminating():
			return nil
		case !found.Exists():
			actions = append(actions, decision.Create(decision.StageData, pvc, plan.ReplaceVolumes, message))
		}
	}
	if !live.Exists() {
		actions = append(actions, decision.Create(decision.StageMember, pod, plan.ReplaceVolumes, message))
	}
	return actions
}
