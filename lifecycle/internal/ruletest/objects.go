package ruletest

import (
	"fmt"

	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// Add puts an object in the cluster's namespace, or replaces one. Its UID is its name.
func (s *Scene) Add(o plan.Object) *Scene {
	if objects.KindOf(o) != objects.Node {
		o.SetNamespace("default")
	}
	o.SetUID(types.UID(o.GetName()))
	o.SetCreationTimestamp(longAgo())
	s.objects[objects.RefOf(o)] = o
	return s
}

// Remove takes objects away.
func (s *Scene) Remove(kind objects.Kind, names ...string) *Scene {
	for _, name := range names {
		delete(s.objects, kind.Ref("default", name))
	}
	return s
}

// Edit changes an object that exists.
func (s *Scene) Edit(kind objects.Kind, name string, edit func(plan.Object)) *Scene {
	edit(s.objects[kind.Ref("default", name)])
	return s
}

// Terminating marks an object as being deleted.
func (s *Scene) Terminating(kind objects.Kind, name string) *Scene {
	return s.Edit(kind, name, func(o plan.Object) { o.SetDeletionTimestamp(new(metav1.NewTime(Now()))) })
}

func (s *Scene) set() *appsv1.StatefulSet {
	return s.objects[objects.StatefulSet.Ref("default", "shop-db")].(*appsv1.StatefulSet)
}

// Set edits the StatefulSet.
func (s *Scene) Set(edit func(*appsv1.StatefulSet)) *Scene {
	edit(s.set())
	return s
}

// Range sets the StatefulSet's ordinals, and leaves the pods as they are.
func (s *Scene) Range(start, replicas int32) *Scene {
	s.set().Spec.Replicas, s.set().Spec.Ordinals = &replicas, &appsv1.StatefulSetOrdinals{Start: start}
	return s
}

// ControllerBehind gives the StatefulSet a generation that its controller has not seen.
func (s *Scene) ControllerBehind() *Scene {
	return s.Set(func(set *appsv1.StatefulSet) { set.Generation++ })
}

// Stopped takes every pod down, as a finished stop does.
func (s *Scene) Stopped() *Scene {
	s.entry.Memo.Down = true
	return s.Range(0, 0).Gone(lo.RangeFrom(int32(0), int(s.entry.Memo.Members))...)
}

// NewTemplate changes the spec's command, and writes that into the StatefulSet. Every pod is then outdated.
func (s *Scene) NewTemplate() *Scene {
	now := snapshot.StatefulSetOf(s.set()).Range()
	s.DB(func(c *topology.Component) { c.Command = append(c.Command, "new") })
	return s.Add(s.Component().RenderedSet()).Range(now.Start, now.Replicas)
}

// PDB sets what the PodDisruptionBudget says, and how many evictions it allows.
func (s *Scene) PDB(minAvailable, allowed int32) *Scene {
	return s.Edit(objects.Budget, "shop-db", func(o plan.Object) {
		pdb := o.(*policyv1.PodDisruptionBudget)
		pdb.Spec.MinAvailable, pdb.Status.DisruptionsAllowed = new(intstr.FromInt32(minAvailable)), allowed
	})
}

// Restarted gives members ready pods on the StatefulSet's template, and PVCs if they have none. The
// engine says that they replicate.
func (s *Scene) Restarted(ordinals ...int32) *Scene {
	for _, ordinal := range ordinals {
		name, template := Member(ordinal), s.set().Spec.Template.DeepCopy()
		pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec, Status: corev1.PodStatus{
			Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
		}}
		pod.Name, pod.Spec.NodeName = name, fmt.Sprint("node-", ordinal)
		s.Add(pod).reports[name] = replica()
		for _, t := range s.set().Spec.VolumeClaimTemplates {
			pvc := t.DeepCopy()
			pvc.Name += "-" + name
			pvc.Status = corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimBound, Capacity: pvc.Spec.Resources.Requests.DeepCopy()}
			s.Add(pvc)
		}
	}
	return s
}

// Gone removes members' pods, and leaves their PVCs.
func (s *Scene) Gone(ordinals ...int32) *Scene {
	return s.Remove(objects.Pod, lo.Map(ordinals, func(ordinal int32, _ int) string { return Member(ordinal) })...)
}

// Pod edits a member's pod.
func (s *Scene) Pod(ordinal int32, edit func(*corev1.Pod)) *Scene {
	return s.Edit(objects.Pod, Member(ordinal), func(o plan.Object) { edit(o.(*corev1.Pod)) })
}

// Starting makes a member's pod one that was created a moment ago, and is not ready yet.
func (s *Scene) Starting(ordinal int32) *Scene {
	return s.Pod(ordinal, func(pod *corev1.Pod) {
		pod.CreationTimestamp, pod.Status.Conditions[0].Status = metav1.NewTime(Now()), corev1.ConditionFalse
	})
}

// Crashing puts a member's pod in a crash loop that has lasted beyond the progress deadline.
func (s *Scene) Crashing(ordinal int32) *Scene {
	return s.Pod(ordinal, func(pod *corev1.Pod) {
		pod.Status.Conditions[0].Status = corev1.ConditionFalse
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{{
			Name: "db", RestartCount: 5, State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}},
			LastTerminationState: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 1}},
		}}
	})
}

// Draining puts a drain taint on members' nodes.
func (s *Scene) Draining(ordinals ...int32) *Scene {
	for _, ordinal := range ordinals {
		s.Add(&corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("node-", ordinal)},
			Spec:       corev1.NodeSpec{Taints: []corev1.Taint{{Key: ha.DefaultDrainTaints()[0]}}},
		})
	}
	return s
}

// Job adds the Job of a hook's present run. With an outcome, it has ended so.
func (s *Scene) Job(call snapshot.HookCall, outcome ...batchv1.JobConditionType) *Scene {
	job := s.Component().RenderedJob(call).Copy().(*batchv1.Job)
	for _, kind := range outcome {
		job.Status.Conditions = append(job.Status.Conditions, batchv1.JobCondition{Type: kind, Status: corev1.ConditionTrue})
	}
	s.Add(job)
	job.CreationTimestamp = metav1.NewTime(Now())
	return s
}
