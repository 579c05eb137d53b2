package lifecycle

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// explain adds to a rule's wait what the rule does not know: the cause, since when, and the
// command that helps.
func (c *component) explain(w plan.Wait) plan.Wait {
	empty := "To destroy what is left and start empty, run " + c.reinitializeCommand() + "."
	another := func() string { // it looks at every member, and there may be a wait for each
		return "To start from another member, and give up the writes that it lacks, run " + c.startFromCommand() + "."
	}
	switch w.Reason {
	case plan.DataMissing:
		w.Remedy = "Restore the volumes. " + empty
	case plan.PrimaryVolumeMissing:
		w.Remedy = "Restore its volume. " + another() + " " + empty
	case plan.PrimaryUnknown:
		w.Remedy = "Name the member with the newest data: " + c.startFromCommand() + "."
	case plan.MemberNotReady, plan.MemberStopping, plan.PrimaryNotLeading:
		waitsAlone := w.Reason == plan.PrimaryNotLeading && c.facts.Initialized && c.facts.Memo.Members > 1
		if w = c.diagnose(w); waitsAlone {
			w.Remedy += " " + another()
		}
		if pod := c.pod(w.Target.Name); pod != nil && pod.DeletionTimestamp == nil && c.facts.Proven != "" && !c.proven(pod) {
			w.Remedy += " It runs a new template, and the rollout halts with it; reverting the spec replaces it at once."
		}
	case plan.MemberNotReplicating:
		if c.isMemberName(w.Target.Name) {
			w.Remedy = fmt.Sprintf("If it has diverged or lacks WAL, as `%s logs %s -c %s` will say, have it copy the data afresh: %s.",
				c.kubectl(), w.Target.Name, c.name, c.request(topology.RebuildAnnotation, w.Target.Name+"@"+c.identity()))
		}
	case plan.ControllerBehind:
		w.Since, w.Remedy = c.facts.Step.At, "Check that kube-controller-manager runs."
	}
	return w
}

// diagnose says why a pod is not where it should be.
func (c *component) diagnose(w plan.Wait) plan.Wait {
	pod := c.pod(w.Target.Name)
	if pod == nil {
		w.Remedy = fmt.Sprintf("See why with `%s describe statefulset %s`.", c.kubectl(), c.names.Workload())
		return w
	}
	w.Since = readySince(pod)
	if pod.DeletionTimestamp != nil {
		w.Since = pod.DeletionTimestamp.Time
	}
	w.Remedy = fmt.Sprintf("See why with `%s describe pod %s` and `%[1]s logs %[2]s -c %s`.", c.kubectl(), pod.Name, c.name)

	if node := c.node(pod); node != nil && unreachable(node) {
		w.Reason, w.Message = plan.NodeUnreachable, fmt.Sprintf("%s is on node %s, which does not answer; it may still be running there", pod.Name, node.Name)
		w.Remedy = fmt.Sprintf("Bring the node back. Only if it is certainly powered off, run `kubectl taint node %s %s=nodeshutdown:NoExecute`.", node.Name, corev1.TaintNodeOutOfService)
	}
	return w
}

func (v *view) node(pod *corev1.Pod) *corev1.Node {
	return find[*corev1.Node](&v.observation, objects.Node.Ref("", pod.Spec.NodeName))
}

func unreachable(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionUnknown
	})
}
