package reconciler

import (
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/plan/executor"
	"github.com/ballast-k8s/ballast/topology"
)

// Report merges a result's status into dst, and reports whether that changed dst: write the status
// only then. It records an event for each alarm that is new.
func (r *Reconciler) Report(owner client.Object, result Result, dst *topology.Status) (changed bool) {
	status := result.Plan.Status
	if len(status.Conditions) == 0 {
		return false
	}
	for _, c := range status.Conditions {
		old := meta.FindStatusCondition(dst.Conditions, c.Type)
		if c.Status != metav1.ConditionTrue || old != nil && old.Status == c.Status && old.Message == c.Message {
			continue
		}
		switch c.Type {
		case topology.ConditionBlocked, topology.ConditionWarning:
			r.event(owner, corev1.EventTypeWarning, c.Reason, c.Type, c.Message)
		case topology.ConditionReady, topology.ConditionStopped:
			r.event(owner, corev1.EventTypeNormal, c.Reason, c.Type, meta.FindStatusCondition(status.Conditions, topology.ConditionReady).Message)
		}
	}
	return status.MergeInto(dst)
}

// account logs and returns the actions that were applied.
func (r *Reconciler) account(ctx context.Context, owner client.Object, outcomes []executor.Outcome) []plan.Action {
	var applied []plan.Action
	for _, o := range outcomes {
		a := o.Action
		r.metrics.count(o)
		if o.Err != nil && a.Call != nil {
			r.event(owner, corev1.EventTypeWarning, string(a.Reason), string(a.Verb), o.Err.Error())
			log.FromContext(ctx).Info("the engine's answer leaves the outcome open", "error", o.Err.Error())
		}
		if !o.Applied {
			continue
		}
		applied = append(applied, a)
		log.FromContext(ctx).Info(a.Message, "verb", a.Verb, "target", a.Target.String(), "reason", a.Reason)
		if a.Risk != plan.Safe || !slices.Contains(routine, a.Reason) && (a.Reason != plan.ConfigureEngine || a.Verb != plan.Create) {
			r.event(owner, corev1.EventTypeNormal, string(a.Reason), string(a.Verb), a.Target.String()+": "+a.Message)
		}
		if a.Preconditions.UID == owner.GetUID() && a.Preconditions.ResourceVersion == owner.GetResourceVersion() && o.Object != nil {
			owner.SetResourceVersion(o.Object.GetResourceVersion())
			owner.SetFinalizers(o.Object.GetFinalizers())
			owner.SetAnnotations(o.Object.GetAnnotations())
		}
	}
	return applied
}

// routine actions are logged, but would drown the events that matter.
var routine = []plan.Reason{plan.Remember, plan.AddFinalizer, plan.ReleaseFinalizer, plan.CreateObject, plan.UpdateObject, plan.RemoveObject, plan.AdoptObject, plan.AdjustBudget}

func (r *Reconciler) event(owner client.Object, eventType, reason, action, note string) {
	const maxNote = 1000 // the API refuses more than 1 KiB
	if len(note) > maxNote {
		note = strings.ToValidUTF8(note[:maxNote], "") + "…"
	}
	if r.options.Recorder != nil {
		r.options.Recorder.Eventf(owner, nil, eventType, reason, action, "%s", note)
	}
}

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
