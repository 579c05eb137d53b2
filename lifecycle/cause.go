package lifecycle

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/render"
	"github.com/ballast-k8s/ballast/plan"
)

// cause returns the first thing that is wrong with a pod, in the order in which a pod comes up.
// It has no reason if nothing is known to be. Its text holds nothing that changes while the
// trouble lasts, such as a count of restarts: each change would be a write of the status.
func (c *component) cause(pod *corev1.Pod) plan.Wait {
	for _, check := range []func(*corev1.Pod) plan.Wait{c.lostNode, c.unplaced, c.brokenContainer, c.unmounted, c.stuckInit} {
		if w := check(pod); w.Reason != "" || pod.DeletionTimestamp != nil {
			return w
		}
	}
	return plan.Wait{}
}

func (c *component) lostNode(pod *corev1.Pod) plan.Wait {
	node := c.node(pod)
	if node == nil || !slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionUnknown
	}) {
		return plan.Wait{}
	}
	return plan.Wait{
		Reason: plan.NodeUnreachable, Message: fmt.Sprintf("%s is on node %s, which does not answer; it may still be running there", pod.Name, node.Name),
		Remedy: fmt.Sprintf("Bring the node back. Only if it is certainly powered off, run `kubectl taint node %s %s=nodeshutdown:NoExecute`.", node.Name, corev1.TaintNodeOutOfService),
	}
}

func (v *view) node(pod *corev1.Pod) *corev1.Node {
	return find[*corev1.Node](&v.observation, objects.Node.Ref("", pod.Spec.NodeName))
}

func (c *component) unplaced(pod *corev1.Pod) plan.Wait {
	if pod.Spec.NodeName != "" {
		return plan.Wait{}
	}
	stuck := unschedulable(pod)
	for _, claim := range c.claims {
		// A claim that waits for its pod's node is no cause, unless the scheduler says so or says nothing.
		blamed := stuck == nil && c.overdue(pod.CreationTimestamp.Time) || stuck != nil && strings.Contains(strings.ToLower(stuck.Message), "volume")
		if blamed && strings.HasSuffix(claim.Name, "-"+pod.Name) && claim.Status.Phase != corev1.ClaimBound {
			return plan.Wait{
				Reason: plan.ClaimUnbound,
				Message: fmt.Sprintf("%s waits for %s, which no volume of class %q has been found for%s", pod.Name, objects.RefOf(claim),
					lo.FromPtr(claim.Spec.StorageClassName), prefixed(": ", c.complaint(claim, "ProvisioningFailed", "FailedBinding"))),
				Remedy: fmt.Sprintf("See why with `%s describe pvc %s`. A claim's class cannot change: once the spec is right, delete the unbound claim and its pod.", c.kubectl(), claim.Name),
			}
		}
	}
	if stuck == nil {
		return plan.Wait{}
	}
	// What the scheduler went on to try says nothing of the cause.
	why, _, _ := strings.Cut(stuck.Message, " preemption:")
	why, _, _ = strings.Cut(why, " no new claims to deallocate")
	return plan.Wait{
		Reason: plan.Unschedulable, Message: fmt.Sprintf("%s fits on no node: %s", pod.Name, strings.TrimRight(why, ". ")),
		Remedy: "Add or uncordon a node, or change the component's resources or placement.",
	}
}

func (c *component) brokenContainer(pod *corev1.Pod) plan.Wait {
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		s := statusOf(pod, container.Name)
		who := fmt.Sprintf("%s %s of %s", lo.Ternary(isInit(pod, container.Name), "init container", "container"), container.Name, pod.Name)
		waiting, end := lo.FromPtr(s.State.Waiting), cmp.Or(s.State.Terminated, s.LastTerminationState.Terminated)
		w := plan.Wait{Container: container.Name}
		switch {
		case pullError(s) != "":
			w.Reason, w.Message = plan.ImagePullFailed, fmt.Sprintf("the image of %s, %s, cannot be pulled: %s", who, c.image(container.Image), pullError(s))
			w.Remedy = "Push the image, or mend its name, the mirror or the pull secret."
		case waiting.Reason == "CreateContainerConfigError":
			w.Reason, w.Message, w.Remedy = plan.ConfigMissing, fmt.Sprintf("%s cannot start: %s", who, waiting.Message), "Create what it lacks, or mend the spec."
		case waiting.Reason == "CreateContainerError":
			w.Reason, w.Message, w.Remedy = plan.CrashLoop, fmt.Sprintf("%s cannot start: %s", who, waiting.Message), "Mend the spec."
		case s.Ready && c.probation(s) == 0 || end == nil || end.ExitCode == 0 && s.RestartCount == 0 || s.State.Terminated != nil && end.ExitCode == 0 && isInit(pod, container.Name):
			continue
		case s.State.Running != nil && s.RestartCount < 2: // once is not a loop
			continue
		case end.Reason == "OOMKilled":
			w.Reason, w.Message = plan.OutOfMemory, fmt.Sprintf("%s is killed for lack of memory; its limit is %s", who, limitOf(container))
			w.Remedy = "Raise its memory limit, or lower what it uses."
		default:
			w.Reason, w.Message = plan.CrashLoop, fmt.Sprintf("%s keeps exiting, with code %d%s", who, end.ExitCode, c.lacks(pod, container))
			w.Remedy = fmt.Sprintf("See why with `%s logs %s -c %s --previous`.", c.kubectl(), pod.Name, container.Name)
		}
		return w
	}
	return plan.Wait{}
}

