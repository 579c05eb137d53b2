package lifecycletest

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/render"
	"github.com/ballast-k8s/ballast/internal/sim/apiserver"
	"github.com/ballast-k8s/ballast/internal/sim/model"
	"github.com/ballast-k8s/ballast/topology"
)

// sicknesses returns the faults that make one of these pods sick while it goes on running. Each lasts until the
// operator has reported the outcome. It is called on a run without faults.
func (r *run) sicknesses(pods []*corev1.Pod) (faults []fault) {
	var systems []*model.System
	for _, pod := range pods {
		if len(pod.Spec.Containers) > 1 {
			faults = append(faults, lasting("crash-sidecar/"+pod.Name, func(r *run) func() { return r.env.CrashSidecars(pod.Namespace, pod.Name) }))
		}
		s := r.env.model.SystemOf(pod)
		if !r.env.consulted[s] {
			continue
		}
		add := func(name string, begin func(*run, *model.System, string) (cure func())) {
			faults = append(faults, ofSystem(name+"/"+pod.Name, s, func(r *run, s *model.System) func() { return begin(r, s, pod.Name) }))
		}
		add("stall", afflict(model.Stalled))
		add("slow-copy", (*run).emptyAndCopySlowly)
		add("delete-pvc", (*run).deletePVC)
		if s.Ordered() {
			add("slow-replay", afflict(model.SlowReplay))
		}
		if s.Probed() {
			add("firewall", afflict(model.Unreachable))
			add("slow-probes", afflict(model.SlowProbes))
		}
		if s.CanPause() && !slices.Contains(systems, s) {
			systems = append(systems, s)
			_, names := s.Site()
			faults = append(faults, ofSystem("pause/"+names.Workload(), s, pauseSystem))
		}
	}
	return faults
}

// lasting returns a fault that does not end by itself.
func lasting(name string, begin func(*run) (heal func())) fault {
	return before(name, func(r *run) { r.lasting = append(r.lasting, begin(r)) })
}

// ofSystem returns a lasting fault of the system that has like's name in a run's own Env, if it exists by then.
// begin and the cure that it returns are called with the simulation locked.
func ofSystem(name string, like *model.System, begin func(*run, *model.System) (cure func())) fault {
	namespace, names := like.Site()
	return lasting(name, func(r *run) func() {
		cure := func() {}
		r.env.locked(func() {
			if s := r.env.model.System(namespace, names.Workload()); s != nil {
				cure = begin(r, s)
			}
		})
		return func() { r.env.locked(cure) }
	})
}

func afflict(sickness model.Sickness) func(*run, *model.System, string) (cure func()) {
	return func(_ *run, s *model.System, member string) func() {
		s.Afflict(member, sickness, true)
		return func() { s.Afflict(member, sickness, false) }
	}
}

// emptyAndCopySlowly wipes a replica only while the others can make up for it.
func (r *run) emptyAndCopySlowly(s *model.System, member string) (cure func()) {
	if s.Spare(member) && s.Leader() != member {
		r.env.fail(s.Wipe(member))
		r.damaged = append(r.damaged, s)
	}
	return afflict(model.SlowCopy)(r, s, member)
}

// deletePVC deletes a running member's PVC, while the others have the data too. As the cure, a person deletes the
// pod that holds the PVC, unless it has the last good copy by then.
func (r *run) deletePVC(s *model.System, member string) (cure func()) {
	if !s.Spare(member) {
		return func() {}
	}
	api, pvc := r.env.api, s.DataPVC(member)
	r.env.fail(api.Delete(apiserver.Claims, pvc.Namespace, pvc.Name, metav1.DeleteOptions{}))
	r.damaged = append(r.damaged, s)
	return func() {
		if now := s.DataPVC(member); now != nil && now.UID == pvc.UID && s.OtherGoodCopy(member, api.Now) {
			_ = api.Delete(apiserver.Pods, pvc.Namespace, member, metav1.DeleteOptions{}) // it may be gone
		}
	}
}

// deletePod deletes a pod, unless it is the only one that the spec asks for, on a PVC that is being deleted.
// Whoever deletes that one loses the data, if a scale-in has passed its last read.
func (r *run) deletePod(pod *corev1.Pod) {
	e := r.env
	h := e.history(pod.Namespace, pod.Labels[e.operator.domain.Key(topology.ClusterLabel)])
	e.locked(func() {
		if s := e.model.SystemOf(pod); s != nil && len(h.versions) > 0 {
			_, names := s.Site()
			alone, pvc := h.latest().size(names.Component) == 1 && pod.Name == names.Member(0), s.DataPVC(pod.Name)
			if alone && pvc != nil && pvc.DeletionTimestamp != nil {
				return
			}
		}
		e.losePod(pod.Namespace, pod.Name)
	})
}

func pauseSystem(r *run, s *model.System) (resume func()) {
	if s.Leader() != "" {
		r.env.fail(s.Pause(true))
	}
	return func() { r.env.fail(s.Pause(false)) }
}

// repeatRebuilds asks again, as a person would, for a rebuild that was refused because a fault had taken the primary down.
func (r *run) repeatRebuilds() {
	e := r.env
	if e.operator.Conditions == nil || len(r.fired) == 0 {
		return
	}
	key := e.operator.domain.Key(topology.RebuildAnnotation)
	for _, stored := range e.api.List(e.ownerKind) {
		owner := apiserver.Copy(stored)
		warning := meta.FindStatusCondition(e.operator.Conditions(owner), topology.ConditionWarning)
		if asked := owner.GetAnnotations()[key]; asked != "" && warning != nil && strings.Contains(warning.Message, "not carried out: there is no primary") {
			objects.Annotate(owner, key, asked+"#again")
			e.trace("the rebuild is asked for again")
			e.fail(e.Client().Update(context.Background(), owner))
			e.Settle()
		}
	}
}

// needsAPerson reports whether a fault has destroyed a volume that the system cannot start without, or has left
// its last good copy on a PVC that is being deleted, or has failed a Job that only a new request repeats. Blocked is then
// the right end.
func (r *run) needsAPerson() bool {
	return slices.ContainsFunc(r.damaged, func(s *model.System) bool { return !s.Stored(s.LastLeader()) }) ||
		slices.ContainsFunc(r.env.api.Log(), failsATrial)
}

// failsATrial reports whether an event shows the failure of an upgrade's check, or of the trial before a restore in place.
func failsATrial(event apiserver.Event) bool {
	job, isJob := event.New.(*batchv1.Job)
	var run render.BackupRun
	return isJob && job.Status.Failed > 0 && json.Unmarshal([]byte(job.Annotations[objects.BackupRun]), &run) == nil &&
		(run.Task == render.UpgradeCheck || run.Task == render.Trial)
}
