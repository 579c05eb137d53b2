package kube

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/internal/sim/apiserver"
)

// syncClaims binds claims, grows them, and protects those in use. A claim that names a volume gets
// that volume, with whatever it last held: that is how a restore brings data back.
func (c *Cluster) syncClaims() {
	for claim := range apiserver.All[*corev1.PersistentVolumeClaim](c.API, apiserver.Claims) {
		switch {
		case claim.DeletionTimestamp != nil:
			if slices.Contains(claim.Finalizers, apiserver.ClaimProtection) && !c.inUse(claim) {
				apiserver.Edit(c.API, apiserver.Claims, claim, func(claim *corev1.PersistentVolumeClaim) {
					claim.Finalizers = without(claim.Finalizers, apiserver.ClaimProtection)
				})
			}
		case claim.Status.Phase != corev1.ClaimBound || claim.Spec.Resources.Requests.Storage().Cmp(*claim.Status.Capacity.Storage()) > 0:
			apiserver.Edit(c.API, apiserver.Claims, claim, func(claim *corev1.PersistentVolumeClaim) {
				if claim.Spec.VolumeName == "" {
					claim.Spec.VolumeName = "pvc-" + string(claim.UID)
				}
				claim.Status = corev1.PersistentVolumeClaimStatus{
					Phase: corev1.ClaimBound, AccessModes: claim.Spec.AccessModes, Capacity: claim.Spec.Resources.Requests,
				}
			})
		}
	}
}

func (c *Cluster) inUse(claim *corev1.PersistentVolumeClaim) bool {
	for pod := range apiserver.All[*corev1.Pod](c.API, apiserver.Pods) {
		if pod.Namespace == claim.Namespace && pod.Spec.NodeName != "" && slices.Contains(claimNames(pod), claim.Name) {
			return true
		}
	}
	return false
}

func claimNames(pod *corev1.Pod) (names []string) {
	for i := range pod.Spec.Volumes {
		if source := pod.Spec.Volumes[i].PersistentVolumeClaim; source != nil {
			names = append(names, source.ClaimName)
		}
	}
	return names
}