func limitOf(c corev1.Container) string {
	if limit := c.Resources.Limits.Memory(); !limit.IsZero() {
		return limit.String()
	}
	return "the node's"
}

// image finds a pulled image's name as it was written.
func (c *component) image(pulled string) render.Image {
	if c.built != nil {
		if image, found := lo.Find(c.built.Images, func(i render.Image) bool { return i.Pulled == pulled }); found {
			return image
		}
	}
	return render.Image{Written: pulled, Pulled: pulled}
}

// unmounted finds what a pod's status does not show: that it waits for a volume.
func (c *component) unmounted(pod *corev1.Pod) plan.Wait {
	started := slices.ContainsFunc(containerStatuses(pod), func(s corev1.ContainerStatus) bool { return s.State.Waiting == nil })
	if started || pod.Spec.NodeName == "" {
		return plan.Wait{}
	}
	switch why := c.complaint(pod, "FailedMount", "FailedAttachVolume", "FailedCreatePodSandBox"); {
	case why == "":
		return plan.Wait{}
	case strings.Contains(why, "not found") || strings.Contains(why, "non-existent"):
		return plan.Wait{Reason: plan.ConfigMissing, Message: fmt.Sprintf("%s cannot start: %s", pod.Name, why), Remedy: "Create what it lacks, or mend the spec."}
	default:
		return plan.Wait{Reason: plan.MountFailed, Message: fmt.Sprintf("%s cannot start: %s", pod.Name, why), Remedy: fmt.Sprintf("See more with `%s describe pod %s`.", c.kubectl(), pod.Name)}
	}
}

func (c *component) stuckInit(pod *corev1.Pod) plan.Wait {
	for _, container := range pod.Spec.InitContainers {
		s := statusOf(pod, container.Name)
		if sidecar := container.RestartPolicy != nil; s.State.Running == nil || sidecar && lo.FromPtr(s.Started) {
			continue
		}
		return plan.Wait{
			Reason: plan.InitStuck, Container: container.Name,
			Message: fmt.Sprintf("init container %s of %s has not finished%s", container.Name, pod.Name, c.lacks(pod, container)),
			Remedy:  fmt.Sprintf("See what it waits for with `%s logs %s -c %s`. Mending the template replaces the pod.", c.kubectl(), pod.Name, container.Name),
		}
	}
	return plan.Wait{}
}

// lacks lists what the main container has and an init container has not. Such a container often
// waits for a file or an address that only the other was given.
func (c *component) lacks(pod *corev1.Pod, init corev1.Container) string {
	main, found := lo.Find(pod.Spec.Containers, func(container corev1.Container) bool { return container.Name == c.name })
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

// podRefused says why a StatefulSet or a Job has made no pod, if it has complained.
func (c *component) podRefused(w plan.Wait, maker plan.Object) plan.Wait {
	if !c.overdue(w.Since) {
		return w
	}
	if why := c.complaint(maker, "FailedCreate"); why != "" {
		// Each of a Job's attempts has a name of its own.
		if before, after, named := strings.Cut(why, `pods "`); named {
			_, after, _ = strings.Cut(after, `"`)
			why = before + "the pod" + after
		}
		w.Reason, w.Message = plan.PodRefused, fmt.Sprintf("%s is refused a pod: %s", objects.RefOf(maker), why)
		w.Remedy = "Change the spec, or the quota or policy that refuses it. Kubernetes tries again by itself, at ever longer intervals."
	}
	return w
}

// complaint returns the newest event about an object that has one of these reasons. Events are
// read only past the deadline, as they are not watched and each look is a request.
func (v *view) complaint(about plan.Object, reasons ...string) string {
	if !v.overdue(about.GetCreationTimestamp().Time) {
		return ""
	}
	v.need(plan.Need{Ref: objects.RefOf(about), From: plan.Events, Optional: true})
	v.readsEvents = true
	events := lo.Filter(v.Events[objects.RefOf(about)], func(e corev1.Event, _ int) bool {
		return e.InvolvedObject.UID == about.GetUID() && slices.Contains(reasons, e.Reason)
	})
	if len(events) == 0 {
		return ""
	}
	return slices.MaxFunc(events, func(a, b corev1.Event) int {
		return cmp.Or(a.LastTimestamp.Compare(b.LastTimestamp.Time), cmp.Compare(a.Message, b.Message))
	}).Message
}

// prefixed returns nothing for no text.
func prefixed(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + text
}
