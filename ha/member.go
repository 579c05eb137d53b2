package ha

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/topology"
)

// Member is one pod of a component.
type Member struct {
	_ [0]func()

	Name    string
	Ordinal int32
	// Created is when the pod was created. Older evidence is about an earlier pod of the same name.
	Created time.Time
	// Started is when the kubelet took the pod on, by the node's clock. It is zero until then.
	Started time.Time
	// Ready is the pod's readiness, and so whether it is in its Services. It is false for a terminating pod.
	Ready bool
	// SidecarDown means that the main container passes its readiness probe, and that only another
	// container keeps the pod from being ready.
	SidecarDown bool
	Terminating bool
	// VolumeTerminating means that one of the member's PVCs is being deleted, so that its data goes when
	// its pod does. Engines leave it false.
	VolumeTerminating bool
	// Node is the node that the pod runs on, or nil if that is not known. Engines leave it nil.
	Node   *corev1.Node
	Report Report
}

// MemberOf returns what a pod says about its member, with an empty report.
func MemberOf(pod *corev1.Pod) Member {
	m := Member{Name: pod.Name, Created: pod.CreationTimestamp.Time, Terminating: pod.DeletionTimestamp != nil}
	_, m.Ordinal, _ = topology.Ordinal(pod.Name)
	if pod.Status.StartTime != nil {
		m.Started = pod.Status.StartTime.Time
	}
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodReady {
			m.Ready = c.Status == corev1.ConditionTrue && !m.Terminating
		}
	}
	m.SidecarDown = !m.Ready && !m.Terminating && sidecarDown(pod)
	return m
}

// mainContainer returns the container that is named after the component, in whichever domain the pod's label is, or
// else the first.
func mainContainer(pod *corev1.Pod) corev1.Container {
	for _, c := range pod.Spec.Containers {
		for key, value := range pod.Labels {
			if value == c.Name && strings.HasSuffix(key, "/component") {
				return c
			}
		}
	}
	return pod.Spec.Containers[0]
}

// sidecarDown reports a main container that is ready in a pod that is not.
// Without a probe of its own, a container's readiness says nothing of its server.
func sidecarDown(pod *corev1.Pod) bool {
	if len(pod.Spec.Containers) == 0 {
		return false
	}
	main := mainContainer(pod)
	statuses := slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
	// On a node that is lost, the pod is not ready although all of its containers still say that they are.
	return main.ReadinessProbe != nil &&
		slices.ContainsFunc(statuses, func(s corev1.ContainerStatus) bool { return s.Name == main.Name && s.Ready }) &&
		slices.ContainsFunc(statuses, func(s corev1.ContainerStatus) bool { return !s.Ready })
}

// Up reports whether the member's server runs and answers. The engine's word counts first, and without
// it, the main container's readiness.
func (m Member) Up() bool {
	if m.Report.Serving != Unknown {
		return m.Report.Serving == Yes && !m.Terminating
	}
	return m.Ready || m.SidecarDown
}

// CaughtUp reports whether the member is a replica that is up and has the primary's newest writes, as far
// as its engine tells. If the engine reports nothing about replication, being up decides.
func (m Member) CaughtUp() bool {
	r := m.Report
	if !m.Up() || r.Role == Primary || r.HasData == No || r.Copying || r.Following == No || r.InSync == No || r.Err != "" {
		return false
	}
	level := r.InSync == Yes || r.Lag != nil && *r.Lag == 0
	return level || r.CanLead != No && (r.Following == Yes || r.Lag == nil && r.Epoch == 0)
}
