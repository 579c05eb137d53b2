package ops

import (
	"errors"
	"fmt"

	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/safety"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// move rebuilds a member on another node. A helper pod keeps it off the old one until it has been scheduled. Removing
// the request ends that, and if the member still has its volumes, the rebuild too.
func move() Operation {
	return Operation{
		Name:     "move",
		Requests: []Request{{Key: topology.MoveAnnotation, Risky: true, Address: byMemberAndIdentity, Accept: acceptMove}},
		Next:     continueMove, Priority: BeforeEvacuation, Preview: previewMove,
		InProgress: func(e record.Component) bool { return e.Move.Member != "" },
		OnRestore:  forgetMove,
	}
}

func forgetMove(e *record.Component) { e.Move = record.Move{} }

func acceptMove(c snapshot.Component, r Asked) (decision.Decision, error) {
	e, node := c.Entry(), c.Pod(r.Part).NodeName()
	switch {
	case !c.Refills():
		return decision.Pass(), fmt.Errorf("an empty member of %s does not copy the data from the others", c.Name())
	case c.Unrecorded() || c.Discarding() || c.WantsStop() || c.Down():
		return decision.Pass(), errors.New("the component is not running")
	case c.Size() == 1:
		return decision.Pass(), fmt.Errorf("%s has the last copy; scale to 2 replicas first", r.Part)
	case node == "" || snapshot.Ordinal(r.Part) >= c.Size():
		return decision.Pass(), fmt.Errorf("%s is on no node", r.Part)
	case e.Rebuild.Member != "":
		return decision.Pass(), fmt.Errorf("%s is being rebuilt", e.Rebuild.Member)
	}
	if err := safety.MayEmptyAny(c); err != nil {
		return decision.Pass(), err
	}
	return decision.Record("to move "+r.Part+" off "+node, func(e *record.Component) { e.Move = record.Move{Request: r.Digest, Member: r.Part, Node: node} }), nil
}

func continueMove(c snapshot.Component) decision.Decision {
	m, rebuild := c.Entry().Move, c.Entry().Rebuild
	if m.Member == "" {
		return decision.Pass()
	}
	over, rebuilding := decision.Record("that the move of "+m.Member+" is over", forgetMove), rebuild.Request == m.Request
	member, found := c.Group().Member(m.Member)
	guard, _ := c.NodeGuard()
	answer, _ := c.Answers().To(m.Request)
	switch gone, refusal := withdrawn(c, m.Request), safety.MayEmptyAny(c); {
	case gone && rebuilding && c.RebuildUndoable():
		return over.And(decision.Record("that "+m.Member+" is not rebuilt after all", forgetRebuild))
	case gone, answer.Refusal != "", snapshot.Ordinal(m.Member) >= c.Size(), m.Begun && !rebuilding && member.Pod.NodeName() != "":
		return over
	case !m.Begun && refusal != nil: // as after a scale-in
		return over.And(decision.Refuse(m.Request, refusal.Error()))
	case m.Begun, !found, rebuild.Member != "", !c.Object(guard.Ref()).Exists():
		return decision.Pending() // the rebuild goes on, or package children makes the helper pod
	}
	d, begun := BeginRebuild(c, member, record.Rebuild{Request: m.Request}, plan.MoveMember, nil)
	if !begun {
		return d
	}
	// The rebuild is next in the table, and takes its own first step.
	return d.AsPass().And(decision.Record("that "+m.Member+" is being moved", func(e *record.Component) { e.Move.Begun = true }))
}

func previewMove(c snapshot.Component) decision.Preview {
	m := c.Entry().Move
	if m.Member == "" || m.Begun {
		return decision.Foresee(c)
	}
	p := PreviewRebuild(c, m.Member, plan.MoveMember)
	p.Steps[len(p.Steps)-1].Message += ", on another node than " + m.Node
	return p
}
