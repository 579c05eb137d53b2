package kube

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/internal/sim/apiserver"
)

// nodeGrace is how long a node may be silent before it counts as unreachable.
const nodeGrace = 50 * time.Second

// KillNode cuts a node's power. Its pods die immediately, but their status does not change until
// the control plane notices.
func (c *Cluster) KillNode(name string) {
	if _, down := c.down[name]; !down {
		c.down[name] = c.API.Now
	}
	for _, s := range c.sandboxes {
		if s.pod.Spec.NodeName == name {
			c.halt(s, false)
		}
	}
	c.Poke()
}

// StartNode brings a killed node back. Its kubelet starts the pods that are still bound to it.
func (c *Cluster) StartNode(name string) {
	if _, down := c.down[name]; !down {
		return
	}
	delete(c.down, name)
	for _, s := range c.sandboxes {
		if s.pod.Spec.NodeName == name {
			s.since = c.API.Now
		}
	}
	c.Poke()
}

// syncNodes is the node lifecycle controller, eviction by taint, and the pod garbage collector.
func (c *Cluster) syncNodes() {
	for node := range apiserver.All[*corev1.Node](c.API, apiserver.Nodes) {
		since, down := c.down[node.Name]
		c.reportNode(node, down && c.Due(since.Add(nodeGrace)))
	}
	for pod := range apiserver.All[*corev1.Pod](c.API, apiserver.Pods) {
		if pod.Spec.NodeName == "" {
			continue
		}
		node := apiserver.Lookup[*corev1.Node](c.API, apiserver.Nodes, "", pod.Spec.NodeName)
		switch lost := node != nil && nodeStatus(node) == corev1.ConditionUnknown; {
		case node == nil, lost && pod.DeletionTimestamp != nil && tainted(node, corev1.TaintNodeOutOfService):
			c.remove(apiserver.Pods, pod, atOnce)
		case lost && apiserver.PodReady(pod):
			apiserver.Edit(c.API, apiserver.Pods, pod, func(p *corev1.Pod) {
				p.Status.Conditions = c.withConditions(p.Status.Conditions, corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionFalse})
			})
		case pod.DeletionTimestamp == nil && c.expelled(pod, node):
			c.remove(apiserver.Pods, pod, gracefully)
		}
	}
}

func (c *Cluster) expelled(pod *corev1.Pod, node *corev1.Node) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool {
		if taint.Effect != corev1.TaintEffectNoExecute {
			return false
		}
		t := toleration(pod, taint)
		return t == nil || t.TolerationSeconds != nil && taint.TimeAdded != nil &&
			c.Due(taint.TimeAdded.Add(time.Duration(*t.TolerationSeconds)*time.Second))
	})
}

func (c *Cluster) reportNode(node *corev1.Node, lost bool) {
	ready := corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady", LastTransitionTime: c.now()}
	if lost {
		ready.Status, ready.Reason, ready.Message = corev1.ConditionUnknown, "NodeStatusUnknown", "Kubelet stopped posting node status."
	}
	if nodeStatus(node) == ready.Status && tainted(node, corev1.TaintNodeUnschedulable) == node.Spec.Unschedulable {
		return
	}
	apiserver.Edit(c.API, apiserver.Nodes, node, func(n *corev1.Node) {
		if nodeStatus(n) != ready.Status {
			n.Status.Conditions = []corev1.NodeCondition{ready}
			setTaint(n, lost, corev1.Taint{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoSchedule})
			setTaint(n, lost, corev1.Taint{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoExecute, TimeAdded: new(c.now())})
		}
		setTaint(n, n.Spec.Unschedulable, corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule})
	})
}

func setTaint(node *corev1.Node, on bool, taint corev1.Taint) {
	node.Spec.Taints = slices.DeleteFunc(slices.Clone(node.Spec.Taints), func(t corev1.Taint) bool { return t.MatchTaint(&taint) })
	if on {
		node.Spec.Taints = append(node.Spec.Taints, taint)
	}
}

func tainted(node *corev1.Node, key string) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == key })
}

func nodeStatus(node *corev1.Node) corev1.ConditionStatus {
	for _, c := range node.Status.Conditions {
		if c.Type == corev1.NodeReady {
			return c.Status
		}
	}
	return ""
}
