package snapshot

import (
	"cmp"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/lifecycle/internal/podstatus"
)

// Pod is a pod that can only be read. The zero value is one that does not exist.
type Pod struct {
	Object
	pod *corev1.Pod
}

// PodOf wraps a pod, which may be nil.
func PodOf(pod *corev1.Pod) Pod {
	if pod == nil {
		return Pod{}
	}
	return Pod{Object{pod}, pod}
}

func (p Pod) raw() *corev1.Pod {
	if p.pod == nil {
		return &corev1.Pod{}
	}
	return p.pod
}

// Copy returns a deep copy of the pod, or nil.
func (p Pod) Copy() *corev1.Pod { return p.pod.DeepCopy() }

// Revision returns the hash of the template that was rendered for the pod.
func (p Pod) Revision() string { return p.Annotation(objects.Revision) }

// NodeName returns spec.nodeName.
func (p Pod) NodeName() string { return p.raw().Spec.NodeName }

// Phase returns status.phase.
func (p Pod) Phase() corev1.PodPhase { return p.raw().Status.Phase }

// ReadySince returns when the pod's readiness last changed.
func (p Pod) ReadySince() time.Time { return podstatus.ReadySince(p.raw()) }

// Starting reports whether a pod that is not ready has never been, and has not failed either.
func (p Pod) Starting() bool { return podstatus.Starting(p.raw()) }

// Failing reports whether the pod does not run, and its status gives a reason.
func (p Pod) Failing() bool { return podstatus.Failing(p.raw()) }

// JobName returns the name of the Job that made the pod, if one did.
func (p Pod) JobName() string { return p.Label(batchv1.JobNameLabel) }

func (p Pod) probation(now time.Time) (left time.Duration) {
	for _, s := range podstatus.Containers(p.raw()) {
		left = max(left, podstatus.Probation(s, now))
	}
	return left
}

// Job is a hook's Job that can only be read. The zero value is one that does not exist.
type Job struct {
	Object
	job *batchv1.Job
}

// Run returns the ID of the hook's run that the Job was made for.
func (j Job) Run() string { return j.Annotation(objects.HookRun) }

// Succeeded reports whether the Job is complete.
func (j Job) Succeeded() bool {
	_, is := j.condition(batchv1.JobComplete)
	return is
}

// Failure returns the Job controller's message, if the Job has failed.
func (j Job) Failure() (message string, failed bool) { return j.condition(batchv1.JobFailed) }

// Finished reports whether the Job has succeeded or failed.
func (j Job) Finished() bool {
	_, failed := j.Failure()
	return failed || j.Succeeded()
}

func (j Job) condition(kind batchv1.JobConditionType) (message string, holds bool) {
	conditions := cmp.Or(j.job, &batchv1.Job{}).Status.Conditions
	i := slices.IndexFunc(conditions, func(c batchv1.JobCondition) bool { return c.Type == kind && c.Status == corev1.ConditionTrue })
	if i < 0 {
		return "", false
	}
	return conditions[i].Message, true
}
