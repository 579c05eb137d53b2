package ha

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// RestrictedPod returns a base pod spec for a preset's template. The pod meets the restricted Pod
// Security Standard and prefers a node that has no other member. It runs with id as its user and
// group, which also own its volumes. Its only container is main, which gets the component's name
// and image and no privileges.
func (s Site) RestrictedPod(id int64, main corev1.Container) corev1.PodSpec {
	main.Name, main.Image = s.Component.Name, s.Component.Image
	main.SecurityContext = &corev1.SecurityContext{
		AllowPrivilegeEscalation: new(false),
		Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
	}
	return corev1.PodSpec{
		SecurityContext: &corev1.PodSecurityContext{
			RunAsNonRoot:        new(true),
			RunAsUser:           new(id),
			RunAsGroup:          new(id),
			FSGroup:             new(id),
			FSGroupChangePolicy: new(corev1.FSGroupChangeOnRootMismatch),
			SeccompProfile:      &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
		Affinity: &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
			PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{{
				Weight: 100,
				PodAffinityTerm: corev1.PodAffinityTerm{
					TopologyKey:   corev1.LabelHostname,
					LabelSelector: &metav1.LabelSelector{MatchLabels: s.Names().Labels()},
				},
			}},
		}},
		Containers: []corev1.Container{main},
	}
}
