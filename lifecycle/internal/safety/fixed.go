package safety

import (
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// The checks here are for a component whose template lists its members, so that its size changes by a rollout.

// ResizeRefused reports a change by more than one member. A majority of the old list and one of the new have a
// member in common only while the lists differ by one.
func ResizeRefused(c snapshot.Component) bool {
	step := c.DesiredSize() - c.Size()
	return max(step, -step) > 1 && !c.UpdatesTogether()
}

// MayResizeFixed says whether the component can take the spec's size now.
func MayResizeFixed(c snapshot.Component) Check {
	refuse := func(why, remedy string) Check {
		return no(decision.Pending(plan.Wait{Reason: plan.ResizeRefused, Target: c.SetRef(), Blocked: true, Message: c.Field("replicas") + ": " + why, Remedy: remedy}))
	}
	switch shrinks := c.DesiredSize() < c.Size(); {
	case ResizeRefused(c):
		return refuse("the template lists the members, and old and new ones could each form a majority",
			"Add or remove one member at a time, with the template's list, and wait for Ready in between.")
	case shrinks && c.TargetRevision() == c.Entry().LastGood:
		return refuse("the template lists the members, so those that stay would go on counting the one that goes", "Take it off the template's list in the same edit.")
	case shrinks && c.TemplateOutdated():
		return no(decision.Pending()) // the Rollout rule says what holds the template back
	}
	return yes()
}
