package lifecycletest

import (
	"slices"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/internal/sim/apiserver"
	"github.com/ballast-k8s/ballast/internal/sim/model"
	"github.com/ballast-k8s/ballast/topology"
)

// actor is who makes a change that the operator answers for.
type actor int

const (
	byOperator actor = iota
	// byDrain is an eviction that the operator's PodDisruptionBudget has allowed.
	byDrain
)

// attention tracks when the operator was free to watch its members: running, with a current cache, and with
// no fault in its requests.
type attention struct {
	// since is when the present such period began.
	since time.Time
	// earlier are the periods before it.
	earlier []period
}

type period struct{ from, to time.Time }

func (e *Env) attentive() bool { return e.process != nil && e.process.holds == 0 }

// distract ends the present period. Call it before the operator starts or stops being attentive.
func (e *Env) distract() {
	a, now := &e.attention, e.api.Now
	if e.attentive() && now.After(a.since) {
		a.earlier = append(a.earlier, period{a.since, now})
	}
	a.since = now
}

// known returns the time before which a sickness must have shown for the operator to answer for ignoring it.
//
// Its own step rests on what it read in that reconcile. A drain goes by the PodDisruptionBudget, which closes
// only once the operator has had the time to probe.
func (e *Env) known(by actor, s *model.System) time.Time {
	if by == byOperator && e.reconciling != nil {
		return e.reconciling.current.observed
	}
	periods := e.attention.earlier
	if e.attentive() {
		periods = append(slices.Clip(periods), period{e.attention.since, e.Now()})
	}
	for _, p := range slices.Backward(periods) {
		if latest := p.to.Add(-s.NoticeTime()); !latest.Before(p.from) {
			return latest
		}
	}
	return time.Time{}
}

// checkDisruption fails if deleting a pod gives up the last good copy, or costs its system the quorum. It takes
// the pod as it was before the deletion.
func (e *Env) checkDisruption(by actor, pod *corev1.Pod) {
	s := e.model.SystemOf(pod)
	if s == nil {
		return
	}
	known := e.known(by, s)
	e.model.Blame(pod.UID, known)
	namespace, names := s.Site()
	h := e.history(namespace, names.Cluster)
	pvc := s.DataPVC(pod.Name)
	if h.givesUp(s, e.createdAt(apiserver.Pods, pod)) || pvc != nil && h.givesUp(s, e.createdAt(apiserver.Claims, pvc)) {
		return
	}
	if pvc != nil && pvc.DeletionTimestamp != nil && !s.GoodSince(pod.Name, known) && !e.mayDiscard(s, pvc) && s.GiveUp(pod.Name, pvc.Spec.VolumeName, known) {
		e.violate(lastCopy, "the PVC of %s is being deleted and goes with its pod, and no other member has all of its writes", pod.Name)
	}
	// A restart of all members may begin with one that does not work, so that is asked first.
	if s.RestartsTogether(pod) || !s.Works(pod.Name) || s.StopsForUpgrade() || h.recently(func(w ownerVersion) bool { return !w.runs(names.Component) }) {
		return
	}

	others := slices.DeleteFunc(s.Pods(), func(p *corev1.Pod) bool { return p.DeletionTimestamp != nil })
	left := slices.DeleteFunc(slices.Clone(others), func(p *corev1.Pod) bool {
		return !apiserver.PodReady(p) && !s.Works(p.Name) || s.UnfitBefore(p.Name, known)
	})
	if s.Ordered() && s.Leader() == pod.Name && len(left) == 0 && slices.ContainsFunc(others, apiserver.PodReady) {
		e.violate(lastCopy, "%s is the primary, and no replica has all of its writes", pod.Name)
	}
	_, ordinal, _ := topology.Ordinal(pod.Name)
	if h.recently(func(w ownerVersion) bool { return ordinal >= w.size(names.Component) }) {
		return
	}
	// A member that a scale-out has yet to add is not missing.
	members := h.latest().size(names.Component)
	if start, end := s.Window(); start == 0 && ordinal < end {
		members = min(members, end)
	}
	// With one or two members, none could ever restart if a majority had to stay.
	if need := min(members/2+1, members-1); len(left)+e.unseen(by, pod) < int(need) {
		e.violate(lostQuorum, "taking %s down leaves %d of %d members that serve and have the data", pod.Name, len(left), members)
	}
}

// unseen returns how many members have gone down at a moment that left the operator no chance to react: after its
// last read, or for a drain, in the instant of the eviction. A pod that is not ready passes the PodDisruptionBudget.
func (e *Env) unseen(by actor, pod *corev1.Pod) int {
	if by == byOperator && e.reconciling != nil {
		return e.reconciling.current.lostPods
	}
	return lo.CountBy(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status != corev1.ConditionTrue && c.LastTransitionTime.Time.Equal(e.api.Now)
	})
}

// losePod deletes a pod as a person might. It may not exist yet.
func (e *Env) losePod(namespace, name string) {
	e.noteUnseenLoss(namespace, name)
	_ = e.api.Delete(apiserver.Pods, namespace, name, metav1.DeleteOptions{})
}

// noteUnseenLoss counts a ready pod that goes down in the middle of a reconcile.
func (e *Env) noteUnseenLoss(namespace, name string) {
	pod, exists := e.api.Get(apiserver.Pods, namespace, name).(*corev1.Pod)
	if exists && e.reconciling != nil && pod.DeletionTimestamp == nil && apiserver.PodReady(pod) {
		e.reconciling.current.lostPods++
	}
}

// checkPVC fails if a deleted object is the PVC of the last good copy. A rebuild or a scale-in does not allow that.
func (e *Env) checkPVC(by actor, obj client.Object) {
	pvc, isPVC := obj.(*corev1.PersistentVolumeClaim)
	if !isPVC {
		return
	}
	for _, s := range e.model.Systems() {
		if member, found := s.MemberOf(pvc); found && !e.mayDiscard(s, pvc) && s.GiveUp(member, pvc.Spec.VolumeName, e.known(by, s)) {
			e.violate(lastCopy, "%s is deleted, and no other member has all of its writes", pvc.Name)
		}
	}
}

// mayDiscard reports whether the user has agreed to lose all the data of the system that a PVC belongs to.
func (e *Env) mayDiscard(s *model.System, pvc client.Object) bool {
	namespace, names := s.Site()
	h := e.history(namespace, names.Cluster)
	return h.recently(func(w ownerVersion) bool { return w.discards(names.Component) }) ||
		h.givesUp(s, e.createdAt(apiserver.Claims, pvc))
}
