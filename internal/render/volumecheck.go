package render

import (
	"cmp"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/topology"
)

// VolumeCheck returns PVCs like those that a StatefulSet would make for a member, and a pod that refers to
// them. A class with WaitForFirstConsumer binds nothing until the scheduler has placed such a pod.
//
// The pod has the members' security contexts, so that whatever admits them admits it. It mounts nothing and
// runs none of their code. The names follow from id and from the content, so an edit makes a new check.
func VolumeCheck(set *appsv1.StatefulSet, names topology.Names, own topology.Metadata, owner types.UID, id string) (*corev1.Pod, []*corev1.PersistentVolumeClaim) {
	pod := idlePod(set, names, own, "/ballast-only-binds-these-volumes")
	pod.Name = helperName(names, "volumes", objects.Digest(id, withMetadata(objects.Hash(pod.Spec), own), objects.Hash(set.Spec.VolumeClaimTemplates)))

	var pvcs []*corev1.PersistentVolumeClaim
	for _, template := range set.Spec.VolumeClaimTemplates {
		pvc := &corev1.PersistentVolumeClaim{Spec: *template.Spec.DeepCopy(), ObjectMeta: metav1.ObjectMeta{
			Namespace: set.Namespace, Name: template.Name + "-" + pod.Name,
			Labels: helperLabels(names),
		}}
		objects.Stamp(pvc, owner)
		source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: pvc.Name}}
		pvcs, pod.Spec.Volumes = append(pvcs, pvc), append(pod.Spec.Volumes, corev1.Volume{Name: template.Name, VolumeSource: source})
	}
	objects.Stamp(pod, owner)
	return pod, pvcs
}

// idlePod returns a pod that is admitted wherever the members are, and needs next to nothing.
func idlePod(set *appsv1.StatefulSet, names topology.Names, own topology.Metadata, command ...string) *corev1.Pod {
	member := set.Spec.Template.Spec.DeepCopy()
	main := cmp.Or(containerNamed(member, names.Component), &corev1.Container{})
	pod := &corev1.Pod{ObjectMeta: helperPodMeta(names, own), Spec: helperPodSpec(member)}
	pod.Spec.AutomountServiceAccountToken, pod.Spec.TerminationGracePeriodSeconds = new(false), new(int64(1))
	pod.Spec.SecurityContext = member.SecurityContext
	pod.Spec.Containers = []corev1.Container{{
		Name: "check", Image: main.Image, ImagePullPolicy: main.ImagePullPolicy, Command: command,
		Resources: leastResources(), SecurityContext: main.SecurityContext,
	}}
	pod.Namespace = set.Namespace
	return pod
}

// NodeGuard returns a pod that sits on a node, and whose anti-affinity keeps one member from being scheduled there. The
// member's own pod cannot say that, as all come from one template. It works even if the image has no sleep.
func NodeGuard(set *appsv1.StatefulSet, names topology.Names, own topology.Metadata, owner types.UID, member, node string) *corev1.Pod {
	pod := idlePod(set, names, own, "sleep", "2147483647")
	pod.Name = helperName(names, "move", objects.Digest(member, node))
	pod.Spec.NodeName, pod.Spec.RestartPolicy, pod.Spec.NodeSelector, pod.Spec.Affinity = node, corev1.RestartPolicyAlways, nil, nil
	KeepApart(pod, member)
	objects.Annotate(pod, objects.KeepsOff, member)
	objects.Stamp(pod, owner)
	return pod
}

// KeepApart keeps a helper pod and a member from being scheduled onto each other's node.
func KeepApart(pod *corev1.Pod, member string) {
	pod.Spec.Affinity = cmp.Or(pod.Spec.Affinity, &corev1.Affinity{})
	pod.Spec.Affinity.PodAntiAffinity = &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{
		TopologyKey:   corev1.LabelHostname,
		LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{appsv1.StatefulSetPodNameLabel: member}},
	}}}
}
