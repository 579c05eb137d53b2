package render

import (
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/internal/objects"
)

// Member returns the pod and the PVCs that a StatefulSet's controller would make for an ordinal. It adopts that pod.
func Member(set *appsv1.StatefulSet, ordinal int32) (*corev1.Pod, []*corev1.PersistentVolumeClaim) {
	template, index := set.Spec.Template.DeepCopy(), strconv.Itoa(int(ordinal))
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Namespace, pod.Name = set.Namespace, set.Name+"-"+index
	pod.Spec.Hostname, pod.Spec.Subdomain = pod.Name, set.Spec.ServiceName
	pod.Labels = objects.Merged(pod.Labels, map[string]string{
		appsv1.StatefulSetPodNameLabel: pod.Name, appsv1.PodIndexLabel: index, appsv1.StatefulSetRevisionLabel: set.Status.UpdateRevision,
	})
	var pvcs []*corev1.PersistentVolumeClaim
	for _, t := range set.Spec.VolumeClaimTemplates {
		pvc := t.DeepCopy()
		pvc.Namespace, pvc.Name, pvc.Status = set.Namespace, t.Name+"-"+pod.Name, corev1.PersistentVolumeClaimStatus{}
		pvc.Labels = objects.Merged(pvc.Labels, set.Spec.Selector.MatchLabels)
		source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: pvc.Name}}
		pod.Spec.Volumes = slices.DeleteFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == t.Name })
		pvcs, pod.Spec.Volumes = append(pvcs, pvc), append(pod.Spec.Volumes, corev1.Volume{Name: t.Name, VolumeSource: source})
	}
	return pod, pvcs
}
