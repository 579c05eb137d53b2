package snapshot

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Ephemeral reports whether all that the members write goes with their pods. That takes more than having
// no PVCs, as the spec's template may mount a hostPath or a network share. Any such mount may hold the
// data, whether the StatefulSet has it or is about to.
func (c Component) Ephemeral() bool {
	return len(c.entry.Volumes) == 0 && !writesToLastingVolume(&c.target.rendered.Template.Spec) &&
		(!c.set.Exists() || !writesToLastingVolume(&c.set.set.Spec.Template.Spec))
}

func writesToLastingVolume(pod *corev1.PodSpec) bool {
	writable := map[string]bool{}
	for _, container := range pod.Containers {
		for _, mount := range container.VolumeMounts {
			writable[mount.Name] = writable[mount.Name] || !mount.ReadOnly
		}
	}
	return slices.ContainsFunc(pod.Volumes, func(v corev1.Volume) bool {
		goesWithPod := v.EmptyDir != nil || v.Ephemeral != nil || v.ConfigMap != nil || v.Secret != nil ||
			v.DownwardAPI != nil || v.Projected != nil || v.Image != nil || v.VolumeSource == corev1.VolumeSource{}
		return writable[v.Name] && !goesWithPod
	})
}
