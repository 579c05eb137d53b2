package lifecycle

import (
	"slices"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/plan"
)

// A container in a crash loop may be ready for a moment after each restart, and always is if it has
// no probe. It counts as mended once it has run twice as long as the last time, and some more.
const (
	briefRun     = 2 * time.Minute
	steadyMargin = 15 * time.Second
)

// probation returns for how much longer a running container is taken to be in a crash loop.
func (v *view) probation(s corev1.ContainerStatus) time.Duration {
	last := s.LastTerminationState.Terminated
	if s.State.Running == nil || last == nil || s.RestartCount < 2 { // once is not a loop
		return 0
	}
	lasted := last.FinishedAt.Sub(last.StartedAt.Time)
	if lasted < 0 || lasted > briefRun {
		return 0
	}
	return max(s.State.Running.StartedAt.Add(2*lasted+steadyMargin).Sub(v.Now), 0)
}

// memberProbation is the longest of its containers'.
func (c *component) memberProbation(m ha.Member) (left time.Duration) {
	if pod := c.pod(m.Name); pod != nil {
		for _, s := range containerStatuses(pod) {
			left = max(left, c.probation(s))
		}
	}
	return left
}

// steadyMembers counts those that are ready, and not just between two crashes.
func (c *component) steadyMembers() int32 {
	return int32(lo.CountBy(c.members(), func(m ha.Member) bool { return m.Ready && c.memberProbation(m) == 0 }))
}

// troubledSince dates the wait for a pod that is not ready. Each moment of readiness in a crash loop
// renews the pod's own date, so by that alone the deadline would never come.
func (v *view) troubledSince(pod *corev1.Pod, w plan.Wait) time.Time {
	since := readySince(pod)
	if v.Last == nil || !slices.ContainsFunc(containerStatuses(pod), func(s corev1.ContainerStatus) bool { return s.RestartCount > 0 }) {
		return since
	}
	for _, old := range v.Last.Waits {
		if old.Target == w.Target && (old.Reason == plan.CrashLoop || old.Reason == plan.OutOfMemory) && !old.Since.Before(pod.CreationTimestamp.Time) {
			since = lo.Earliest(since, old.Since)
		}
	}
	return since
}
