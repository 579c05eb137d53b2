// Package plan is the vocabulary between deciding and doing: a [Plan] of actions to apply and
// waits to report, each with its reason.
//
// A plan is plain data. It holds no closure and no password. Its JSON and its reason codes are
// stable; its text is for people, and may change.
package plan

import (
	"slices"
	"time"

	"github.com/ballast-k8s/ballast/topology"
)

// Plan is the next thing to do about one cluster. Apply it, then observe and plan again.
type Plan struct {
	_ [0]func()

	// Subject is the namespace and name of what the plan is about.
	Subject string
	// Phase says in one code what the subject is doing.
	Phase Reason

	// Needs is what the planner must be shown before it can decide. A plan with needs holds
	// nothing else: meet them, in their order, and plan again.
	Needs []Need

	// Actions are sorted by stage. Apply no action before all of the earlier stages have succeeded.
	Actions []Action
	// Waits are what stands between now and the spec, besides the actions.
	Waits []Wait
	// Warnings deserve a look, but hold nothing up.
	Warnings []Wait

	// Status describes what was observed, not what the actions will bring about.
	Status topology.Status
	// RequeueAfter is when to plan again even if no object changes. Zero means never.
	RequeueAfter time.Duration
}

// Settled reports whether there is nothing to do and nothing to wait for.
func (p Plan) Settled() bool { return len(p.Needs)+len(p.Actions)+len(p.Waits) == 0 }

// Blocked reports whether a person must act.
func (p Plan) Blocked() bool {
	return slices.ContainsFunc(p.Waits, func(w Wait) bool { return w.Blocked })
}

// Wait is something that has to happen before the work goes on.
type Wait struct {
	_ [0]func()

	Reason Reason `json:"reason"`
	// Target is the object to look at.
	Target Ref `json:"target,omitzero"`
	// Container is the one whose log tells more, if Target is a pod and that is known.
	Container string `json:"container,omitempty"`
	Message   string `json:"message"`
	// Remedy says what a person can do. Commands in it are complete, and stand in backticks.
	Remedy string `json:"remedy,omitempty"`
	// Since is when the wait began. Zero means unknown, and then no deadline applies.
	Since time.Time `json:"since,omitzero"`
	// Blocked is set when the wait will not end by itself, or has outlasted the progress deadline.
	Blocked bool `json:"blocked,omitempty"`
}

// Need asks for an observation.
type Need struct {
	_ [0]struct{}

	Ref Ref `json:"ref"`
	// From is the least that will do: a live read also meets a need for a cached one.
	From Source `json:"from"`
	// Optional says that the plan can do without it, if the right to read it is missing.
	Optional bool `json:"optional,omitempty"`
}

// Source is where an observation comes from.
type Source string

// The sources of observations.
const (
	// Cached is a read that may be out of date.
	Cached Source = "Cached"
	// Live is a read from the API server itself.
	Live Source = "Live"
	// Probe is the engine's answer from the member whose pod the need refers to.
	Probe Source = "Probe"
	// Events are those about the object that the need refers to.
	Events Source = "Events"
	// Turn is the fleet gate's answer to whether this cluster may begin a rollout. The cluster
	// has its turn for as long as each reconcile needs one.
	Turn Source = "Turn"
	// HeldTurn is the same for a rollout that is under way.
	HeldTurn Source = "HeldTurn"
)
