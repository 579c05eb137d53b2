package kube

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// podStatus converts a sandbox's progress into the status that a kubelet would report.
func (c *Cluster) podStatus(s *sandbox, status corev1.PodStatus, ready bool) corev1.PodStatus {
	inits := len(s.pod.Spec.InitContainers)
	initialized := !slices.ContainsFunc(s.containers[:inits], func(p progress) bool { return !p.passed() })
	if status.StartTime == nil {
		status.StartTime = new(c.now())
	}
	if status.PodIP == "" && s.containers[0].stage != creating {
		status.PodIP = c.API.Address("10.244")
		status.PodIPs = []corev1.PodIP{{IP: status.PodIP}}
	}
	status.Phase = phase(s.containers[:inits], s.containers[inits:], status.Phase)
	all := make([]corev1.ContainerStatus, len(s.containers))
	for i := range all {
		all[i] = s.containerStatus(i, initialized)
	}
	status.InitContainerStatuses, status.ContainerStatuses = append([]corev1.ContainerStatus(nil), all[:inits]...), all[inits:]

	condition := func(typ corev1.PodConditionType, holds bool, otherwise string) corev1.PodCondition {
		if holds {
			return corev1.PodCondition{Type: typ, Status: corev1.ConditionTrue}
		}
		return corev1.PodCondition{Type: typ, Status: corev1.ConditionFalse, Reason: otherwise}
	}
	status.Conditions = c.withConditions(status.Conditions,
		condition(corev1.PodInitialized, initialized, "ContainersNotInitialized"),
		condition(corev1.ContainersReady, ready, "ContainersNotReady"),
		condition(corev1.PodReady, ready, "ContainersNotReady"))
	return status
}

func phase(inits, main []progress, was corev1.PodPhase) corev1.PodPhase {
	failed := func(p progress) bool { return p.stage == exited && p.code != 0 }
	switch {
	case slices.ContainsFunc(inits, failed):
		return corev1.PodFailed
	case slices.ContainsFunc(main, func(p progress) bool { return p.stage < crashing }):
		return was
	case slices.ContainsFunc(main, func(p progress) bool { return p.stage != exited }):
		return corev1.PodRunning
	case slices.ContainsFunc(main, failed):
		return corev1.PodFailed
	}
	return corev1.PodSucceeded
}

func (s *sandbox) containerStatus(i int, initialized bool) corev1.ContainerStatus {
	p, container, inits := s.containers[i], containerAt(s.pod, i), len(s.pod.Spec.InitContainers)
	status := corev1.ContainerStatus{Name: container.Name, Image: container.Image, Ready: p.ready || i < inits && p.succeeded()}
	wait := func(reason, message string) {
		status.State.Waiting = &corev1.ContainerStateWaiting{Reason: reason, Message: message}
	}
	if p.stage >= crashing {
		status.ImageID = "simulated://" + container.Image
	}
	if i == inits && p.stage >= crashing && p.stage != exited {
		status.RestartCount = s.restarts
	}
	switch p.stage {
	case creating:
		if initialized {
			wait("ContainerCreating", "")
		} else {
			wait("PodInitializing", "")
		}
	case pullFailed:
		wait("ErrImagePull", p.cause)
	case pullBackOff:
		wait("ImagePullBackOff", fmt.Sprintf("Back-off pulling image %q: ErrImagePull: %s", container.Image, p.cause))
	case misconfigured:
		wait("CreateContainerConfigError", p.cause)
	case crashing:
		wait("CrashLoopBackOff", fmt.Sprintf("back-off 10s restarting failed container=%s pod=%s", container.Name, s.pod.Name))
		status.RestartCount++
		status.LastTerminationState.Terminated = p.termination()
	case hanging, running:
		status.Started, status.State.Running = new(true), &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(p.since)}
	case exited:
		status.State.Terminated = p.termination()
	}
	return status
}

func (p progress) termination() *corev1.ContainerStateTerminated {
	at := metav1.NewTime(p.since)
	ended := &corev1.ContainerStateTerminated{ExitCode: p.code, Reason: "Completed", Message: p.message, StartedAt: at, FinishedAt: at}
	if p.oom {
		ended.Reason = "OOMKilled"
	} else if p.code != 0 {
		ended.Reason = "Error"
	}
	return ended
}
