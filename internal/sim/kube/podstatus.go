package kube

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// podStatus spells out a sandbox's progress as a kubelet does.
func (c *Cluster) podStatus(s *sandbox, status corev1.PodStatus) corev1.PodStatus {
	p, inits := s.reported, len(s.pod.Spec.InitContainers)
	if status.StartTime == nil {
		status.StartTime = new(c.now())
	}
	if status.PodIP == "" && p.stage != creating {
		status.PodIP = c.API.Address("10.244")
		status.PodIPs = []corev1.PodIP{{IP: status.PodIP}}
	}
	initialized := p.stage >= unready || p.container >= inits
	if initialized && p.stage >= crashing {
		status.Phase = corev1.PodRunning
	}
	status.InitContainerStatuses, status.ContainerStatuses = nil, nil
	for i := range inits + len(s.pod.Spec.Containers) {
		if i < inits {
			status.InitContainerStatuses = append(status.InitContainerStatuses, c.containerStatus(s, i))
		} else {
			status.ContainerStatuses = append(status.ContainerStatuses, c.containerStatus(s, i))
		}
	}
	condition := func(typ corev1.PodConditionType, holds bool, otherwise string) corev1.PodCondition {
		if holds {
			return corev1.PodCondition{Type: typ, Status: corev1.ConditionTrue}
		}
		return corev1.PodCondition{Type: typ, Status: corev1.ConditionFalse, Reason: otherwise}
	}
	status.Conditions = c.withConditions(status.Conditions,
		condition(corev1.PodInitialized, initialized, "ContainersNotInitialized"),
		condition(corev1.ContainersReady, p.stage == ready, "ContainersNotReady"),
		condition(corev1.PodReady, p.stage == ready, "ContainersNotReady"))
	return status
}

func (c *Cluster) containerStatus(s *sandbox, i int) corev1.ContainerStatus {
	p, container, inits := s.reported, containerAt(s.pod, i), len(s.pod.Spec.InitContainers)
	status := corev1.ContainerStatus{Name: container.Name, Image: container.Image}
	wait := func(reason, message string) {
		status.State.Waiting = &corev1.ContainerStateWaiting{Reason: reason, Message: message}
	}
	started := c.now()
	if s.running {
		started = metav1.NewTime(s.started)
	}
	switch at := p.stage < unready && i == p.container; {
	case p.stage == creating, p.stage < unready && i > p.container:
		if inits > 0 && p.container < inits {
			wait("PodInitializing", "")
		} else {
			wait("ContainerCreating", "")
		}
		return status
	case at && p.stage == pullFailing:
		wait("ImagePullBackOff", p.message)
		return status
	case at && p.stage == misconfigured:
		wait("CreateContainerConfigError", p.message)
		return status
	case at && p.stage == crashing:
		wait("CrashLoopBackOff", p.message)
		status.RestartCount = s.restarts + 1
		status.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{ExitCode: 1, Reason: "Error", StartedAt: started, FinishedAt: started}
	case !at && i < inits && container.RestartPolicy == nil:
		status.Ready = true
		status.State.Terminated = &corev1.ContainerStateTerminated{Reason: "Completed", StartedAt: started, FinishedAt: started}
	default:
		status.Ready, status.Started, status.RestartCount = !at && (i != inits || p.stage == ready), new(true), s.restarts
		status.State.Running = &corev1.ContainerStateRunning{StartedAt: started}
	}
	status.ImageID = "simulated://" + container.Image
	return status
}
