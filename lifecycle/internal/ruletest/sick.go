package ruletest

import (
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/objects"
)

// Lagging has the engine say that a member replicates, and is behind the primary's live position.
func (s *Scene) Lagging(ordinal int32) *Scene {
	return s.Report(ordinal, func(r *ha.Report) { r.Serving, r.InSync, r.Lag = ha.Yes, ha.No, new(int64(4096)) })
}

// Copying has the engine say that a member has only a part of the data so far.
func (s *Scene) Copying(ordinal int32) *Scene {
	return s.Report(ordinal, func(r *ha.Report) { r.Copying = true })
}

// Unready makes a member's pod one that has failed its readiness probe for an hour, while it runs.
func (s *Scene) Unready(ordinal int32) *Scene {
	return s.Pod(ordinal, func(pod *corev1.Pod) {
		pod.Status.Conditions[0].Status = corev1.ConditionFalse
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "db", State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}}}
	})
}

// SidecarCrashing puts a second container of a member's pod in a crash loop, while the main one is ready.
func (s *Scene) SidecarCrashing(ordinal int32) *Scene {
	return s.Crashing(ordinal).Pod(ordinal, func(pod *corev1.Pod) {
		pod.Spec.Containers[0].ReadinessProbe = &corev1.Probe{}
		pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{Name: "metrics"})
		pod.Status.ContainerStatuses[0].Name = "metrics"
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, corev1.ContainerStatus{Name: "db", Ready: true})
	})
}

// PVCDeleted has a member's PVC wait for its pod to go.
func (s *Scene) PVCDeleted(ordinal int32) *Scene {
	return s.Terminating(objects.Claim, "data-"+Member(ordinal))
}

// Paused has the engine say that a person has paused it.
func (s *Scene) Paused() *Scene { return s.Group(func(g *ha.Group) { g.Resume = "toyctl resume" }) }

// OnlyProbes makes the engine one that does not interpret, and has each member answer a probe with what
// the engine says of it so far. Call it last.
func (s *Scene) OnlyProbes() *Scene {
	s.engine.Interpret, s.in.Reports = nil, lo.Assign(s.reports, s.in.Reports)
	return s
}
