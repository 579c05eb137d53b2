package ruletest

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ReadyFor has a member's pod become ready this long ago.
func (s *Scene) ReadyFor(ordinal int32, d time.Duration) *Scene {
	return s.Pod(ordinal, func(pod *corev1.Pod) { pod.Status.Conditions[0].LastTransitionTime = metav1.NewTime(Now().Add(-d)) })
}

// BetweenCrashes has a member's pod ready for a moment, in a crash loop.
func (s *Scene) BetweenCrashes(ordinal int32) *Scene {
	began := metav1.NewTime(Now().Add(-time.Second))
	return s.ReadyFor(ordinal, time.Second).Pod(ordinal, func(pod *corev1.Pod) {
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{{
			Name: "db", Ready: true, RestartCount: 5, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: began}},
			LastTerminationState: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 1}},
		}}
	})
}
