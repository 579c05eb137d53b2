package ops

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/safety"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// requestedSwitchover begins switchovers until the primary that a person wants replaced has been, or the
// progress deadline has passed.
func requestedSwitchover() Operation {
	return Operation{
		Name:     "requested switchover",
		Requests: []Request{{Key: topology.SwitchoverAnnotation, Address: byName, Accept: acceptSwitchover}},
		Next:     continueRequestedSwitchover, Priority: BeforeScaling, Preview: previewRequestedSwitchover,
		InProgress: func(e record.Component) bool { return e.SwitchoverRequest.Request != "" },
		OnStop:     forgetSwitchoverRequest, OnRestore: forgetSwitchoverRequest,
	}
}

func forgetSwitchoverRequest(e *record.Component) { e.SwitchoverRequest = record.SwitchoverRequest{} }

func acceptSwitchover(c snapshot.Component, r Asked) (decision.Decision, error) {
	primary, hasPrimary := c.Group().Primary()
	switch {
	case !c.Engine().Switchover && !c.HasHook(topology.Switchover):
		return decision.Pass(), fmt.Errorf("%s has neither an engine nor a hook that can switch over", c.Name())
	case c.Size() == 1:
		return decision.Pass(), fmt.Errorf("%s has only one member", c.Name())
	case !hasPrimary || c.Down() || c.Unrecorded():
		return decision.Pass(), errors.New("there is no primary, and a failover is the engine's to make")
	case primary.Name == r.Part:
		return decision.Pass(), nil
	}
	return decision.Record("that a switchover from "+primary.Name+" was asked for", func(e *record.Component) {
		e.SwitchoverRequest = record.SwitchoverRequest{Request: r.Digest, From: primary.Name, To: r.Part, At: c.Timestamp()}
		e.Switchover.NotBefore = c.Timestamp() // a person need not wait out the back-off
	}), nil
}

func continueRequestedSwitchover(c snapshot.Component) decision.Decision {
	asked := c.Entry().SwitchoverRequest
	primary, hasPrimary := c.Group().Primary()
	giveUp := func(why string) decision.Decision {
		return decision.Record("that the requested switchover was given up", forgetSwitchoverRequest).
			And(decision.Refuse(asked.Request, "it was given up"+why))
	}
	switch {
	case asked.Request == "":
		return decision.Pass()
	case hasPrimary && primary.Name != asked.From:
		return decision.Record("that the requested switchover is done", forgetSwitchoverRequest)
	case asked.To != "" && snapshot.Ordinal(asked.To) >= max(c.Size(), c.DesiredSize()):
		return giveUp(": " + asked.To + " is no longer a member")
	}

	s := safety.ConfirmSwitchover(c, c.Successor(allBut(asked.To, "not asked for")))
	if c.Overdue(asked.At) || !c.CanSwitchOver() {
		return s.Needs.And(giveUp(" at the progress deadline: " + cmp.Or(s.Message, "the engine did not switch over")))
	}
	left := c.UntilDeadline(asked.At)
	if successor, _ := c.Group().Member(asked.To); successor.Barred() { // waiting will not mend that
		grace := lo.Latest(asked.At, c.LastChange()).Add(switchoverDeadline).Sub(c.Now())
		if grace <= 0 {
			return s.Needs.And(giveUp(": " + s.Message))
		}
		left = min(left, grace)
	}
	return SwitchOver(c, s, plan.SwitchoverRequested, "it was asked for").After(left)
}

func previewRequestedSwitchover(c snapshot.Component) decision.Preview {
	asked := c.Entry().SwitchoverRequest
	if primary, _ := c.Group().Primary(); asked.Request == "" || primary.Name != asked.From {
		return decision.Foresee(c)
	}
	p := PreviewSwitchover(c, c.Successor(allBut(asked.To, "not asked for")), plan.SwitchoverRequested)
	if asked.To != "" && len(p.Steps) > 0 {
		p.Steps[0].Message = "switch over to " + asked.To + ", once it is fit"
	}
	return p
}
