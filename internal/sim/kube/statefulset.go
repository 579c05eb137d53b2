package kube

import (
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/ballast-k8s/ballast/internal/sim/apiserver"
)

func (c *Cluster) syncStatefulSets() {
	for set := range apiserver.All[*appsv1.StatefulSet](c.API, apiserver.StatefulSets) {
		pods := c.adoptPods(set)
		c.reportStatefulSet(set, pods)
		if set.DeletionTimestamp == nil {
			c.keepHistory(set, pods)
			c.applyRetentionPolicy(set, pods)
			c.scale(set, pods)
		}
	}
}

func ordinalOf(name, prefix string) (int, bool) {
	rest, ok := strings.CutPrefix(name, prefix+"-")
	if !ok {
		return 0, false
	}
	n, err := strconv.Atoi(rest)
	return n, err == nil && n >= 0
}

// ordinalRange returns the first ordinal that the StatefulSet wants, and the one after its last.
func ordinalRange(set *appsv1.StatefulSet) (start, end int) {
	if set.Spec.Ordinals != nil {
		start = int(set.Spec.Ordinals.Start)
	}
	return start, start + int(*set.Spec.Replicas)
}

// adoptPods returns the StatefulSet's pods by ordinal, after adopting orphans and releasing pods
// that no longer match.
func (c *Cluster) adoptPods(set *appsv1.StatefulSet) map[int]*corev1.Pod {
	pods := map[int]*corev1.Pod{}
	for pod := range apiserver.All[*corev1.Pod](c.API, apiserver.Pods) {
		ordinal, named := ordinalOf(pod.Name, set.Name)
		if !named || pod.Namespace != set.Namespace {
			continue
		}
		selected, owner := apiserver.Selects(set.Spec.Selector, pod.Labels), metav1.GetControllerOfNoCopy(pod)
		switch ours := owner != nil && owner.UID == set.UID; {
		case ours && selected:
			pods[ordinal] = pod
		case set.DeletionTimestamp != nil:
		case ours:
			apiserver.Edit(c.API, apiserver.Pods, pod, func(p *corev1.Pod) { p.OwnerReferences = without(p.OwnerReferences, *owner) })
		case owner == nil && selected && pod.DeletionTimestamp == nil:
			pods[ordinal] = apiserver.Edit(c.API, apiserver.Pods, pod, func(p *corev1.Pod) {
				p.OwnerReferences = append(slices.Clip(p.OwnerReferences), *metav1.NewControllerRef(set, apiserver.StatefulSets.GVK))
			})
		}
	}
	return pods
}

func healthy(pod *corev1.Pod) bool {
	return pod != nil && pod.DeletionTimestamp == nil && apiserver.PodReady(pod)
}

func (c *Cluster) scale(set *appsv1.StatefulSet, pods map[int]*corev1.Pod) {
	start, end := ordinalRange(set)
	ordered := set.Spec.PodManagementPolicy == appsv1.OrderedReadyPodManagement
	for i := start; i < end; i++ {
		switch pod := pods[i]; {
		case pod == nil:
			if c.createPVCs(set, i) {
				c.create(apiserver.Pods, c.newPod(set, i))
			}
		case finished(pod):
			c.remove(apiserver.Pods, pod, gracefully)
		case lacksVolume(set, pod): // it tries to add the volume to the pod, which the server refuses, and gives up
			c.createPVCs(set, i)
			return
		case pod.Status.Phase == corev1.PodPending:
			c.createPVCs(set, i)
		}
		if ordered && !healthy(pods[i]) {
			return
		}
	}
	for _, i := range slices.Backward(slices.Sorted(maps.Keys(pods))) {
		if i < start || i >= end {
			c.remove(apiserver.Pods, pods[i], gracefully)
			if ordered {
				return
			}
		}
	}
	if set.Spec.UpdateStrategy.Type != appsv1.RollingUpdateStatefulSetStrategyType {
		return
	}
	if rolling := set.Spec.UpdateStrategy.RollingUpdate; rolling != nil {
		start += int(*rolling.Partition)
	}
	for i := end - 1; i >= start && pods[i] != nil; i-- {
		outdated := pods[i].Labels[appsv1.StatefulSetRevisionLabel] != c.revisionOf(set)
		if outdated {
			c.remove(apiserver.Pods, pods[i], gracefully)
		}
		if outdated || !healthy(pods[i]) {
			return
		}
	}
}

func lacksVolume(set *appsv1.StatefulSet, pod *corev1.Pod) bool {
	return slices.ContainsFunc(set.Spec.VolumeClaimTemplates, func(t corev1.PersistentVolumeClaim) bool {
		return !slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == t.Name })
	})
}

func podName(set *appsv1.StatefulSet, ordinal int) string {
	return set.Name + "-" + strconv.Itoa(ordinal)
}

// createPVCs creates a member's missing PVCs, and reports whether all of them can be used.
func (c *Cluster) createPVCs(set *appsv1.StatefulSet, ordinal int) bool {
	usable := true
	for i := range set.Spec.VolumeClaimTemplates {
		template := &set.Spec.VolumeClaimTemplates[i]
		name := template.Name + "-" + podName(set, ordinal)
		if have := c.API.Get(apiserver.Claims, set.Namespace, name); have != nil {
			usable = usable && have.GetDeletionTimestamp() == nil
			continue
		}
		pvc := template.DeepCopy()
		pvc.Namespace, pvc.Name = set.Namespace, name
		pvc.Labels = labels.Merge(pvc.Labels, set.Spec.Selector.MatchLabels)
		usable = c.create(apiserver.Claims, pvc) && usable
	}
	return usable
}

