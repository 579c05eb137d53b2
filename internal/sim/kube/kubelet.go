package kube

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/internal/sim/apiserver"
)

// How long containers take to start, to do a job, and to end once their pod is deleted.
const (
	startDelay = time.Second
	runDelay   = time.Second
	stopDelay  = time.Second
)

// sandbox is a kubelet's own knowledge of one pod. The pod's status is a function of it.
type sandbox struct {
	pod *corev1.Pod
	// since is when the kubelet first saw the pod.
	since time.Time
	// running and restarts are about the software, which lives in the first container.
	running  bool
	restarts int32
	// containers starts with the init containers. It is empty until the first report.
	containers []progress
}

func (c *Cluster) syncKubelets() {
	// A pod that was deleted by force is killed as soon as its kubelet sees that.
	c.sandboxes = slices.DeleteFunc(c.sandboxes, func(s *sandbox) bool {
		pod := c.API.Get(apiserver.Pods, s.pod.Namespace, s.pod.Name)
		gone := pod == nil || pod.GetUID() != s.pod.UID
		if gone {
			c.halt(s, false)
		}
		return gone
	})
	for _, listed := range c.API.List(apiserver.Pods) {
		// The software writes to pods as others start and stop, so the list may be out of date.
		pod := c.current(listed)
		if _, down := c.down[pod.Spec.NodeName]; pod.Spec.NodeName != "" && !down {
			c.syncPod(c.sandboxOf(pod))
		}
	}
}

func (c *Cluster) current(pod client.Object) *corev1.Pod {
	return apiserver.Lookup[*corev1.Pod](c.API, apiserver.Pods, pod.GetNamespace(), pod.GetName())
}

func (c *Cluster) sandboxOf(pod *corev1.Pod) *sandbox {
	i := slices.IndexFunc(c.sandboxes, func(s *sandbox) bool { return s.pod.UID == pod.UID })
	if i < 0 {
		i, c.sandboxes = len(c.sandboxes), append(c.sandboxes, &sandbox{since: c.API.Now})
	}
	c.sandboxes[i].pod = pod
	return c.sandboxes[i]
}

func (c *Cluster) syncPod(s *sandbox) {
	pod := s.pod
	switch {
	case pod.DeletionTimestamp != nil:
		grace := seconds(*pod.DeletionGracePeriodSeconds)
		if c.Due(pod.DeletionTimestamp.Add(min(stopDelay, grace) - grace)) {
			c.halt(s, grace > 0)
			c.remove(apiserver.Pods, pod, atOnce)
		}
	case finished(pod):
	case c.pastDeadline(pod.Status.StartTime, pod.Spec.ActiveDeadlineSeconds):
		c.halt(s, true)
		for i, p := range s.containers {
			if p.stage == running || p.stage == hanging {
				s.containers[i] = progress{stage: exited, since: c.API.Now, code: killed}
			}
		}
		apiserver.Edit(c.API, apiserver.Pods, c.current(pod), func(pod *corev1.Pod) {
			pod.Status = c.podStatus(s, pod.Status, false)
			pod.Status.Phase, pod.Status.Reason = corev1.PodFailed, "DeadlineExceeded"
			pod.Status.Message = "Pod was active on the node longer than the specified deadline"
		})
	default:
		c.runPod(s)
	}
}

func (c *Cluster) runPod(s *sandbox) {
	pod, containers := s.pod, c.advance(s)
	main := containers[len(pod.Spec.InitContainers):]
	switch {
	case main[0].stage != running:
		c.halt(s, main[0].succeeded())
	case !s.running:
		s.running = true
		for _, software := range c.Software {
			software.Start(pod)
		}
		c.Poke()
	}
	if s.running {
		main[0].ready = !slices.ContainsFunc(c.Software, func(software Software) bool { return !software.Ready(pod) })
	}
	ready := !slices.ContainsFunc(main, func(p progress) bool { return !p.ready })
	if !slices.Equal(containers, s.containers) || apiserver.PodReady(pod) != ready {
		s.containers = containers
		apiserver.Edit(c.API, apiserver.Pods, c.current(pod), func(pod *corev1.Pod) { pod.Status = c.podStatus(s, pod.Status, ready) })
	}
}

func (c *Cluster) halt(s *sandbox, clean bool) {
	if !s.running {
		return
	}
	s.running = false
	s.restarts++
	for _, software := range c.Software {
		software.Stop(s.pod, clean)
	}
	c.Poke()
}

func finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}
