package lifecycle

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/internal/objects"
)

func revisionOf(pod *corev1.Pod) string { return pod.Annotations[objects.Revision] }

func containerStatuses(pod *corev1.Pod) []corev1.ContainerStatus {
	return slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
}

// readySince is when a pod's readiness last changed.
func readySince(pod *corev1.Pod) time.Time {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodReady && c.LastTransitionTime.After(pod.CreationTimestamp.Time) {
			return c.LastTransitionTime.Time
		}
	}
	return pod.CreationTimestamp.Time
}

// merelyStarting reports a pod that has not been ready yet, and has not failed either.
func merelyStarting(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && !failing(pod) && !slices.ContainsFunc(containerStatuses(pod), func(s corev1.ContainerStatus) bool {
		// A pod that was ready once lost its readiness after its containers started.
		return s.RestartCount > 0 || s.State.Running != nil && s.State.Running.StartedAt.Time.Before(readySince(pod))
	})
}

// failing reports a pod that runs no member, and has given a reason.
func failing(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodFailed || unschedulable(pod) != nil ||
		slices.ContainsFunc(containerStatuses(pod), func(s corev1.ContainerStatus) bool {
			waiting, ended := s.State.Waiting, s.State.Terminated
			return ended != nil && ended.ExitCode != 0 ||
				waiting != nil && !slices.Contains([]string{"", "ContainerCreating", "PodInitializing"}, waiting.Reason)
		})
}

func unschedulable(pod *corev1.Pod) *corev1.PodCondition {
	for i, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse && c.Reason == corev1.PodReasonUnschedulable {
			return &pod.Status.Conditions[i]
		}
	}
	return nil
}

func statusOf(pod *corev1.Pod, container string) corev1.ContainerStatus {
	for _, s := range containerStatuses(pod) {
		if s.Name == container {
			return s
		}
	}
	return corev1.ContainerStatus{}
}

func isInit(pod *corev1.Pod, container string) bool {
	return slices.ContainsFunc(pod.Spec.InitContainers, func(c corev1.Container) bool { return c.Name == container })
}

// pullError returns why an image cannot be pulled, in the same words during a back-off as after an attempt.
func pullError(s corev1.ContainerStatus) string {
	w := s.State.Waiting
	if w == nil || !slices.Contains([]string{"ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "RegistryUnavailable", "SignatureValidationFailed"}, w.Reason) {
		return ""
	}
	if _, cause, found := strings.Cut(w.Message, "ErrImagePull: "); found {
		return cause
	}
	return cmp.Or(w.Message, w.Reason)
}
