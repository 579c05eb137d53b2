package conformance

import (
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func (t trial) pods() map[string]*corev1.Pod {
	var list corev1.PodList
	t.list(&list)
	pods := map[string]*corev1.Pod{}
	for i, pod := range list.Items {
		pods[pod.Name] = &list.Items[i]
	}
	return pods
}

// awaitMembers waits until exactly these pods exist, and the set has seen them ready.
func (t trial) awaitMembers(set *appsv1.StatefulSet, names ...string) map[string]*corev1.Pod {
	t.Helper()
	await(t, "pods", names, func() []string { return slices.Sorted(maps.Keys(t.pods())) })
	await(t, "generations behind, pods, ready pods", []int{0, len(names), len(names)}, func() []int {
		s := reload(t, set).Status
		return []int{int(set.Generation - s.ObservedGeneration), int(s.Replicas), int(s.ReadyReplicas)}
	})
	return t.pods()
}

func ordinals(t trial) {
	set := t.statefulSet(2)
	set.Spec.VolumeClaimTemplates = []corev1.PersistentVolumeClaim{*t.claim("data")}
	kept := t.awaitMembers(create(t, set), "db-0", "db-1")["db-1"]
	t.equal("a pod's index, name and host", []string{kept.Labels[appsv1.PodIndexLabel], kept.Labels[appsv1.StatefulSetPodNameLabel], kept.Spec.Hostname}, []string{"1", "db-1", "db-1"})

	t.must(t.patch(set, `{"spec":{"replicas":1,"ordinals":{"start":1}}}`))
	t.equal("the pod in the window", t.awaitMembers(set, "db-1")["db-1"].UID, kept.UID)
	t.must(t.patch(set, `{"spec":{"replicas":2}}`))
	t.awaitMembers(set, "db-1", "db-2")

	claims := func() (names []string) {
		var list corev1.PersistentVolumeClaimList
		t.list(&list)
		for _, claim := range list.Items {
			names = append(names, claim.Name)
		}
		return names
	}
	t.equal("claims", claims(), []string{"data-db-0", "data-db-1", "data-db-2"})
	t.must(t.patch(set, `{"spec":{"persistentVolumeClaimRetentionPolicy":{"whenScaled":"Delete"}}}`))
	t.awaitMembers(set, "db-1", "db-2")
	t.must(t.patch(set, `{"spec":{"replicas":1,"ordinals":{"start":2}}}`))
	await(t, "claims, after narrowing a set that deletes them", []string{"data-db-0", "data-db-2"}, claims)
}

// history returns the numbers of the revisions that the set controls, by name.
func (t trial) history(set *appsv1.StatefulSet) map[string]int64 {
	var list appsv1.ControllerRevisionList
	t.list(&list)
	numbers := map[string]int64{}
	for _, r := range list.Items {
		if metav1.IsControlledBy(&r, set) {
			numbers[r.Name] = r.Revision
		}
	}
	return numbers
}

func revisions(t trial) {
	set := create(t, t.statefulSet(1))
	pod, first := t.awaitMembers(set, "db-0")["db-0"], set.Status.UpdateRevision
	t.equal("the pod's revision, and the current one", []string{pod.Labels[appsv1.StatefulSetRevisionLabel], set.Status.CurrentRevision}, []string{first, first})

	t.must(t.patch(set, `{"spec":{"template":{"metadata":{"annotations":{"version":"2"}}}}}`))
	t.equal("the pod, under OnDelete", t.awaitMembers(set, "db-0")["db-0"].UID, pod.UID)
	second := set.Status.UpdateRevision
	t.equal("history", t.history(set), map[string]int64{first: 1, second: 2})
	t.equal("current and updated pods", []int32{set.Status.CurrentReplicas, set.Status.UpdatedReplicas}, []int32{1, 0})

	t.remove(pod)
	await(t, "updated pods", 1, func() int32 { return reload(t, set).Status.UpdatedReplicas })
	t.equal("the new pod's revision", t.awaitMembers(set, "db-0")["db-0"].Labels[appsv1.StatefulSetRevisionLabel], second)
	t.linger()
	t.equal("the current revision, which OnDelete never advances", reload(t, set).Status.CurrentRevision, first)

	t.must(t.patch(set, `{"spec":{"template":{"metadata":{"annotations":null}}}}`))
	await(t, "the revision after a revert", first, func() string { return reload(t, set).Status.UpdateRevision })
	t.equal("history", t.history(set), map[string]int64{first: 3, second: 2})
}

func adoption(t trial) {
	old := create(t, t.statefulSet(1))
	pod, revision := t.awaitMembers(old, "db-0")["db-0"], old.Status.UpdateRevision
	t.remove(old, client.PropagationPolicy(metav1.DeletePropagationOrphan))
	t.awaitGone(old)
	t.equal("the orphan's owners", owners(reload(t, pod)), []string{})

	set := create(t, t.statefulSet(1))
	adopted := t.awaitMembers(set, "db-0")["db-0"]
	t.equal("the same pod is adopted", adopted.UID == pod.UID && metav1.IsControlledBy(adopted, set), true)
	t.equal("the revision, and updated pods", []any{set.Status.UpdateRevision, set.Status.UpdatedReplicas}, []any{revision, int32(1)})
	t.equal("history", t.history(set), map[string]int64{revision: 1})

	t.remove(set)
	t.awaitGone(pod)
	await(t, "history", nil, func() map[string]int64 { return t.history(set) })
}

func (t trial) awaitJob(job *batchv1.Job, want string) {
	t.Helper()
	await(t, "the Job", want, func() string {
		s := reload(t, job).Status
		text := fmt.Sprintf("%d active, %d succeeded, %d failed", s.Active, s.Succeeded, s.Failed)
		for _, c := range s.Conditions {
			text += fmt.Sprintf("; %s %s", c.Type, c.Reason)
		}
		return text
	})
}

func (t trial) describePods() (states []string) {
	for _, pod := range t.pods() {
		states = append(states, describe(pod))
	}
	return states
}

func jobCompletes(t trial) {
	job := create(t, t.job("exit 0"))
	t.awaitJob(job, "0 active, 1 succeeded, 0 failed; SuccessCriteriaMet CompletionsReached; Complete CompletionsReached")
	t.equal("it has both times", job.Status.StartTime != nil && job.Status.CompletionTime != nil, true)
	t.remove(job)
	t.awaitGone(job)
	t.linger()
	t.equal("pods, after a deletion that names no cascade", t.describePods(), []string{"Succeeded Completed(0)"})
}

func jobBackoffLimit(t trial) {
	job := t.job("exit 3")
	job.Spec.BackoffLimit = new(int32(1))
	t.awaitJob(create(t, job), "0 active, 0 succeeded, 2 failed; FailureTarget BackoffLimitExceeded; Failed BackoffLimitExceeded")
	t.equal("pods", t.describePods(), []string{"Failed Error(3)", "Failed Error(3)"})
	t.must(t.patch(job, `{"spec":{"ttlSecondsAfterFinished":1}}`))
	t.awaitGone(job)
	await(t, "pods", nil, t.describePods)
}

func jobDeadline(t trial) {
	job := t.job(serve)
	job.Spec.Template.Spec.Containers[0].Image, job.Spec.ActiveDeadlineSeconds = t.Images.Hanging, new(int64(5))
	t.awaitJob(create(t, job), "0 active, 0 succeeded, 1 failed; FailureTarget DeadlineExceeded; Failed DeadlineExceeded")
	await(t, "pods", nil, t.describePods)
}
