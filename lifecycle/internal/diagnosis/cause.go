package diagnosis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/lifecycle/internal/podstatus"
	"github.com/ballast-k8s/ballast/lifecycle/internal/remedy"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// cause returns the first thing that is wrong with a pod, in the order in which a pod comes up. It has
// no reason if nothing is known to be wrong. Only its node can hold up a pod that is terminating.
func (x *examination) cause(pod *corev1.Pod) plan.Wait {
	for _, check := range []func(*corev1.Pod) plan.Wait{x.lostNode, x.unscheduled, x.brokenContainer, x.unmounted, x.stuckInit} {
		if w := check(pod); w.Reason != "" || pod.DeletionTimestamp != nil {
			return w
		}
	}
	return plan.Wait{}
}

func (x *examination) lostNode(pod *corev1.Pod) plan.Wait {
	node := pod.Spec.NodeName
	if !x.NodeUnreachable(node) {
		return plan.Wait{}
	}
	return plan.Wait{
		Reason:  plan.NodeUnreachable,
		Message: fmt.Sprintf("%s is on node %s, which does not answer; it may still be running there", pod.Name, node),
		Remedy: fmt.Sprintf("Bring the node back. Only if it is certainly powered off, run `kubectl taint node %s %s=nodeshutdown:NoExecute`: "+
			"a member that still runs there could corrupt its data.",
			node, corev1.TaintNodeOutOfService),
	}
}

func (x *examination) unscheduled(pod *corev1.Pod) plan.Wait {
	if pod.Spec.NodeName != "" {
		return plan.Wait{}
	}
	why, stuck := podstatus.Unschedulable(pod)
	// A PVC that waits for its pod's node is no cause, unless the scheduler says so or says nothing.
	blamed := !stuck && x.Overdue(pod.CreationTimestamp.Time) || strings.Contains(strings.ToLower(why), "volume")
	for _, pvc := range x.PVCs() {
		if blamed && strings.HasSuffix(pvc.Name(), "-"+pod.Name) && !pvc.Bound() {
			return x.unbound(pod, pvc)
		}
	}
	if !stuck {
		return plan.Wait{}
	}
	// What the scheduler went on to try says nothing of the cause.
	why, _, _ = strings.Cut(why, " preemption:")
	why, _, _ = strings.Cut(why, " no new claims to deallocate")
	return plan.Wait{
		Reason: plan.Unschedulable, Message: fmt.Sprintf("%s fits on no node: %s", pod.Name, strings.TrimRight(why, ". ")),
		Remedy: "Add or uncordon a node, or change the component's resources or placement.",
	}
}

func (x *examination) unbound(pod *corev1.Pod, pvc snapshot.PVC) plan.Wait {
	return plan.Wait{
		Reason: plan.ClaimUnbound,
		Message: fmt.Sprintf("%s waits for %s, which no volume of class %q has been found for%s",
			pod.Name, pvc.Ref(), pvc.StorageClass(), prefixed(": ", x.lastEvent(pvc.Object, "ProvisioningFailed", "FailedBinding"))),
		Remedy: "See why with " + remedy.Kubectl(x.Cluster, "describe pvc", pvc.Name()) +
			". A PVC's class cannot change: once the spec is right, delete the unbound PVC and its pod. It has never had a volume, so no data is lost.",
	}
}

func (x *examination) brokenContainer(pod *corev1.Pod) plan.Wait {
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		s, init := podstatus.Container(pod, container.Name), isInit(pod, container.Name)
		who := fmt.Sprintf("%s %s of %s", lo.Ternary(init, "init container", "container"), container.Name, pod.Name)
		waiting, end := lo.FromPtr(s.State.Waiting), cmp.Or(s.State.Terminated, s.LastTerminationState.Terminated)
		w := plan.Wait{Container: container.Name}
		switch {
		case podstatus.PullError(s) != "":
			w.Reason, w.Remedy = plan.ImagePullFailed, "Push the image, or mend its name, the mirror or the pull secret."
			w.Message = fmt.Sprintf("the image of %s, %s, cannot be pulled: %s", who, x.Image(container.Image), podstatus.PullError(s))
		case waiting.Reason == "CreateContainerConfigError":
			w.Reason, w.Message, w.Remedy = plan.ConfigMissing, who+" cannot start: "+waiting.Message, "Create what it lacks, or mend the spec."
		case waiting.Reason == "CreateContainerError":
			w.Reason, w.Message, w.Remedy = plan.CrashLoop, who+" cannot start: "+waiting.Message, "Mend the spec."
		case end == nil, s.Ready && podstatus.Probation(s, x.Now()) == 0:
			continue
		case end.ExitCode == 0 && (s.RestartCount == 0 || init && s.State.Terminated != nil): // it has done its work
			continue
		case s.State.Running != nil && s.RestartCount < 2: // once is not a loop
			continue
		case end.Reason == "OOMKilled":
			w.Reason, w.Message = plan.OutOfMemory, fmt.Sprintf("%s is killed for lack of memory; its limit is %s", who, memoryLimit(container))
			w.Remedy = "Raise its memory limit, or lower what it uses."
		default:
			w.Reason, w.Message = plan.CrashLoop, fmt.Sprintf("%s keeps exiting, with code %d%s", who, end.ExitCode, x.lacks(pod, container))
			w.Remedy = "See why with " + remedy.Kubectl(x.Cluster, "logs", pod.Name, "-c", container.Name, "--previous") + "."
		}
		return w
	}
	return plan.Wait{}
}

