package decision

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// The stages of a plan, in order. What takes pods down shares a stage with the children, so that a
// refused Service cannot hold up a stop. What brings pods up comes after all that they need.
const (
	StageOwner = iota
	StageRecord
	StageChildren
	StageWorkload
	StageData
	StageMember
	StageLast
	StageFinalizer
)

// InStages sorts actions by stage, and numbers the stages from zero without gaps.
func InStages(actions []plan.Action) []plan.Action {
	actions = slices.Clone(actions)
	slices.SortStableFunc(actions, func(a, b plan.Action) int { return cmp.Compare(a.Stage, b.Stage) })
	number, last := -1, -1
	for i, a := range actions {
		if a.Stage != last {
			number, last = number+1, a.Stage
		}
		actions[i].Stage = number
	}
	return actions
}

// Alone gives each action a scope of its own. Nothing else in the plan waits for such an action, and it waits
// only for those about the whole cluster, such as the record's write.
func Alone(actions ...plan.Action) []plan.Action {
	actions = slices.Clone(actions)
	for i, a := range actions {
		actions[i].Scope = a.Target.String()
	}
	return actions
}

// Create creates an object.
func Create(stage int, o plan.Object, reason plan.Reason, message string) plan.Action {
	return plan.Action{Stage: stage, Verb: plan.Create, Target: objects.RefOf(o), Object: o, Risk: plan.Safe, Reason: reason, Message: message}
}

// CreateHelper creates a short-lived object, with the cluster's owner as its controller. One pod without a
// controller makes `kubectl drain` refuse its whole node, and keeps autoscalers off it.
func CreateHelper(c snapshot.Component, want snapshot.Object, reason plan.Reason, message string) plan.Action {
	o := want.Copy()
	o.SetOwnerReferences([]metav1.OwnerReference{c.ControllerReference()})
	objects.SetCommon(o, c.Common())
	return Create(StageMember, o, reason, message)
}

// Update replaces an object, if nothing else has changed it since it was observed.
func Update(stage int, o plan.Object, reason plan.Reason, message string) plan.Action {
	return plan.Action{
		Stage: stage, Verb: plan.Update, Target: objects.RefOf(o), Object: o, Risk: plan.Safe, Reason: reason, Message: message,
		Preconditions: plan.Preconditions{UID: o.GetUID(), ResourceVersion: o.GetResourceVersion()},
	}
}

// Fields is part of a JSON merge patch. A nil value removes its key.
type Fields = map[string]any

// Patch changes an object's metadata and spec, if nothing else has changed it since it was observed.
func Patch(stage int, o snapshot.Object, metadata, spec Fields, reason plan.Reason, message string) plan.Action {
	guarded := Fields{"resourceVersion": o.ResourceVersion()}
	maps.Copy(guarded, metadata)
	body := Fields{"metadata": guarded}
	if spec != nil {
		body["spec"] = spec
	}
	data, _ := json.Marshal(body) // strings, numbers and API types
	return plan.Action{
		Stage: stage, Verb: plan.Patch, Target: o.Ref(), Patch: data, Risk: plan.Safe, Reason: reason, Message: message,
		Preconditions: plan.Preconditions{UID: o.UID(), ResourceVersion: o.ResourceVersion()},
	}
}

// Delete deletes the very object that was observed, and never a successor of its name.
func Delete(stage int, o snapshot.Object, risk plan.Risk, reason plan.Reason, message string) plan.Action {
	return plan.Action{
		Stage: stage, Verb: plan.Delete, Target: o.Ref(), Risk: risk, Reason: reason, Message: message,
		Preconditions: plan.Preconditions{UID: o.UID()},
	}
}

// Orphan deletes a StatefulSet, if nothing has changed it since it was observed, and leaves its pods running.
func Orphan(set snapshot.Object, reason plan.Reason, message string) plan.Action {
	a := Delete(StageWorkload, set, plan.Safe, reason, message)
	a.Orphan, a.Preconditions.ResourceVersion = true, set.ResourceVersion()
	return a
}

// DeleteAll deletes objects, and waits for those that are terminating. It passes if there are none.
func DeleteAll[T snapshot.Viewer](stage int, list []T, risk plan.Risk, reason plan.Reason, message string) Decision {
	var d Decision
	for _, o := range snapshot.Objects(list) {
		d.Verdict = Exclusive
		if o.Terminating() {
			d.Waits = append(d.Waits, Terminating(o))
		} else {
			d.Actions = append(d.Actions, Delete(stage, o, risk, reason, message))
		}
	}
	return d
}

// Call is a request to the component's engine about a member, pinned to the pod that it has now.
func Call(c snapshot.Component, verb plan.Verb, call plan.Call, reason plan.Reason, message string) plan.Action {
	call.Component = c.Name()
	return plan.Action{
		Stage: StageMember, Verb: verb, Target: c.PodRef(call.Member), Risk: plan.Disruptive, Reason: reason, Message: message, Call: &call,
		Preconditions: plan.Preconditions{UID: c.Pod(call.Member).UID()},
	}
}
