package lifecycle

import (
	"slices"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/record"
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
	v := newView(p, want, got)
	f := Forecast{Groups: map[string]ha.Group{}, Requests: v.requestStates()}
	for _, c := range v.components {
		f.Groups[c.name] = c.group
	}
	if len(v.needs) > 0 || v.specErr != nil || v.recordErr != nil || v.deleting() && !v.held() {
		return f
	}
	waves, _ := lo.Ternary(want.Spec.Stopped, want.Spec.StopOrder, want.Spec.StartOrder)() // the spec is valid
	for _, name := range slices.Concat(waves...) {
		c := v.byName[name]
		f.Steps = append(f.Steps, c.staged(c.forecast())...)
		if c.recorded && !want.Spec.Stopped && !c.facts.Memo.Down && c.facts.Settings.Hash != v.was.Components[name].Settings.Hash {
			f.Undecided = append(f.Undecided, name)
		}
	}
	for _, c := range v.removed() {
		steps := c.forecastStop("its component leaves the spec")
		if inv := v.inventory([]*component{c}); !inv.keepsData() {
			steps = append(steps, removeAll(0, inv.Parts[0].Data, plan.DestroysData, plan.RemoveData, "the policy is "+string(inv.Policy)).actions...)
		}
		f.Steps = append(f.Steps, c.staged(steps)...)
	}
	return f
}

func (v *view) requestStates() map[string]RequestState {
	busy := lo.SomeBy(lo.Values(v.was.Components), func(f record.Component) bool {
		running := len(f.Restart) > 0 || f.Asked.Request != "" || f.Rebuild.Member != "" || f.Memo.Chosen != "" || len(f.Hooks.Due) > 0
		return !f.Kept && (f.Discard || running && !v.desired.Spec.Stopped)
	})
	states := map[string]RequestState{}
	for _, kind := range requestKinds() {
		if value, asked := v.Owner.Annotations[kind.key]; asked {
			digest := objects.Digest(kind.key, value)
			answer, _ := v.answerTo(digest)
			answered := slices.ContainsFunc(v.was.Requests, func(a record.Request) bool { return a.Digest == digest })
			states[kind.key] = RequestState{Answered: answered, Refusal: answer.Refusal, Done: answered && !busy}
		}
	}
	return states
}

// staged numbers a component's steps. Neighbours of one reason share a stage, unless they take turns.
func (c *component) staged(actions []plan.Action) []ForecastStep {
	steps := make([]ForecastStep, len(actions))
	stage := -1
	for i, a := range actions {
		inTurn := a.Reason == plan.RestartMember || (a.Reason == plan.ScaleIn || a.Reason == plan.ScaleOut) && c.hasMembership()
		if i == 0 || inTurn || a.Reason != actions[i-1].Reason || a.Verb != actions[i-1].Verb || a.Risk != actions[i-1].Risk {
			stage++
		}
		a.Stage, a.Patch, a.Preconditions = stage, nil, plan.Preconditions{}
		steps[i] = ForecastStep{Component: c.name, Action: a}
	}
	return steps
}

func (c *component) forecast() []plan.Action {
	if c.unrecorded {
		return nil
	}
	steps := c.growVolumes().actions
	switch {
	case c.facts.Discard:
		steps = append(c.forecastStop("the data is being discarded"), removeAll(0, c.ownClaims(0, c.claimedMembers()), plan.DestroysData, plan.Reinitialize, "discard the old data").actions...)
		return append(steps, lo.Ternary(c.desired.Spec.Stopped, nil, c.forecastStart(0, c.spec.Size()))...)
	case c.desired.Spec.Stopped:
		return append(steps, c.forecastStop("the cluster stops")...)
	case c.facts.Memo.Down:
		steps = append(steps, lo.Reject(c.forecastStart(0, c.facts.Memo.Members), func(a plan.Action, _ int) bool {
			m, exists := c.group.Member(a.Target.Name)
			return exists && !m.Terminating
		})...)
	}

	o := outlook{component: c, steps: steps, ahead: c.counted()}
	o.ahead.Lock, o.ahead.Members = nil, slices.Clone(o.ahead.Members)
	o.outdated = lo.SliceToMap(o.ahead.Members, func(m ha.Member) (string, bool) { return m.Name, c.due(m) })
	// These are in the order of the rules.
	o.rebuild()
	o.moveLead()
	o.scale()
	o.rollOut()
	return o.steps
}

// forecastStop also says what a stop costs a system that has state but no volumes.
func (c *component) forecastStop(why string) []plan.Action {
	risk := plan.Disruptive
	if len(c.facts.Volumes) == 0 && (len(c.facts.State) > 0 || c.facts.Ordered) {
		risk, why = plan.DestroysData, why+", and it has no volume"
	}
	replicas, primary := lo.FilterReject(c.sequence().running(), func(m ha.Member, _ int) bool { return !c.facts.Ordered || m.Name != c.facts.Memo.Primary })
	return lo.Map(append(replicas, primary...), func(m ha.Member, i int) plan.Action {
		reason := lo.Ternary(i < len(replicas), plan.StopReplicas, plan.StopPrimary)
		return c.foresee(plan.Delete, m.Name, risk, lo.Ternary(c.facts.Ordered && !c.facts.Discard, reason, plan.StopMembers), "stop it: "+why)
	})
}

func (c *component) forecastStart(from, to int32) []plan.Action {
	var steps []plan.Action
	primary, _ := c.sequence().primary()
	if c.facts.Discard {
		primary = 0
	}
	for ordinal := from; ordinal < to; ordinal++ {
		name := c.names.Member(ordinal)
		switch {
		case from > 0:
			steps = append(steps, c.foresee(plan.Create, name, plan.Safe, plan.ScaleOut, "start it, as a new member"))
		case !c.facts.Ordered || ordinal != primary:
			steps = append(steps, c.foresee(plan.Create, name, plan.Safe, plan.StartMembers, "start it"))
		case c.facts.Memo.Chosen != "":
			steps = slices.Insert(steps, 0, c.foresee(plan.Create, name, plan.DestroysData, plan.StartPrimary, "start it first; writes that never reached it are lost"))
		default:
			steps = slices.Insert(steps, 0, c.foresee(plan.Create, name, plan.Safe, plan.StartPrimary, "start it first, as the primary"))
		}
	}
	return steps
}

func (c *component) foresee(verb plan.Verb, member string, risk plan.Risk, reason plan.Reason, message string) plan.Action {
	return plan.Action{Verb: verb, Target: c.ref(objects.Pod, member), Risk: risk, Reason: reason, Message: message}
}
