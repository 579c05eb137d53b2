package lifecycle

import (
	"slices"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/lifecycle/internal/children"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ops"
	"github.com/ballast-k8s/ballast/lifecycle/internal/rules"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/lifecycle/internal/teardown"
	"github.com/ballast-k8s/ballast/plan"
)

// Forecast looks beyond a plan's one step. It is for people to read, never to apply.
type Forecast struct {
	_ [0]func()

	// Groups are the components' members as they are now, by component.
	Groups map[string]ha.Group
	// Steps are what would happen to members and data if nothing fails. Within a component they
	// go by stage, and those of one stage happen at once. None has an object.
	Steps []ForecastStep
	// Undecided names the components whose parameters change. Only their running members can tell
	// whether that takes a rollout.
	Undecided []string
	// Requests says how far each request on the owner has got, by its annotation's key.
	Requests map[string]RequestState
}

// ForecastStep is an action to come, and the component that it is for.
type ForecastStep struct {
	_ [0]func()

	Component string `json:"component"`
	plan.Action
}

// RequestState is how far a person's request has got.
type RequestState struct {
	_ [0]struct{}

	// Answered says that the record holds the answer, so the request may be taken off or replaced.
	Answered bool
	// Refusal says why it was, or will be, refused.
	Refusal string
	// Done says that it is answered, and that no request is still being carried out. The members
	// may have yet to come back.
	Done bool
}

// Forecast says where the plans for a spec would lead. got must meet all the needs of
// [Planner.Plan] for the same spec. If that plan refuses the spec or the record, there are no steps.
func (p Planner) Forecast(want Desired, got Observed) Forecast {
	draft, needs := p.begin(want, got)
	cluster := draft.Cluster()
	f := Forecast{Groups: map[string]ha.Group{}, Requests: requestStates(cluster)}
	for _, c := range cluster.Components() {
		f.Groups[c.Name()] = c.Group().Copy()
	}
	if len(needs) > 0 || cluster.SpecErr() != nil || cluster.RecordErr() != nil || cluster.TearingDown() {
		return f
	}

	waves, _ := lo.Ternary(want.Spec.Stopped, want.Spec.StopOrder, want.Spec.StartOrder)() // the spec is valid
	for _, name := range slices.Concat(waves...) {
		c := draft.Component(name)
		steps := rules.Preview(c).Steps
		if !c.Unrecorded() && !c.Discarding() {
			steps = slices.Concat(children.GrowVolumes(c).Actions, steps)
		}
		f.Steps = append(f.Steps, staged(c, steps)...)
		if c.Recorded() && !c.WantsStop() && !c.Down() && c.Entry().Settings.Hash != c.StoredEntry().Settings.Hash {
			f.Undecided = append(f.Undecided, name)
		}
	}
	for _, c := range cluster.Removed() {
		f.Steps = append(f.Steps, staged(c, teardown.PreviewRemoval(c))...)
	}
	return f
}

func requestStates(c snapshot.Cluster) map[string]RequestState {
	states, stored := map[string]RequestState{}, snapshot.Answers{Recorded: c.StoredRecord().Requests}
	for _, r := range ops.PresentRequests(c) {
		answer, _ := c.Answers().To(r.Digest)
		_, answered := stored.To(r.Digest)
		states[r.Key] = RequestState{Answered: answered, Refusal: answer.Refusal, Done: answered && !ops.Busy(c)}
	}
	return states
}

// staged numbers a component's steps. Neighbours of one kind share a stage, unless they go one at a time.
func staged(c snapshot.Component, actions []plan.Action) []ForecastStep {
	steps := make([]ForecastStep, len(actions))
	stage := -1
	for i, a := range actions {
		alone := a.Reason == plan.RestartMember || (a.Reason == plan.ScaleIn || a.Reason == plan.ScaleOut) && c.HasMembership()
		if i == 0 || alone || a.Reason != actions[i-1].Reason || a.Verb != actions[i-1].Verb || a.Risk != actions[i-1].Risk {
			stage++
		}
		a.Stage, a.Patch, a.Preconditions = stage, nil, plan.Preconditions{}
		steps[i] = ForecastStep{Component: c.Name(), Action: a}
	}
	return steps
}
