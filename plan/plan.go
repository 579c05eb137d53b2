// Package plan defines the [Plan], which separates deciding what to do from doing it.
//
// A planner compares a cluster's spec with the observed objects and returns a Plan. The plan lists
// the actions to apply next, the conditions that the cluster is waiting for, and the reason for
// each. It covers one step, not a whole operation. In a rollout, for example, one plan evicts a
// replica's pod, the following plans only wait for its replacement, and a later one evicts the next
// pod. The caller applies each plan, observes the result and plans again.
//
// A plan is plain data that holds no closures and no passwords, so it can be previewed, logged and
// compared in tests. Its JSON form and its reason codes are stable. Its messages are meant for
// people and may change.
package plan

import (
	"slices"
	"time"

	"github.com/ballast-k8s/ballast/topology"
)

// Plan is the next step for one cluster. Apply it, then observe and plan again.
type Plan struct {
	_ [0]func()

	// Subject is the namespace and name of what the plan is about.
	Subject string
	// Phase summarizes what the subject is doing.
	Phase Reason

	// Needs lists the observations that the planner requires before it can decide. A plan with needs
	// holds nothing else: make the observations in order, then plan again.
	Needs []Need

	// Actions are sorted by stage. Apply no action before those of the earlier stages that it needs have succeeded; see Action.Scope.
	Actions []Action
	// Waits lists what else must happen, besides the actions, before the cluster matches its spec.
	Waits []Wait
	// Warnings lists problems that need attention but do not block progress.
	Warnings []Wait

	// Status describes what was observed, not what the actions will bring about.
	Status topology.Status
	// Health has the figures for each component in Status that change too often to be written there.
	Health []Health
	// RequeueAfter is when to plan again even if no object changes. Zero means never.
	RequeueAfter time.Duration
	// StandsFor is set in a settled plan that rests on probes. For that long, planning again is needless if no
	// object has changed and the same probes get the same answers. It is not in the plan's JSON.
	StandsFor time.Duration
}

// Health is how a component's members are doing, for metrics.
type Health struct {
	_ [0]struct{}

	Component string
	// Serving says that clients can use the component: it has a ready primary, or a quorum.
	Serving bool
	// NeedsPrimary says that the component has a primary when all is well, and HasPrimary that it has one now.
	NeedsPrimary, HasPrimary bool
	// InSync counts the members that are confirmed to be good copies which do not lag, the primary included.
	InSync int32
	// Lag is that of the replica which is furthest behind, in the engine's own unit, or -1 if none is known.
	Lag int64

	// ArchivedUntil is the end of the span that can be restored, as the last probe or backup has found it.
	ArchivedUntil time.Time
	// Unarchived is how many bytes of the log wait to be archived. If any do, Room is about how many the volume has left.
	Unarchived, Room int64
}

// Settled reports whether there is nothing to do and nothing to wait for.
func (p Plan) Settled() bool { return len(p.Needs)+len(p.Actions)+len(p.Waits) == 0 }

// Blocked reports whether a person must act.
func (p Plan) Blocked() bool {
	return slices.ContainsFunc(p.Waits, func(w Wait) bool { return w.Blocked })
}

// Wait describes something that must happen before the work can continue.
type Wait struct {
	_ [0]func()

	Reason Reason `json:"reason"`
	// Target is the object to look at.
	Target Ref `json:"target,omitzero"`
	// Container names the container whose log explains the wait. It is set only if Target is a pod
	// and the container is known.
	Container string `json:"container,omitempty"`
	Message   string `json:"message"`
	// Remedy says what a person can do about it. Commands in it are complete and enclosed in
	// backticks.
	Remedy string `json:"remedy,omitempty"`
	// Since is when the wait began. Zero means unknown, and then no deadline applies.
	Since time.Time `json:"since,omitzero"`
	// Blocked is set when the wait will not end by itself, or has outlasted the progress deadline.
	Blocked bool `json:"blocked,omitempty"`
}

// Need is a request for an observation that the planner does not have yet.
type Need struct {
	_ [0]struct{}

	Ref Ref `json:"ref"`
	// From is the weakest acceptable source. A live read also satisfies a need for a cached one.
	From Source `json:"from"`
	// Optional means that the planner can do without the observation if the caller lacks permission
	// to read it.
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
	// Probe is the engine's report from the member whose pod the need refers to.
	Probe Source = "Probe"
	// Events are the Kubernetes events about the object that the need refers to.
	Events Source = "Events"
	// Turn asks for a rollout slot from the gate that limits how many clusters roll out at once. The
	// cluster keeps its slot for as long as every reconcile asks for one.
	Turn Source = "Turn"
	// HeldTurn asks for a rollout slot for a rollout that is already in progress.
	HeldTurn Source = "HeldTurn"
)
