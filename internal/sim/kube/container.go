package kube

import (
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// progress is how far one container has come.
type progress struct {
	stage stage
	since time.Time
	// ready is only ever set while it is running.
	ready bool
	// cause is why it cannot start.
	cause string
	// message is what it said when it ended.
	message string
	// code and oom are how it ended.
	code int32
	oom  bool
}

type stage int

const (
	creating stage = iota
	pullFailed
	pullBackOff
	misconfigured
	// From here on, the image is pulled and the container has been started.
	crashing
	hanging
	running
	exited
)

const (
	// killed is the exit code after SIGKILL.
	killed = 137
	// firstBackOff is the pause after a first failure: to pull, to run, or of a Job's pod.
	firstBackOff = 10 * time.Second
)

func (p progress) succeeded() bool { return p.stage == exited && p.code == 0 }

// advance returns where each container stands now. Init containers run one after the other, and
// then the rest side by side.
func (c *Cluster) advance(s *sandbox) []progress {
	pod := s.pod
	inits := len(pod.Spec.InitContainers)
	next := make([]progress, inits+len(pod.Spec.Containers))
	if !c.Due(s.since.Add(startDelay)) || len(s.containers) == 0 || s.containers[0].stage == creating && !c.mountable(pod) {
		return next
	}
	for i := range next {
		was := s.containers[i]
		if next[i] = c.attempt(s, i, was); next[i].stage == was.stage {
			next[i].since = was.since
		} else {
			next[i].since = c.API.Now
		}
		if i < inits && !next[i].passed() {
			break
		}
	}
	return next
}

// passed reports whether an init container or a sidecar lets the next container start.
func (p progress) passed() bool { return p.succeeded() || p.stage == running }

// attempt takes one container as far as it gets. The registry, Secrets and ConfigMaps matter only
// until it has started.
func (c *Cluster) attempt(s *sandbox, i int, was progress) progress {
	pod, container := s.pod, containerAt(s.pod, i)
	if was.stage == exited {
		return was
	}
	if was.stage < crashing {
		if err := c.pull(pod, container.Image); err != nil {
			if was.stage == pullBackOff || was.stage == pullFailed && c.Due(was.since.Add(firstBackOff)) {
				return progress{stage: pullBackOff, cause: err.Error()}
			}
			return progress{stage: pullFailed, cause: err.Error()}
		}
		if missing := c.missingVariable(pod.Namespace, container); missing != "" {
			return progress{stage: misconfigured, cause: missing}
		}
	}

	inits, key := len(pod.Spec.InitContainers), client.ObjectKeyFromObject(pod)
	var end progress
	switch fault := c.Faults.Images[container.Image]; {
	case fault == OutOfMemory, i == inits && c.Faults.OOMKills[key]:
		end.code, end.oom = killed, true
	case fault == Crashes, i == inits && c.Faults.CrashLoops[key], i > inits && c.Faults.SidecarCrashes[key]:
		end.code = 1
	case fault == Hangs:
		return progress{stage: hanging}
	case i < inits && container.RestartPolicy != nil && *container.RestartPolicy == corev1.ContainerRestartPolicyAlways,
		i >= inits && pod.Spec.RestartPolicy == corev1.RestartPolicyAlways,
		i >= inits && was.stage != crashing && (was.stage != running || !c.Due(was.since.Add(runDelay))):
		return progress{stage: running, ready: true}
	case c.Faults.Exit != nil:
		end.code = c.Faults.Exit(pod, container.Name)
	case c.Work != nil && i == inits:
		end.code, end.message = c.Work(pod)
	}
	if end.stage = exited; end.code != 0 && pod.Spec.RestartPolicy != corev1.RestartPolicyNever {
		end.stage = crashing
	}
	return end
}

var errNoImage = errors.New("not found")

func (c *Cluster) pull(pod *corev1.Pod, image string) (err error) {
	if c.Faults.Images[image] == Unpullable {
		err = errNoImage
	} else if c.Faults.Pull != nil {
		err = c.Faults.Pull(pod, image)
	}
	if err != nil {
		return fmt.Errorf("failed to pull and unpack image %q: %w", image, err)
	}
	return nil
}

func containerAt(pod *corev1.Pod, i int) *corev1.Container {
	if i < len(pod.Spec.InitContainers) {
		return &pod.Spec.InitContainers[i]
	}
	return &pod.Spec.Containers[i-len(pod.Spec.InitContainers)]
}
