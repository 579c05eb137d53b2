package lifecycle

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/plan"
)

// step is a rule's answer. The zero value passes.
type step struct {
	// claims keeps the later rules from being asked.
	claims bool
	phase  plan.Reason
	// move is the window that the StatefulSet should have. Only upkeep turns it into a write.
	move            *move
	actions         []plan.Action
	waits, warnings []plan.Wait
	// live asks for live reads although nothing disruptive is planned: the verdict is too grave
	// to rest on a cache.
	live bool
	// recheck is when to look again at something that sends no event.
	recheck time.Duration
}

func (s step) and(next step) step {
	return step{
		claims:   s.claims || next.claims,
		phase:    cmp.Or(s.phase, next.phase),
		move:     cmp.Or(s.move, next.move),
		actions:  slices.Concat(s.actions, next.actions),
		waits:    slices.Concat(s.waits, next.waits),
		warnings: slices.Concat(s.warnings, next.warnings),
		live:     s.live || next.live,
		recheck:  sooner(s.recheck, next.recheck),
	}
}

// in claims the step for a phase.
func (s step) in(phase plan.Reason) step {
	s.claims, s.phase = true, phase
	return s
}

// after asks for another look, at the latest after d.
func (s step) after(d time.Duration) step {
	s.recheck = sooner(s.recheck, max(d, 0))
	return s
}

func do(actions ...plan.Action) step { return step{claims: true, actions: actions} }

func waitFor(waits ...plan.Wait) step { return step{claims: true, waits: waits} }

// block waits for a person.
func block(waits ...plan.Wait) step {
	for i := range waits {
		waits[i].Blocked = true
	}
	return step{claims: true, waits: waits, live: true}
}

// sooner treats zero as never.
func sooner(a, b time.Duration) time.Duration {
	if a == 0 || b != 0 && b < a {
		return b
	}
	return a
}

// How often to look at what sends no event.
const (
	probeInterval   = 2 * time.Second
	gateInterval    = 5 * time.Second
	foreignInterval = 30 * time.Second
)

// The stages of a plan. What takes pods down shares upkeep's stage, so that a refused Service
// cannot hold up a stop; what brings them up comes after all that they need.
const (
	stageOwner = iota
	stageRecord
	stageUpkeep
	stageWorkload
	stageData
	stageMember
	stageLast
	stageRelease
)

func create(stage int, o plan.Object, message string) plan.Action {
	return plan.Action{Stage: stage, Verb: plan.Create, Target: objects.RefOf(o), Object: o, Risk: plan.Safe, Reason: plan.CreateObject, Message: message}
}

func update(stage int, o plan.Object, reason plan.Reason, message string) plan.Action {
	return plan.Action{
		Stage: stage, Verb: plan.Update, Target: objects.RefOf(o), Object: o, Risk: plan.Safe, Reason: reason, Message: message,
		Preconditions: plan.Preconditions{UID: o.GetUID(), ResourceVersion: o.GetResourceVersion()},
	}
}

// remove deletes the very object that was seen, and not a successor of its name.
func remove(stage int, o plan.Object, risk plan.Risk, reason plan.Reason, message string) plan.Action {
	return plan.Action{
		Stage: stage, Verb: plan.Delete, Target: objects.RefOf(o), Risk: risk, Reason: reason, Message: message,
		Preconditions: plan.Preconditions{UID: o.GetUID()},
	}
}

// fields is part of a JSON merge patch. A nil value removes its key.
type fields = map[string]any

// patch changes an object only if nothing else has since it was seen.
func patch(stage int, o plan.Object, metadata, spec fields, reason plan.Reason, message string) plan.Action {
	guarded := fields{"resourceVersion": o.GetResourceVersion()}
	for key, value := range metadata {
		guarded[key] = value
	}
	body := fields{"metadata": guarded}
	if spec != nil {
		body["spec"] = spec
	}
	data, _ := json.Marshal(body) // strings, numbers and API types
	return plan.Action{
		Stage: stage, Verb: plan.Patch, Target: objects.RefOf(o), Patch: data, Risk: plan.Safe, Reason: reason, Message: message,
		Preconditions: plan.Preconditions{UID: o.GetUID(), ResourceVersion: o.GetResourceVersion()},
	}
}

// removeAll deletes the objects, and waits for those that are on their way out.
func removeAll[T plan.Object](stage int, list []T, risk plan.Risk, reason plan.Reason, message string) step {
	var s step
	for _, o := range list {
		s.claims = true
		if o.GetDeletionTimestamp() == nil {
			s.actions = append(s.actions, remove(stage, o, risk, reason, message))
		} else {
			s.waits = append(s.waits, terminating(o))
		}
	}
	return s
}

func terminating(o plan.Object) plan.Wait {
	ref := objects.RefOf(o)
	w := plan.Wait{Reason: plan.ObjectTerminating, Target: ref, Message: ref.String() + " is being deleted", Since: o.GetDeletionTimestamp().Time}
	if objects.KindOf(o) == objects.Pod {
		w.Reason, w.Message = plan.MemberStopping, o.GetName()+" is stopping"
	}
	if held := o.GetFinalizers(); len(held) > 0 {
		w.Remedy = fmt.Sprintf("It is held by the finalizers %q. Look at what still uses it, or at their controllers.", held)
	}
	return w
}

func nameTaken(ref plan.Ref) plan.Wait {
	return plan.Wait{
		Reason: plan.NameTaken, Target: ref, Blocked: true,
		Message: ref.String() + " exists and is not this cluster's, so it is left alone",
		Remedy:  "Delete it, or give the cluster or the component another name.",
	}
}

// count returns "1 replica" or "2 replicas".
func count[N int | int32](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
