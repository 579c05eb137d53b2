package kube

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/internal/sim/apiserver"
)

const resizeDelay = time.Second

// syncPVCs binds and expands PVCs, and protects those in use. A PVC that names a volume is bound to
// that volume with its existing content, which is how a restore brings data back.
func (c *Cluster) syncPVCs() {
	for pvc := range apiserver.All[*corev1.PersistentVolumeClaim](c.API, apiserver.Claims) {
		switch {
		case pvc.DeletionTimestamp != nil:
			if slices.Contains(pvc.Finalizers, apiserver.ClaimProtection) && c.userOf(pvc) == nil {
				apiserver.Edit(c.API, apiserver.Claims, pvc, func(pvc *corev1.PersistentVolumeClaim) {
					pvc.Finalizers = without(pvc.Finalizers, apiserver.ClaimProtection)
				})
			}
		case pvc.Status.Phase != corev1.ClaimBound:
			if c.classFault(pvc) != NeverBinds {
				c.provision(pvc)
			}
		case pvc.Spec.Resources.Requests.Storage().Cmp(*pvc.Status.Capacity.Storage()) > 0:
			c.grow(pvc)
		}
	}
}

func (c *Cluster) classFault(pvc *corev1.PersistentVolumeClaim) ClassFault {
	return c.Faults.Classes[*pvc.Spec.StorageClassName]
}

// provision gives a PVC everything that it requests.
func (c *Cluster) provision(pvc *corev1.PersistentVolumeClaim) {
	apiserver.Edit(c.API, apiserver.Claims, pvc, func(pvc *corev1.PersistentVolumeClaim) {
		if pvc.Spec.VolumeName == "" {
			pvc.Spec.VolumeName = "pvc-" + string(pvc.UID)
		}
		pvc.Status = corev1.PersistentVolumeClaimStatus{
			Phase: corev1.ClaimBound, AccessModes: pvc.Spec.AccessModes, Capacity: pvc.Spec.Resources.Requests,
		}
	})
}

// grow expands the volume and then, on the node that mounts it, the file system.
func (c *Cluster) grow(pvc *corev1.PersistentVolumeClaim) {
	enter := func(step corev1.PersistentVolumeClaimConditionType) {
		apiserver.Edit(c.API, apiserver.Claims, pvc, func(pvc *corev1.PersistentVolumeClaim) {
			pvc.Status.Conditions = []corev1.PersistentVolumeClaimCondition{{Type: step, Status: corev1.ConditionTrue, LastTransitionTime: c.now()}}
		})
	}
	if len(pvc.Status.Conditions) == 0 {
		enter(corev1.PersistentVolumeClaimResizing)
		return
	}
	step, fault := pvc.Status.Conditions[0], c.classFault(pvc)
	if step.Type == corev1.PersistentVolumeClaimResizing {
		if fault != NeverGrows && c.Due(step.LastTransitionTime.Add(resizeDelay)) {
			enter(corev1.PersistentVolumeClaimFileSystemResizePending)
		}
	} else if pod := c.userOf(pvc); pod != nil && (fault != GrowsOffline || !pod.CreationTimestamp.Before(&step.LastTransitionTime)) {
		c.provision(pvc)
	}
}

// userOf returns a scheduled pod that refers to the PVC, or nil.
func (c *Cluster) userOf(pvc *corev1.PersistentVolumeClaim) *corev1.Pod {
	for pod := range apiserver.All[*corev1.Pod](c.API, apiserver.Pods) {
		if pod.Namespace == pvc.Namespace && pod.Spec.NodeName != "" && slices.Contains(pvcNames(pod), pvc.Name) {
			return pod
		}
	}
	return nil
}

func pvcNames(pod *corev1.Pod) (names []string) {
	for i := range pod.Spec.Volumes {
		if source := pod.Spec.Volumes[i].PersistentVolumeClaim; source != nil {
			names = append(names, source.ClaimName)
		}
	}
	return names
}
