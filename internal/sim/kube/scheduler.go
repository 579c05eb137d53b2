package kube

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/internal/sim/apiserver"
)

// schedule puts each new pod on the emptiest node that fits it. Nodes have unlimited capacity.
func (c *Cluster) schedule() {
	for pod := range apiserver.All[*corev1.Pod](c.API, apiserver.Pods) {
		if pod.Spec.NodeName != "" || pod.DeletionTimestamp != nil {
			continue
		}
		node, why := c.place(pod)
		condition := corev1.PodCondition{Type: corev1.PodScheduled, Status: corev1.ConditionTrue}
		if node == "" {
			condition.Status, condition.Reason = corev1.ConditionFalse, corev1.PodReasonUnschedulable
			condition.Message = fmt.Sprintf("0/%d nodes are available: %s.", len(c.API.List(apiserver.Nodes)), why)
		}
		if conditions := c.withConditions(pod.Status.Conditions, condition); node != "" || !slices.Equal(conditions, pod.Status.Conditions) {
			apiserver.Edit(c.API, apiserver.Pods, pod, func(p *corev1.Pod) { p.Spec.NodeName, p.Status.Conditions = node, conditions })
		}
	}
}

func (c *Cluster) place(pod *corev1.Pod) (best, why string) {
	for _, name := range pvcNames(pod) {
		switch pvc := apiserver.Lookup[*corev1.PersistentVolumeClaim](c.API, apiserver.Claims, pod.Namespace, name); {
		case pvc == nil:
			return "", fmt.Sprintf("persistentvolumeclaim %q not found", name)
		case pvc.GetDeletionTimestamp() != nil:
			return "", fmt.Sprintf("persistentvolumeclaim %q is being deleted", name)
		case pvc.Status.Phase != corev1.ClaimBound:
			return "", "pod has unbound immediate PersistentVolumeClaims"
		}
	}
	load := map[string]int{}
	for other := range apiserver.All[*corev1.Pod](c.API, apiserver.Pods) {
		if !finished(other) {
			load[other.Spec.NodeName]++
		}
	}
	refusals := map[string]int{}
	for node := range apiserver.All[*corev1.Node](c.API, apiserver.Nodes) {
		if refusal := c.refusal(pod, node); refusal != "" {
			refusals[refusal]++
		} else if best == "" || load[node.Name] < load[best] {
			best = node.Name
		}
	}
	var reasons []string
	for _, refusal := range slices.Sorted(maps.Keys(refusals)) {
		reasons = append(reasons, fmt.Sprintf("%d node(s) %s", refusals[refusal], refusal))
	}
	return best, strings.Join(reasons, ", ")
}

func (c *Cluster) refusal(pod *corev1.Pod, node *corev1.Node) string {
	if node.Spec.Unschedulable {
		return "were unschedulable"
	}
	for _, taint := range node.Spec.Taints {
		if taint.Effect != corev1.TaintEffectPreferNoSchedule && toleration(pod, taint) == nil {
			return fmt.Sprintf("had untolerated taint {%s: %s}", taint.Key, taint.Value)
		}
	}
	if !apiserver.HasLabels(node.Labels, pod.Spec.NodeSelector) {
		return "didn't match Pod's node affinity/selector"
	}
	for other := range apiserver.All[*corev1.Pod](c.API, apiserver.Pods) {
		if other.Namespace == pod.Namespace && !finished(other) && (c.repels(pod, other, node, other.Spec.NodeName) || c.repels(other, pod, node, other.Spec.NodeName)) {
			return "didn't match pod anti-affinity rules"
		}
	}
	return ""
}

// repels reports whether one pod's anti-affinity keeps it and another from being on two nodes.
func (c *Cluster) repels(pod, other *corev1.Pod, node *corev1.Node, otherNode string) bool {
	if pod.Spec.Affinity == nil || pod.Spec.Affinity.PodAntiAffinity == nil {
		return false
	}
	return slices.ContainsFunc(pod.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution, func(term corev1.PodAffinityTerm) bool {
		domain, known := node.Labels[term.TopologyKey]
		host := c.API.Get(apiserver.Nodes, "", otherNode)
		return known && host != nil && host.GetLabels()[term.TopologyKey] == domain && apiserver.Selects(term.LabelSelector, other.Labels)
	})
}

func toleration(pod *corev1.Pod, taint corev1.Taint) *corev1.Toleration {
	for i, t := range pod.Spec.Tolerations {
		if (t.Effect == "" || t.Effect == taint.Effect) && (t.Key == "" || t.Key == taint.Key) &&
			(t.Operator == corev1.TolerationOpExists || t.Value == taint.Value) {
			return &pod.Spec.Tolerations[i]
		}
	}
	return nil
}

// withConditions returns a copy of have with the conditions set, and their transition times kept.
func (c *Cluster) withConditions(have []corev1.PodCondition, set ...corev1.PodCondition) []corev1.PodCondition {
	out := slices.Clone(have)
	for _, condition := range set {
		condition.LastTransitionTime = c.now()
		i := slices.IndexFunc(out, func(o corev1.PodCondition) bool { return o.Type == condition.Type })
		if i < 0 {
			out = append(out, condition)
			continue
		}
		if out[i].Status == condition.Status {
			condition.LastTransitionTime = out[i].LastTransitionTime
		}
		out[i] = condition
	}
	return out
}
