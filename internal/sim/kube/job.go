package kube

import (
	"reflect"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/internal/sim/apiserver"
)

// syncJobs runs Jobs that are not indexed. As in Kubernetes, a finalizer keeps each pod until it
// has been counted.
func (c *Cluster) syncJobs() {
	for job := range apiserver.All[*batchv1.Job](c.API, apiserver.Jobs) {
		if ended := endOf(job); ended != nil {
			if ttl := job.Spec.TTLSecondsAfterFinished; ttl != nil && c.pastDeadline(ended, new(int64(*ttl))) {
				c.remove(apiserver.Jobs, job, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationForeground)})
			}
		} else if job.DeletionTimestamp == nil {
			c.runJob(job)
		}
	}
	for pod := range apiserver.All[*corev1.Pod](c.API, apiserver.Pods) {
		if tracked(pod) && !c.hasLivingJob(pod) {
			c.untrack(pod)
		}
	}
}

func (c *Cluster) runJob(job *batchv1.Job) {
	status := *job.Status.DeepCopy()
	if status.StartTime == nil && !*job.Spec.Suspend {
		status.StartTime = new(c.now())
	}
	active, terminating := c.countPods(job, &status)
	if len(status.Conditions) == 0 {
		status.Conditions = c.outcome(job, &status, active)
	}

	want := 0
	if len(status.Conditions) == 0 && !*job.Spec.Suspend {
		want = wantedPods(job, &status, len(active))
	}
	for _, pod := range active[min(want, len(active)):] {
		if len(status.Conditions) == 0 { // it has not failed; it is just not wanted
			c.untrack(pod)
		}
		c.remove(apiserver.Pods, pod, gracefully)
	}
	if len(active) < want && (status.Failed == 0 || c.Due(c.jobFailures[job.UID].Add(backOff(status.Failed)))) {
		c.create(apiserver.Pods, jobPod(job))
	}

	// The outcome becomes final once no pod is running.
	if len(status.Conditions) == 1 && len(active)+terminating == 0 {
		final := status.Conditions[0]
		final.Type, final.LastProbeTime, final.LastTransitionTime = batchv1.JobFailed, c.now(), c.now()
		if status.Conditions[0].Type == batchv1.JobSuccessCriteriaMet {
			final.Type, status.CompletionTime = batchv1.JobComplete, new(c.now())
		}
		status.Conditions = append(status.Conditions, final)
	}
	if !reflect.DeepEqual(&status, &job.Status) {
		apiserver.Edit(c.API, apiserver.Jobs, job, func(j *batchv1.Job) { j.Status = status })
	}
}

// countPods adds the pods that have ended to the status. One that is deleted before then has failed.
func (c *Cluster) countPods(job *batchv1.Job, status *batchv1.JobStatus) (active []*corev1.Pod, terminating int) {
	var ready int32
	for pod := range apiserver.All[*corev1.Pod](c.API, apiserver.Pods) {
		if !metav1.IsControlledBy(pod, job) {
			continue
		}
		switch {
		case pod.DeletionTimestamp == nil && !finished(pod):
			active = append(active, pod)
			if apiserver.PodReady(pod) {
				ready++
			}
			continue
		case !tracked(pod):
		case pod.Status.Phase == corev1.PodSucceeded:
			status.Succeeded++
			c.untrack(pod)
		default:
			status.Failed++
			c.jobFailures[job.UID] = c.API.Now
			c.untrack(pod)
		}
		if !finished(pod) {
			terminating++
		}
	}
	status.Active, status.Ready, status.Terminating = int32(len(active)), &ready, new(int32(terminating))
	return active, terminating
}

// outcome returns the condition that says how the Job will end, once that is known.
func (c *Cluster) outcome(job *batchv1.Job, status *batchv1.JobStatus, active []*corev1.Pod) []batchv1.JobCondition {
	condition := func(typ batchv1.JobConditionType, reason, message string) []batchv1.JobCondition {
		return []batchv1.JobCondition{{
			Type: typ, Status: corev1.ConditionTrue, Reason: reason, Message: message, LastProbeTime: c.now(), LastTransitionTime: c.now(),
		}}
	}
	limit := *job.Spec.BackoffLimit
	switch {
	case status.Failed > limit || slices.ContainsFunc(active, func(pod *corev1.Pod) bool { return c.restartedOften(pod, limit) }):
		return condition(batchv1.JobFailureTarget, batchv1.JobReasonBackoffLimitExceeded, "Job has reached the specified backoff limit")
	case !*job.Spec.Suspend && c.pastDeadline(status.StartTime, job.Spec.ActiveDeadlineSeconds):
		return condition(batchv1.JobFailureTarget, batchv1.JobReasonDeadlineExceeded, "Job was active longer than specified deadline")
	case len(active) == 0 && (job.Spec.Completions == nil && status.Succeeded > 0 || job.Spec.Completions != nil && status.Succeeded >= *job.Spec.Completions):
		return condition(batchv1.JobSuccessCriteriaMet, batchv1.JobReasonCompletionsReached, "Reached expected number of succeeded pods")
	}
	return nil
}

// restartedOften reports whether a container has been crashing for as long as that many restarts
// would take. The simulated kubelet does not perform the restarts, because a crash loop would never
// settle.
func (c *Cluster) restartedOften(pod *corev1.Pod, restarts int32) bool {
	return slices.ContainsFunc(slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses), func(s corev1.ContainerStatus) bool {
		crash := s.LastTerminationState.Terminated
		return crash != nil && c.Due(crash.FinishedAt.Add(backOff(restarts)-firstBackOff))
	})
}

// backOff is the pause after so many failures in a row.
func backOff(failures int32) time.Duration {
	return min(firstBackOff<<min(max(failures-1, 0), 6), 10*time.Minute)
}

func wantedPods(job *batchv1.Job, status *batchv1.JobStatus, active int) int {
	switch {
	case job.Spec.Completions != nil:
		return int(max(0, min(*job.Spec.Parallelism, *job.Spec.Completions-status.Succeeded)))
	case status.Succeeded > 0:
		return active
	}
	return int(max(0, *job.Spec.Parallelism))
}

func jobPod(job *batchv1.Job) *corev1.Pod {
	template := job.Spec.Template.DeepCopy()
	return &corev1.Pod{Spec: template.Spec, ObjectMeta: metav1.ObjectMeta{
		Namespace: job.Namespace, GenerateName: job.Name + "-", Labels: template.Labels, Annotations: template.Annotations,
		Finalizers:      append(template.Finalizers, batchv1.JobTrackingFinalizer),
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(job, apiserver.Jobs.GVK)},
	}}
}

// endOf returns when a Job ended, or nil.
func endOf(job *batchv1.Job) *metav1.Time {
	for i, c := range job.Status.Conditions {
		if c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed {
			return &job.Status.Conditions[i].LastTransitionTime
		}
	}
	return nil
}

func (c *Cluster) hasLivingJob(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil {
		return false
	}
	job := c.API.Get(apiserver.Jobs, pod.Namespace, owner.Name)
	return job != nil && job.GetUID() == owner.UID && job.GetDeletionTimestamp() == nil
}

func tracked(pod *corev1.Pod) bool {
	return slices.Contains(pod.Finalizers, batchv1.JobTrackingFinalizer)
}

func (c *Cluster) untrack(pod *corev1.Pod) {
	apiserver.Edit(c.API, apiserver.Pods, pod, func(p *corev1.Pod) { p.Finalizers = without(p.Finalizers, batchv1.JobTrackingFinalizer) })
}
