package kube

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/internal/sim/apiserver"
)

const resizeDelay = time.Second

// syncClaims binds claims, grows them, and protects those in use. A claim that names a volume gets
// that volume, with whatever it last held: that is how a restore brings data back.
func (c *Cluster) syncClaims() {
	for claim := range apiserver.All[*corev1.PersistentVolumeClaim](c.API, apiserver.Claims) {
		switch {
		case claim.DeletionTimestamp != nil:
			if slices.Contains(claim.Finalizers, apiserver.ClaimProtection) && c.userOf(claim) == nil {
				apiserver.Edit(c.API, apiserver.Claims, claim, func(claim *corev1.PersistentVolumeClaim) {
					claim.Finalizers = without(claim.Finalizers, apiserver.ClaimProtection)
				})
			}
		case claim.Status.Phase != corev1.ClaimBound:
			if c.classFault(claim) != NeverBinds {
				c.provide(claim)
			}
		case claim.Spec.Resources.Requests.Storage().Cmp(*claim.Status.Capacity.Storage()) > 0:
			c.grow(claim)
		}
	}
}

func (c *Cluster) classFault(claim *corev1.PersistentVolumeClaim) ClassFault {
	return c.Faults.Classes[*claim.Spec.StorageClassName]
}

// provide gives a claim all that it asks for.
func (c *Cluster) provide(claim *corev1.PersistentVolumeClaim) {
	apiserver.Edit(c.API, apiserver.Claims, claim, func(claim *corev1.PersistentVolumeClaim) {
		if claim.Spec.VolumeName == "" {
			claim.Spec.VolumeName = "pvc-" + string(claim.UID)
		}
		claim.Status = corev1.PersistentVolumeClaimStatus{
			Phase: corev1.ClaimBound, AccessModes: claim.Spec.AccessModes, Capacity: claim.Spec.Resources.Requests,
		}
	})
}

// grow expands the volume and then, on the node that mounts it, the file system.
func (c *Cluster) grow(claim *corev1.PersistentVolumeClaim) {
	enter := func(step corev1.PersistentVolumeClaimConditionType) {
		apiserver.Edit(c.API, apiserver.Claims, claim, func(claim *corev1.PersistentVolumeClaim) {
			claim.Status.Conditions = []corev1.PersistentVolumeClaimCondition{{Type: step, Status: corev1.ConditionTrue, LastTransitionTime: c.now()}}
		})
	}
	if len(claim.Status.Conditions) == 0 {
		enter(corev1.PersistentVolumeClaimResizing)
		return
	}
	step, fault := claim.Status.Conditions[0], c.classFault(claim)
	if step.Type == corev1.PersistentVolumeClaimResizing {
		if fault != NeverGrows && c.Due(step.LastTransitionTime.Add(resizeDelay)) {
			enter(corev1.PersistentVolumeClaimFileSystemResizePending)
		}
	} else if pod := c.userOf(claim); pod != nil && (fault != GrowsOffline || !pod.CreationTimestamp.Before(&step.LastTransitionTime)) {
		c.provide(claim)
	}
}

// userOf returns a scheduled pod that refers to the claim, or nil.
func (c *Cluster) userOf(claim *corev1.PersistentVolumeClaim) *corev1.Pod {
	for pod := range apiserver.All[*corev1.Pod](c.API, apiserver.Pods) {
		if pod.Namespace == claim.Namespace && pod.Spec.NodeName != "" && slices.Contains(claimNames(pod), claim.Name) {
			return pod
		}
	}
	return nil
}

func claimNames(pod *corev1.Pod) (names []string) {
	for i := range pod.Spec.Volumes {
		if source := pod.Spec.Volumes[i].PersistentVolumeClaim; source != nil {
			names = append(names, source.ClaimName)
		}
	}
	return names
}
