package reconciler

import (
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/plan/executor"
	"github.com/ballast-k8s/ballast/topology"
)

// withRefusal blocks a plan on a write that the API server will go on refusing, such as by quota or admission.
func withRefusal(p plan.Plan, o executor.Outcome, now time.Time) plan.Plan {
	if !apierrors.IsInvalid(o.Err) && !apierrors.IsForbidden(o.Err) && !apierrors.IsBadRequest(o.Err) || len(p.Status.Conditions) == 0 {
		return p
	}
	w := plan.Wait{
		Reason: plan.WriteRefused, Target: o.Action.Target, Message: o.Err.Error(), Blocked: true,
		Remedy: "Change the spec, or the quota, policy or RBAC that refuses it. It is tried again.",
	}
	first := !p.Blocked()
	p.Phase, p.Waits = plan.Blocked, append(slices.Clone(p.Waits), w)
	if !first {
		return p
	}
	p.Status.Conditions = slices.Clone(p.Status.Conditions)
	for kind, status := range map[string]metav1.ConditionStatus{
		topology.ConditionBlocked: metav1.ConditionTrue, topology.ConditionStalled: metav1.ConditionTrue,
		topology.ConditionReady: metav1.ConditionFalse, topology.ConditionProgressing: metav1.ConditionFalse,
	} {
		meta.SetStatusCondition(&p.Status.Conditions, metav1.Condition{
			Type: kind, Status: status, Reason: string(w.Reason), Message: w.Message + ". " + w.Remedy,
			ObservedGeneration: p.Status.ObservedGeneration, LastTransitionTime: metav1.NewTime(now.Truncate(time.Second)),
		})
	}
	return p
}