// applyRetentionPolicy implements the PVC retention policy as Kubernetes does, through the garbage
// collector. It makes the StatefulSet, or a pod that is about to be deleted, the owner of a PVC.
func (c *Cluster) applyRetentionPolicy(set *appsv1.StatefulSet, pods map[int]*corev1.Pod) {
	const remove = appsv1.DeletePersistentVolumeClaimRetentionPolicyType
	policy := set.Spec.PersistentVolumeClaimRetentionPolicy
	start, end := ordinalRange(set)
	for _, i := range slices.Sorted(maps.Keys(pods)) {
		var want []metav1.OwnerReference
		if policy.WhenScaled == remove && (i < start || i >= end) {
			want = append(want, *metav1.NewControllerRef(pods[i], apiserver.Pods.GVK))
		} else if policy.WhenDeleted == remove {
			want = append(want, *metav1.NewControllerRef(set, apiserver.StatefulSets.GVK))
		}
		for j := range set.Spec.VolumeClaimTemplates {
			pvc := apiserver.Lookup[*corev1.PersistentVolumeClaim](c.API, apiserver.Claims, set.Namespace, set.Spec.VolumeClaimTemplates[j].Name+"-"+pods[i].Name)
			if pvc == nil || pvc.DeletionTimestamp != nil {
				continue
			}
			refs := append(slices.DeleteFunc(slices.Clone(pvc.OwnerReferences), func(r metav1.OwnerReference) bool {
				return r.UID == set.UID || r.UID == pods[i].UID
			}), want...)
			if !slices.EqualFunc(refs, pvc.OwnerReferences, func(a, b metav1.OwnerReference) bool { return a.UID == b.UID }) {
				apiserver.Edit(c.API, apiserver.Claims, pvc, func(pvc *corev1.PersistentVolumeClaim) { pvc.OwnerReferences = refs })
			}
		}
	}
}

func (c *Cluster) newPod(set *appsv1.StatefulSet, ordinal int) *corev1.Pod {
	name := podName(set, ordinal)
	template, revision := c.templateFor(set, ordinal)
	pod := &corev1.Pod{Spec: template.Spec, ObjectMeta: metav1.ObjectMeta{
		Namespace: set.Namespace, Name: name, GenerateName: set.Name + "-",
		Annotations: template.Annotations, Finalizers: template.Finalizers,
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(set, apiserver.StatefulSets.GVK)},
		Labels: labels.Merge(template.Labels, labels.Set{
			appsv1.StatefulSetRevisionLabel: revision,
			appsv1.StatefulSetPodNameLabel:  name,
			appsv1.PodIndexLabel:            strconv.Itoa(ordinal),
		}),
	}}
	pod.Spec.Hostname, pod.Spec.Subdomain = name, set.Spec.ServiceName
	var claimed []corev1.Volume
	for i := range set.Spec.VolumeClaimTemplates {
		volume := set.Spec.VolumeClaimTemplates[i].Name
		pod.Spec.Volumes = slices.DeleteFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == volume })
		claimed = append(claimed, corev1.Volume{Name: volume, VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: volume + "-" + name},
		}})
	}
	pod.Spec.Volumes = append(claimed, pod.Spec.Volumes...)
	return pod
}

func (c *Cluster) reportStatefulSet(set *appsv1.StatefulSet, pods map[int]*corev1.Pod) {
	status := appsv1.StatefulSetStatus{
		ObservedGeneration: set.Generation, Replicas: int32(len(pods)),
		UpdateRevision: c.revisionOf(set), CurrentRevision: set.Status.CurrentRevision,
	}
	if status.CurrentRevision == "" {
		status.CurrentRevision = status.UpdateRevision
	}
	for _, pod := range pods {
		if apiserver.PodReady(pod) {
			status.ReadyReplicas++
			status.AvailableReplicas++
		}
		if pod.DeletionTimestamp != nil {
			continue
		}
		if pod.Labels[appsv1.StatefulSetRevisionLabel] == status.CurrentRevision {
			status.CurrentReplicas++
		}
		if pod.Labels[appsv1.StatefulSetRevisionLabel] == status.UpdateRevision {
			status.UpdatedReplicas++
		}
	}
	// Under OnDelete, Kubernetes 1.34 never advances the current revision.
	if set.Spec.UpdateStrategy.Type == appsv1.RollingUpdateStatefulSetStrategyType &&
		status.UpdatedReplicas == *set.Spec.Replicas && status.ReadyReplicas == status.Replicas && status.Replicas == status.UpdatedReplicas {
		status.CurrentRevision, status.CurrentReplicas = status.UpdateRevision, status.UpdatedReplicas
	}
	if !reflect.DeepEqual(&status, &set.Status) {
		apiserver.Edit(c.API, apiserver.StatefulSets, set, func(s *appsv1.StatefulSet) { s.Status = status })
	}
}
