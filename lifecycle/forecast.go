package lifecycle

import (
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/plan"
)

// Forecast looks beyond a plan's one step. It is for people to read, never to apply.
type Forecast struct {
	_ [0]func()

	// Groups are the components' members as they are now, by component.
	Groups map[string]ha.Group
	// Steps are what would happen to members and data if nothing fails, in order within each
	// component. Each has a target, a risk, a reason and a message, and no object.
	Steps []plan.Action
	// Undecided names the components whose parameters change. Only their running members can tell
	// whether that takes a rollout.
	Undecided []string
}

// Forecast says where the plans for a spec would lead. got must meet all the needs of
// [Planner.Plan] for the same spec. If that plan refuses the spec or the record, there are no steps.
func (p Planner) Forecast(want Desired, got Observed) Forecast {
	v := newView(p, want, got)
	f := Forecast{Groups: map[string]ha.Group{}}
	for _, c := range v.components {
		f.Groups[c.name] = c.group
	}
	if len(v.needs) > 0 || v.specErr != nil || v.recordErr != nil || v.deleting() && !v.held() {
		return f
	}
	waves, _ := lo.Ternary(want.Spec.Stopped, want.Spec.StopOrder, want.Spec.StartOrder)() // the spec is valid
	for _, name := range slices.Concat(waves...) {
		c := v.byName[name]
		f.Steps = append(f.Steps, c.forecast()...)
		if c.recorded && !want.Spec.Stopped && !c.facts.Memo.Down && c.facts.Settings.Hash != v.was.Components[name].Settings.Hash {
			f.Undecided = append(f.Undecided, name)
		}
	}
	for _, c := range v.removed() {
		f.Steps = append(f.Steps, c.forecastStop("its component leaves the spec")...)
		if inv := v.inventory([]*component{c}); !inv.keepsData() {
			f.Steps = append(f.Steps, removeAll(0, inv.Parts[0].Data, plan.DestroysData, plan.RemoveData, "the policy is "+string(inv.Policy)).actions...)
		}
	}
	for i := range f.Steps {
		f.Steps[i].Stage, f.Steps[i].Patch, f.Steps[i].Preconditions = i, nil, plan.Preconditions{}
	}
	return f
}

func (c *component) forecast() []plan.Action {
	if c.unrecorded {
		return nil
	}
	steps := c.growVolumes().actions
	have, want := c.facts.Memo.Members, c.spec.Size()
	switch {
	case c.facts.Discard:
		steps = append(c.forecastStop("the data is being discarded"), removeAll(0, c.ownClaims(0, c.claimedMembers()), plan.DestroysData, plan.Reinitialize, "discard the old data").actions...)
		return append(steps, c.forecastStart(0, want)...)
	case c.desired.Spec.Stopped:
		return append(steps, c.forecastStop("the cluster stops")...)
	case c.facts.Memo.Down:
		steps = append(steps, c.forecastStart(0, have)...)
	}

	// g is the group as the steps so far leave it.
	g := c.counted()
	g.Lock, g.Members = nil, slices.Clone(g.Members)
	due := lo.SliceToMap(g.Members, func(m ha.Member) (string, bool) { return m.Name, c.due(m) })
	handOver := func(reason plan.Reason, fit func(ha.Member) bool) {
		policy := c.policy()
		policy.Prefer = func(m ha.Member) bool { return !due[m.Name] && m.Ordinal < want }
		move := policy.Successor(g, func(m ha.Member) string { return lo.Ternary(fit(m), "", "unfit") })
		if !c.canSwitchOver() || move.From == "" {
			return
		}
		steps = append(steps, c.call(plan.Switchover, plan.Call{Member: move.From, Successor: move.To}, reason,
			fmt.Sprintf("hand the lead to %s, or whichever member is fittest by then", lo.CoalesceOrEmpty(move.To, "a replica"))))
		for i, m := range g.Members {
			g.Members[i].Report.Role = lo.Ternary(m.Name == move.To, ha.Primary, ha.Replica)
		}
	}

	if leader, leads := g.Primary(); leads && leader.Ordinal >= want {
		handOver(plan.ScaleIn, func(m ha.Member) bool { return m.Ordinal < want })
	}
	for ordinal := have - 1; ordinal >= want; ordinal-- {
		steps = append(steps, c.foresee(plan.Delete, c.names.Member(ordinal), plan.Disruptive, plan.ScaleIn, "remove it; its claims stay"))
	}
	g.Members = lo.Filter(g.Members, func(m ha.Member, _ int) bool { return m.Ordinal < want })
	steps = append(steps, removeAll(0, c.ownClaims(have, want), plan.DestroysData, plan.RemoveRetired, "a new member never starts on a retired member's data").actions...)
	steps = append(steps, c.forecastStart(have, want)...)

	for _, pod := range c.incompatiblePods() {
		steps = append(steps, c.foresee(plan.Delete, pod.Name, plan.Disruptive, plan.RestartTogether, "all restart at once, and "+c.name+" is down until they are back"))
		due[pod.Name] = false
	}
	for {
		next, found := g.NextToRestart(func(m ha.Member) bool { return due[m.Name] })
		if !found {
			return steps
		}
		if next.Report.Role == ha.Primary {
			handOver(plan.RestartMember, func(ha.Member) bool { return true })
		}
		steps = append(steps, c.foresee(plan.Evict, next.Name, plan.Disruptive, plan.RestartMember, "restart it"))
		due[next.Name] = false
	}
}

func (c *component) forecastStop(why string) []plan.Action {
	replicas, primary := lo.FilterReject(c.sequence().running(), func(m ha.Member, _ int) bool { return m.Name != c.facts.Memo.Primary })
	return lo.Map(append(replicas, primary...), func(m ha.Member, i int) plan.Action {
		reason := lo.Ternary(i < len(replicas), plan.StopReplicas, plan.StopPrimary)
		return c.foresee(plan.Delete, m.Name, plan.Disruptive, lo.Ternary(c.facts.Ordered, reason, plan.StopMembers), "stop it: "+why)
	})
}

func (c *component) forecastStart(from, to int32) []plan.Action {
	var steps []plan.Action
	for ordinal := from; ordinal < to; ordinal++ {
		name := c.names.Member(ordinal)
		if primary, _ := c.sequence().primary(); c.facts.Ordered && ordinal == primary {
			steps = slices.Insert(steps, 0, c.foresee(plan.Create, name, plan.Safe, plan.StartPrimary, "start it first, as the primary"))
		} else {
			steps = append(steps, c.foresee(plan.Create, name, plan.Safe, lo.Ternary(from > 0, plan.ScaleOut, plan.StartMembers), "start it"))
		}
	}
	return steps
}

func (c *component) foresee(verb plan.Verb, member string, risk plan.Risk, reason plan.Reason, message string) plan.Action {
	return plan.Action{Verb: verb, Target: c.ref(objects.Pod, member), Risk: risk, Reason: reason, Message: message}
}
