package kube

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/internal/sim/apiserver"
)

// How long containers take to start, and to end once their pod is deleted.
const (
	startDelay = time.Second
	stopDelay  = time.Second
)

// Faults are what is wrong with the containers.
type Faults struct {
	Images map[string]ImageFault
	// CrashLoops are the pods whose first container crashes, also after they are created again.
	CrashLoops map[client.ObjectKey]bool
}

// ImageFault is what is wrong with an image. The zero value is nothing.
type ImageFault int

// The faults of an image.
const (
	Unpullable ImageFault = iota + 1
	Crashes
	// Hangs makes an init container run for ever, and any other never become ready.
	Hangs
)

// sandbox is a kubelet's own knowledge of one pod.
type sandbox struct {
	pod *corev1.Pod
	// since is when the kubelet took the pod on, and started when its containers last did.
	since, started time.Time
	running        bool
	restarts       int32
	reported       progress
}

// progress is how far a pod has come. The pod's status is a function of it.
type progress struct {
	stage stage
	// container is the one that the stage is about, counting init containers first.
	container int
	message   string
}

type stage int

const (
	creating stage = iota + 1
	pullFailing
	misconfigured
	crashing
	hanging
	unready
	ready
)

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
	if pod.DeletionTimestamp != nil {
		grace := time.Duration(*pod.DeletionGracePeriodSeconds) * time.Second
		if c.Due(pod.DeletionTimestamp.Add(min(stopDelay, grace) - grace)) {
			c.halt(s, grace > 0)
			c.remove(apiserver.Pods, pod, atOnce)
		}
		return
	}
	p := c.progressOf(s)
	switch mainRuns := p.stage >= unready || p.container > len(pod.Spec.InitContainers); {
	case !mainRuns:
		c.halt(s, false)
	case !s.running:
		s.running, s.started = true, c.API.Now
		for _, software := range c.Software {
			software.Start(pod)
		}
		c.Poke()
	}
	if p.stage == unready && !slices.ContainsFunc(c.Software, func(software Software) bool { return !software.Ready(pod) }) {
		p.stage = ready
	}
	if p != s.reported || apiserver.PodReady(pod) != (p.stage == ready) {
		s.reported = p
		apiserver.Edit(c.API, apiserver.Pods, c.current(pod), func(pod *corev1.Pod) { pod.Status = c.podStatus(s, pod.Status) })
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

// progressOf finds the first thing that holds a pod back. Secrets, ConfigMaps and the registry
// matter only until the containers have started.
func (c *Cluster) progressOf(s *sandbox) progress {
	pod := s.pod
	inits := len(pod.Spec.InitContainers)
	if !s.running && (!c.Due(s.since.Add(startDelay)) || !c.mountable(pod)) {
		return progress{stage: creating}
	}
	for i := range inits + len(pod.Spec.Containers) {
		container := containerAt(pod, i)
		fault := c.Faults.Images[container.Image]
		if !s.running || i > inits {
			if fault == Unpullable && (!s.running || s.reported.stage == pullFailing) {
				return progress{pullFailing, i, fmt.Sprintf("Back-off pulling image %q", container.Image)}
			}
			if !s.running || s.reported.stage == misconfigured {
				if missing := c.missingVariable(pod.Namespace, container); missing != "" {
					return progress{misconfigured, i, missing}
				}
			}
		}
		switch {
		case s.running && i < inits:
		case fault == Crashes, i == inits && c.Faults.CrashLoops[client.ObjectKeyFromObject(pod)]:
			return progress{crashing, i, fmt.Sprintf("back-off 10s restarting failed container=%s pod=%s", container.Name, pod.Name)}
		case fault == Hangs:
			return progress{stage: hanging, container: i}
		}
	}
	return progress{stage: unready}
}

func containerAt(pod *corev1.Pod, i int) *corev1.Container {
	if i < len(pod.Spec.InitContainers) {
		return &pod.Spec.InitContainers[i]
	}
	return &pod.Spec.Containers[i-len(pod.Spec.InitContainers)]
}

func required(optional *bool) bool { return optional == nil || !*optional }

func (c *Cluster) mountable(pod *corev1.Pod) bool {
	for i := range pod.Spec.Volumes {
		switch v := &pod.Spec.Volumes[i]; {
		case v.Secret != nil && required(v.Secret.Optional) && c.missing(apiserver.Secrets, pod.Namespace, v.Secret.SecretName, "") != "",
			v.ConfigMap != nil && required(v.ConfigMap.Optional) && c.missing(apiserver.ConfigMaps, pod.Namespace, v.ConfigMap.Name, "") != "":
			return false
		}
	}
	return true
}

func (c *Cluster) missingVariable(namespace string, container *corev1.Container) (message string) {
	check := func(k *apiserver.Kind, name, key string, optional *bool) {
		if message == "" && required(optional) {
			message = c.missing(k, namespace, name, key)
		}
	}
	for _, from := range container.EnvFrom {
		if ref := from.SecretRef; ref != nil {
			check(apiserver.Secrets, ref.Name, "", ref.Optional)
		}
		if ref := from.ConfigMapRef; ref != nil {
			check(apiserver.ConfigMaps, ref.Name, "", ref.Optional)
		}
	}
	for _, env := range container.Env {
		if env.ValueFrom == nil {
			continue
		}
		if ref := env.ValueFrom.SecretKeyRef; ref != nil {
			check(apiserver.Secrets, ref.Name, ref.Key, ref.Optional)
		}
		if ref := env.ValueFrom.ConfigMapKeyRef; ref != nil {
			check(apiserver.ConfigMaps, ref.Name, ref.Key, ref.Optional)
		}
	}
	return message
}

// missing says, in the kubelet's words, that a Secret or ConfigMap or one of its keys is missing.
func (c *Cluster) missing(k *apiserver.Kind, namespace, name, key string) string {
	var found bool
	switch obj := c.API.Get(k, namespace, name).(type) {
	case *corev1.Secret:
		_, found = obj.Data[key]
	case *corev1.ConfigMap:
		_, found = obj.Data[key]
	default:
		return fmt.Sprintf("%s %q not found", strings.ToLower(k.GVK.Kind), name)
	}
	if key != "" && !found {
		return fmt.Sprintf("couldn't find key %s in %s %s/%s", key, k.GVK.Kind, namespace, name)
	}
	return ""
}