func isInit(pod *corev1.Pod, container string) bool {
	return slices.ContainsFunc(pod.Spec.InitContainers, func(c corev1.Container) bool { return c.Name == container })
}

func memoryLimit(c corev1.Container) string {
	if limit := c.Resources.Limits.Memory(); !limit.IsZero() {
		return limit.String()
	}
	return "the node's"
}

// unmounted finds what a pod's status does not show: that it waits for a volume.
func (x *examination) unmounted(pod *corev1.Pod) plan.Wait {
	started := slices.ContainsFunc(podstatus.Containers(pod), func(s corev1.ContainerStatus) bool { return s.State.Waiting == nil })
	if started || pod.Spec.NodeName == "" {
		return plan.Wait{}
	}
	why := x.lastEvent(snapshot.ObjectOf(pod), "FailedMount", "FailedAttachVolume", "FailedCreatePodSandBox")
	message := pod.Name + " cannot start: " + why
	switch {
	case why == "":
		return plan.Wait{}
	case strings.Contains(why, "not found") || strings.Contains(why, "non-existent"):
		return plan.Wait{Reason: plan.ConfigMissing, Message: message, Remedy: "Create what it lacks, or mend the spec."}
	default:
		return plan.Wait{Reason: plan.MountFailed, Message: message, Remedy: "See more with " + remedy.Kubectl(x.Cluster, "describe pod", pod.Name) + "."}
	}
}

func (x *examination) stuckInit(pod *corev1.Pod) plan.Wait {
	for _, container := range pod.Spec.InitContainers {
		s, sidecar := podstatus.Container(pod, container.Name), lo.FromPtr(container.RestartPolicy) == corev1.ContainerRestartPolicyAlways
		if s.State.Running == nil || sidecar && lo.FromPtr(s.Started) {
			continue
		}
		return plan.Wait{
			Reason: plan.InitStuck, Container: container.Name,
			Message: fmt.Sprintf("init container %s of %s has not finished%s", container.Name, pod.Name, x.lacks(pod, container)),
			Remedy: "See what it waits for with " + remedy.Kubectl(x.Cluster, "logs", pod.Name, "-c", container.Name) +
				". Mending the template replaces the pod.",
		}
	}
	return plan.Wait{}
}

// lacks lists what the main container has and an init container has not. Such a container often
// waits for a file or an address that only the other was given.
func (x *examination) lacks(pod *corev1.Pod, init corev1.Container) string {
	main, found := lo.Find(pod.Spec.Containers, func(container corev1.Container) bool { return container.Name == x.Name() })
	if !found || !isInit(pod, init.Name) {
		return ""
	}
	has := func(container corev1.Container) (mounts, variables []string) {
		mounts = lo.Map(container.VolumeMounts, func(m corev1.VolumeMount, _ int) string { return m.MountPath })
		variables = lo.Map(container.Env, func(v corev1.EnvVar, _ int) string { return v.Name })
		for _, from := range container.EnvFrom {
			variables = append(variables, "those of "+lo.FromPtr(from.ConfigMapRef).Name+lo.FromPtr(from.SecretRef).Name)
		}
		return mounts, variables
	}
	mainMounts, mainVariables := has(main)
	mounts, variables := has(init)
	return prefixed("; the main container has, and it lacks, ", strings.Join(lo.Compact([]string{
		prefixed("the mounts ", strings.Join(lo.Without(mainMounts, mounts...), ", ")),
		prefixed("the variables ", strings.Join(lo.Without(mainVariables, variables...), ", ")),
	}), " and "))
}

// prefixed returns nothing for no text.
func prefixed(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + text
}
