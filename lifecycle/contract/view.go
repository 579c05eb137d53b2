package contract

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// view is the component at one moment.
type view struct {
	now time.Time
	// members are those that the spec asks for, in the order of their ordinals.
	members []string
	// pods and pvcs are by member. A member without a pod has the zero Pod.
	pods map[string]corev1.Pod
	pvcs map[string][]corev1.PersistentVolumeClaim
	// plan is the reconciler's last, and requests are the annotations that it saw. Both are empty until
	// it has planned for the current spec.
	plan     plan.Plan
	requests map[string]string
	status   topology.ComponentStatus
}

func (s *system) view(ctx context.Context) (view, error) {
	v := view{now: time.Now(), pvcs: map[string][]corev1.PersistentVolumeClaim{}}
	if last := s.journal.last(); last.plan.Status.ObservedGeneration >= s.generation {
		v.plan, v.requests = last.plan, last.requests
	}
	v.status, _ = lo.Find(v.plan.Status.Components, func(c topology.ComponentStatus) bool { return c.Name == s.Component.Name })
	for ordinal := range s.suite.component().Size() {
		v.members = append(v.members, s.Names().Member(ordinal))
	}
	pods, err := s.Pods(ctx)
	v.pods = lo.KeyBy(pods, func(pod corev1.Pod) string { return pod.Name })
	var pvcs corev1.PersistentVolumeClaimList
	err = errors.Join(err, s.Client.List(ctx, &pvcs, client.MatchingLabels(s.Names().Labels())))
	for _, pvc := range pvcs.Items {
		_, ordinal, _ := topology.Ordinal(pvc.Name)
		if slices.ContainsFunc(s.Component.AllVolumes(), func(volume topology.Volume) bool { return pvc.Name == s.Names().Claim(volume.Name, ordinal) }) {
			v.pvcs[s.Names().Member(ordinal)] = append(v.pvcs[s.Names().Member(ordinal)], pvc)
		}
	}
	return v, err
}

// podsReady returns nil if each member has a pod that is ready, and there is no other pod.
func (v view) podsReady() error {
	for _, member := range v.members {
		if !ready(v.pods[member]) {
			return fmt.Errorf("%s is not ready", member)
		}
	}
	if len(v.pods) > len(v.members) {
		return fmt.Errorf("there are %d pods for %d members", len(v.pods), len(v.members))
	}
	return nil
}

// healthy returns nil if the reconciler says Ready, has no doubt about any member, and the pods agree.
func (v view) healthy() error {
	if !meta.IsStatusConditionTrue(v.plan.Status.Conditions, topology.ConditionReady) {
		return errors.New(summarize(v.plan))
	}
	if w, found := lo.Find(v.plan.Warnings, namesSickness); found {
		return fmt.Errorf("it warns of %s: %s", w.Reason, w.Message)
	}
	return v.podsReady()
}

// podGone returns nil if the pod that a member had in an earlier view is gone.
func (v view) podGone(before view, member string) error {
	if uid := before.pods[member].UID; uid != "" && v.pods[member].UID == uid {
		return fmt.Errorf("%s still has its old pod", member)
	}
	return nil
}

// emptied returns nil if a member has a new pod, and none of the PVCs that it had in an earlier view.
func (v view) emptied(before view, member string) error {
	uid := func(pvc corev1.PersistentVolumeClaim, _ int) types.UID { return pvc.UID }
	if lo.Some(lo.Map(v.pvcs[member], uid), lo.Map(before.pvcs[member], uid)) {
		return fmt.Errorf("%s still has its old PVC", member)
	}
	return cmp.Or(v.podGone(before, member), v.hasPod(member))
}

func (v view) hasPod(member string) error {
	if _, found := v.pods[member]; !found {
		return fmt.Errorf("%s has no pod", member)
	}
	return nil
}

func (v view) waitsFor(reason plan.Reason) bool {
	return slices.ContainsFunc(v.plan.Waits, func(w plan.Wait) bool { return w.Reason == reason })
}

// container returns the state of one of a member's containers, init containers included.
func (v view) container(member, name string) corev1.ContainerState {
	status := v.pods[member].Status
	found, _ := lo.Find(slices.Concat(status.InitContainerStatuses, status.ContainerStatuses), func(s corev1.ContainerStatus) bool { return s.Name == name })
	return found.State
}

func ready(pod corev1.Pod) bool { return ha.MemberOf(&pod).Ready }
