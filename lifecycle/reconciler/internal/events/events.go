// Package events tells people what a reconciler has done, in the log and in Kubernetes events.
//
// Every action that is applied is logged. Events are what `kubectl describe` shows, so they are kept
// for what a person would want to know: an action that is not routine, a failed call to an engine,
// and a condition that has become true or changed its message.
package events

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	toolsevents "k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/plan/executor"
	"github.com/ballast-k8s/ballast/topology"
)

// Recorder records events about owners.
type Recorder struct {
	// To takes the events. If it is nil, there is only the log.
	To toolsevents.EventRecorder
}

// Outcome reports what came of one action.
func (r Recorder) Outcome(ctx context.Context, owner client.Object, o executor.Outcome) {
	a := o.Action
	if o.Err != nil && a.Call != nil {
		r.event(owner, related(a), corev1.EventTypeWarning, string(a.Reason), string(a.Verb), o.Err.Error())
		log.FromContext(ctx).Info("The call to the engine failed, but may still have taken effect", "error", o.Err.Error())
	}
	if !o.Applied {
		return
	}
	log.FromContext(ctx).Info(a.Message, "verb", a.Verb, "target", a.Target.String(), "reason", a.Reason)
	if !isRoutine(a) {
		r.event(owner, related(a), corev1.EventTypeNormal, string(a.Reason), string(a.Verb), a.Target.String()+": "+a.Message)
	}
}

// related names an action's target. Events that differ only in their notes would be counted as one.
func related(a plan.Action) runtime.Object {
	return &corev1.ObjectReference{APIVersion: a.Target.APIVersion, Kind: a.Target.Kind, Namespace: a.Target.Namespace, Name: a.Target.Name}
}

// routineReasons are so frequent that their events would hide the ones that matter.
var routineReasons = []plan.Reason{
	plan.Remember, plan.AddFinalizer, plan.ReleaseFinalizer,
	plan.CreateObject, plan.UpdateObject, plan.RemoveObject, plan.AdoptObject, plan.AdjustBudget,
}

func isRoutine(a plan.Action) bool {
	firstConfiguration := a.Reason == plan.ConfigureEngine && a.Verb == plan.Create
	return a.Risk == plan.Safe && (firstConfiguration || a.Verb == plan.Reload || slices.Contains(routineReasons, a.Reason))
}

// Conditions reports the conditions that have become true or changed their message.
func (r Recorder) Conditions(owner client.Object, before, after []metav1.Condition) {
	for _, c := range after {
		old := meta.FindStatusCondition(before, c.Type)
		unchanged := old != nil && old.Status == c.Status && old.Message == c.Message
		if c.Status != metav1.ConditionTrue || unchanged {
			continue
		}
		switch c.Type {
		case topology.ConditionBlocked, topology.ConditionWarning:
			r.event(owner, nil, corev1.EventTypeWarning, c.Reason, c.Type, c.Message)
		case topology.ConditionReady, topology.ConditionStopped:
			r.event(owner, nil, corev1.EventTypeNormal, c.Reason, c.Type, meta.FindStatusCondition(after, topology.ConditionReady).Message)
		}
	}
}

func (r Recorder) event(owner client.Object, related runtime.Object, eventType, reason, action, note string) {
	const maxNote = 1000 // the API server refuses more than 1 KiB
	if r.To == nil {
		return
	}
	if len(note) > maxNote {
		note = strings.ToValidUTF8(note[:maxNote], "") + "…"
	}
	r.To.Eventf(owner, related, eventType, reason, action, "%s", note)
}
