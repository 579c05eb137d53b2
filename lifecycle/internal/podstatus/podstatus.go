// Package podstatus reads what the kubelet and the scheduler have written into a pod's status.
//
// It knows nothing of members or engines. A pod that is fine here may still hold a member that is of no use.
package podstatus

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Containers returns the statuses of the init containers, and then those of the others.
func Containers(pod *corev1.Pod) []corev1.ContainerStatus {
	return slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
}

// Container returns the status of the named container, which is empty if there is none yet.
func Container(pod *corev1.Pod, name string) corev1.ContainerStatus {
	for _, s := range Containers(pod) {
		if s.Name == name {
			return s
		}
	}
	return corev1.ContainerStatus{}
}

// ReadySince returns when the pod's readiness last changed, or else when it was created.
func ReadySince(pod *corev1.Pod) time.Time {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodReady && c.LastTransitionTime.After(pod.CreationTimestamp.Time) {
			return c.LastTransitionTime.Time
		}
	}
	return pod.CreationTimestamp.Time
}

// Starting reports whether a pod that is not ready has never been, and has not failed either.
func Starting(pod *corev1.Pod) bool {
	ranBefore := func(s corev1.ContainerStatus) bool {
		// A pod that was ready once lost its readiness after its containers started.
		return s.RestartCount > 0 || s.State.Running != nil && s.State.Running.StartedAt.Time.Before(ReadySince(pod))
	}
	return pod.DeletionTimestamp == nil && !Failing(pod) && !slices.ContainsFunc(Containers(pod), ranBefore)
}

// Failing reports whether the pod does not run, and its status gives a reason.
func Failing(pod *corev1.Pod) bool {
	_, stuck := Unschedulable(pod)
	return pod.Status.Phase == corev1.PodFailed || stuck || slices.ContainsFunc(Containers(pod), failed)
}

func failed(s corev1.ContainerStatus) bool {
	waiting, ended := s.State.Waiting, s.State.Terminated
	return ended != nil && ended.ExitCode != 0 ||
		waiting != nil && !slices.Contains([]string{"", "ContainerCreating", "PodInitializing"}, waiting.Reason)
}

// Unschedulable returns the scheduler's message, if it has found no node for the pod.
func Unschedulable(pod *corev1.Pod) (message string, stuck bool) {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse && c.Reason == corev1.PodReasonUnschedulable {
			return c.Message, true
		}
	}
	return "", false
}

// PullError returns why a container's image cannot be pulled, or "". The words are the same during
// a back-off as after an attempt.
func PullError(s corev1.ContainerStatus) string {
	reasons := []string{
		"ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "RegistryUnavailable", "SignatureValidationFailed",
	}
	w := s.State.Waiting
	if w == nil || !slices.Contains(reasons, w.Reason) {
		return ""
	}
	if _, cause, found := strings.Cut(w.Message, "ErrImagePull: "); found {
		return cause
	}
	return cmp.Or(w.Message, w.Reason)
}

// Pulled reports whether a container's image has arrived on the node.
func Pulled(s corev1.ContainerStatus) bool { return s.ImageID != "" || CannotStart(s) }

// CannotStart reports the errors that the kubelet gets to only once it has the image.
func CannotStart(s corev1.ContainerStatus) bool {
	return s.State.Waiting != nil && slices.Contains([]string{"CreateContainerError", "CreateContainerConfigError", "RunContainerError"}, s.State.Waiting.Reason)
}

const (
	briefRun     = 2 * time.Minute
	steadyMargin = 15 * time.Second
)

// Probation returns for how much longer a running container is taken to be in a crash loop.
//
// Such a container may be ready for a moment after each restart, and always is if it has no probe.
// It has recovered once it has run twice as long as the last time, and 15 seconds more.
func Probation(s corev1.ContainerStatus, now time.Time) time.Duration {
	last := s.LastTerminationState.Terminated
	if s.State.Running == nil || last == nil || s.RestartCount < 2 { // once is not a loop
		return 0
	}
	lasted := last.FinishedAt.Sub(last.StartedAt.Time)
	if lasted < 0 || lasted > briefRun {
		return 0
	}
	return max(s.State.Running.StartedAt.Add(2*lasted+steadyMargin).Sub(now), 0)
}
