package ops

import (
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// join adds one member to a system that must be told of it: the BeforeJoin hook, the engine's Admit, the
// member's start, the engine's Join, and the AfterJoin hook.
func join() Operation { return Operation{Name: "join", Next: continueJoin, Priority: WithScaling} }

// Join begins to add the next member, and takes the first step.
func Join(c snapshot.Component) decision.Decision {
	member := c.Binding().Member(c.Size())
	return decision.Record("that "+member+" is joining", func(e *record.Component) { e.Joining = member }).Then(c, continueJoin)
}

func continueJoin(c snapshot.Component) decision.Decision {
	e := c.Entry()
	member := e.Joining
	switch {
	case member == "" || e.Leaving != "":
		return decision.Pass()
	case snapshot.Ordinal(member) >= c.DesiredSize():
		return reverseJoin(c, member)
	case snapshot.Ordinal(member) >= c.Size():
		size := snapshot.Ordinal(member) + 1
		return inSequence(c,
			func(c snapshot.Component) decision.Decision { return makeRoom(c, size) },
			memberHook(topology.BeforeJoin, member),
			func(c snapshot.Component) decision.Decision { return admit(c, member) },
			func(c snapshot.Component) decision.Decision { return grow(c, size) },
		)
	}
	return inSequence(c,
		func(c snapshot.Component) decision.Decision { return addToRoster(c, member) },
		func(c snapshot.Component) decision.Decision { return awaitReady(c, member) },
		memberHook(topology.AfterJoin, member),
		func(c snapshot.Component) decision.Decision {
			return endJoin(c, "that "+member+" has joined").In(plan.Updating)
		},
	)
}

func awaitReady(c snapshot.Component, member string) decision.Decision {
	if m, _ := c.Group().Member(member); !m.Ready {
		return decision.Pending() // the Watch rule says why
	}
	return decision.Pass()
}

func endJoin(c snapshot.Component, sentence string) decision.Decision {
	return recordAndRearm(c, sentence, func(e *record.Component) { e.Joining = "" }, topology.BeforeJoin, topology.AfterJoin)
}

// reverseJoin has a member leave that is no longer wanted before it has finished joining.
func reverseJoin(c snapshot.Component, member string) decision.Decision {
	sentence := "that " + member + " is no longer wanted"
	d := endJoin(c, sentence)
	if m, _ := c.Group().Member(member); !m.Ready { // it never did any work
		d = markDone(sentence, topology.BeforeLeave, topology.AfterLeave).And(d)
	}
	return d.Then(c, func(c snapshot.Component) decision.Decision { return beginLeave(c, member) })
}

// inSequence takes the first of an operation's steps that has not passed.
func inSequence(c snapshot.Component, steps ...decision.Rule) decision.Decision {
	var all decision.Decision
	for _, step := range steps {
		all = all.Then(c, step)
		if !all.Passed() {
			break
		}
	}
	return all
}

// memberHook is the step that runs a hook for a member that joins or leaves.
func memberHook(event topology.Event, member string) decision.Rule {
	return func(c snapshot.Component) decision.Decision {
		d := RunHook(c, snapshot.HookCall{Event: event, Member: member})
		if d.Passed() {
			return d
		}
		return d.In(plan.Updating)
	}
}
