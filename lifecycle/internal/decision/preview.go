package decision

import (
	"slices"

	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// Preview is all that a rule would do to members and data, over many plans, if nothing failed.
type Preview struct {
	// After is the component as the steps leave it, for the next rule's preview.
	After snapshot.Component
	Steps []plan.Action
	// Final says that no later rule would get to act.
	Final bool
}

// Previewer returns a rule's preview.
type Previewer func(snapshot.Component) Preview

// Foresee returns a preview with these steps, which leave the component as it is.
func Foresee(c snapshot.Component, steps ...plan.Action) Preview {
	return Preview{After: c, Steps: steps}
}

// Then adds another rule's preview, unless this one is final.
func (p Preview) Then(next Previewer) Preview {
	if p.Final {
		return p
	}
	n := next(p.After)
	return Preview{After: n.After, Steps: slices.Concat(p.Steps, n.Steps), Final: n.Final}
}

// And adds steps.
func (p Preview) And(steps ...plan.Action) Preview {
	p.Steps = slices.Concat(p.Steps, steps)
	return p
}

// PodStep is a step of a preview that happens to a member's pod.
func PodStep(c snapshot.Component, verb plan.Verb, member string, risk plan.Risk, reason plan.Reason, message string) plan.Action {
	return plan.Action{Verb: verb, Target: c.PodRef(member), Risk: risk, Reason: reason, Message: message}
}
