package ops

import (
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ordinals"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// leave removes one member from a system that must be told of it: the BeforeLeave hook, the engine's
// Leave, the member's stop, and the AfterLeave hook. Once begun it is seen through; if the member is
// wanted again, it comes back as a new one.
func leave() Operation { return Operation{Name: "leave", Next: continueLeave, Priority: WithScaling} }

// Leave begins to remove the last member, and takes the first step. If that member is the primary, it
// switches over first.
func Leave(c snapshot.Component) decision.Decision {
	last := c.Binding().Member(c.Size() - 1)
	primary, hasPrimary := c.Group().Primary()
	if primary.Name == last && (c.Ordered() || c.CanSwitchOver()) || c.Ordered() && !hasPrimary {
		return ScaleIn(c, c.DesiredSize()) // it switches over, or waits for a primary
	}
	return beginLeave(c, last)
}

func beginLeave(c snapshot.Component, member string) decision.Decision {
	return decision.Record("that "+member+" is leaving", func(e *record.Component) { e.Leaving = member }).Then(c, continueLeave)
}

func continueLeave(c snapshot.Component) decision.Decision {
	member := c.Entry().Leaving
	if member == "" {
		return decision.Pass()
	}
	ordinal := snapshot.Ordinal(member)
	offRoster := func(c snapshot.Component) decision.Decision { return removeFromRoster(c, member) }
	if ordinal >= c.Size() {
		return inSequence(c,
			offRoster,
			func(c snapshot.Component) decision.Decision { return awaitStopped(c, member) },
			memberHook(topology.AfterLeave, member),
			func(c snapshot.Component) decision.Decision { return endLeave(c, "that "+member+" has left") },
		)
	}

	before := memberHook(topology.BeforeLeave, member)(c)
	primary, hasPrimary := c.Group().Primary()
	switch {
	case hookHasFailed(before) && ordinal < c.DesiredSize():
		return before.AsPass().And(endLeave(c, "that "+member+" stays, as it could not leave and is wanted again"))
	case !before.Passed():
		return before
	case c.Ordered() && (!hasPrimary || primary.Name == member):
		return before.Then(c, func(c snapshot.Component) decision.Decision { return ScaleIn(c, ordinal) })
	}
	return before.And(inSequence(before.Result(c), offRoster, func(c snapshot.Component) decision.Decision { return shrink(c, ordinal) }))
}

func awaitStopped(c snapshot.Component, member string) decision.Decision {
	m, exists := c.Group().Member(member)
	if !exists {
		return decision.Pass()
	}
	return decision.WaitFor(ordinals.AwaitGone(c.Workload(), []snapshot.Member{m})...).In(plan.Updating)
}

func endLeave(c snapshot.Component, sentence string) decision.Decision {
	return recordAndRearm(c, sentence, func(e *record.Component) { e.Leaving = "" }, topology.BeforeLeave, topology.AfterLeave).In(plan.Updating)
}
