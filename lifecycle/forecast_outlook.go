package lifecycle

import (
	"fmt"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/plan"
)

// outlook plays the rules forward for a running component, with every step succeeding.
type outlook struct {
	*component
	steps []plan.Action
	// ahead is the group, and outdated its members that are due for a restart, as the steps leave them.
	ahead    ha.Group
	outdated map[string]bool
}

func (o *outlook) rebuild() {
	member := o.facts.Rebuild.Member
	if member == "" {
		return
	}
	claims := o.ownClaims(ordinalOf(member), ordinalOf(member)+1)
	o.steps = append(o.steps, removeAll(0, claims, plan.DestroysData, plan.RebuildMember, member+" is to copy the data afresh").actions...)
	o.steps = append(o.steps, o.foresee(plan.Evict, member, lo.Ternary(len(claims) > 0, plan.Disruptive, plan.DestroysData), plan.RebuildMember, "restart it on new volumes"))
	o.outdated[member] = false
}

// moveLead is for a retiring node, and for a person's request.
func (o *outlook) moveLead() {
	if move := o.choice().Evacuate(o.ahead); move.To != "" {
		o.lead(move, move.Reason)
	}
	if leader, _ := o.ahead.Primary(); o.facts.Asked.Request != "" && leader.Name == o.facts.Asked.From {
		o.leadWith(plan.SwitchoverRequested, func(m ha.Member) bool { return o.facts.Asked.To == "" || o.facts.Asked.To == m.Name })
	}
}

func (o *outlook) scale() {
	have, want := o.facts.Memo.Members, o.spec.Size()
	stays := func(m ha.Member) bool { return m.Ordinal < want }
	vacate := func(from int32) {
		if leader, leads := o.ahead.Primary(); leads && leader.Ordinal >= from {
			o.leadWith(plan.ScaleIn, stays)
		}
	}
	for ordinal := have - 1; ordinal >= want; ordinal-- {
		vacate(lo.Ternary(o.hasMembership(), ordinal, want))
		o.steps = append(o.steps, o.foresee(plan.Delete, o.names.Member(ordinal), plan.Disruptive, plan.ScaleIn, "remove it; its claims stay"))
	}
	o.ahead.Members = lo.Filter(o.ahead.Members, func(m ha.Member, _ int) bool { return stays(m) })

	o.steps = append(o.steps, removeAll(0, o.ownClaims(have, want), plan.DestroysData, plan.RemoveRetired, "a new member never starts on a retired member's data").actions...)
	o.steps = append(o.steps, o.forecastStart(have, want)...)
	for ordinal := have; ordinal < want; ordinal++ {
		o.ahead.Members = append(o.ahead.Members, ha.Member{Name: o.names.Member(ordinal), Ordinal: ordinal, Ready: true, Report: ha.Report{Role: ha.Replica, Following: ha.Yes}})
	}
}

func (o *outlook) rollOut() {
	for _, pod := range o.incompatiblePods() {
		if ordinalOf(pod.Name) < o.spec.Size() {
			o.steps = append(o.steps, o.foresee(plan.Delete, pod.Name, plan.Disruptive, plan.RestartTogether, "all restart at once, and "+o.name+" is down until they are back"))
			o.outdated[pod.Name] = false
		}
	}
	message := "restart it"
	if size := o.spec.Size(); size == 1 || o.built.preset.Quorum >= size {
		message += "; " + o.name + " is down until it is back"
	}
	for {
		next, found := o.ahead.NextToRestart(func(m ha.Member) bool { return !m.Terminating && o.outdated[m.Name] })
		if !found {
			return
		}
		if next.Report.Role == ha.Primary {
			o.leadWith(plan.RestartMember, func(ha.Member) bool { return true })
		}
		o.steps = append(o.steps, o.foresee(plan.Evict, next.Name, plan.Disruptive, plan.RestartMember, message))
		o.outdated[next.Name] = false
	}
}

// choice is the component's policy, for the group as it will be.
func (o *outlook) choice() ha.Policy {
	policy := o.policy()
	policy.Prefer = func(m ha.Member) bool { return !o.outdated[m.Name] && m.Ordinal < o.spec.Size() }
	return policy
}

func (o *outlook) leadWith(reason plan.Reason, fit func(ha.Member) bool) {
	o.lead(o.choice().Successor(o.ahead, func(m ha.Member) string { return lo.Ternary(fit(m), "", "unfit") }), reason)
}

func (o *outlook) lead(move ha.Move, reason plan.Reason) {
	if move.From == "" || !o.canSwitchOver() || reason == plan.RestartMember && o.spec.Size() == 1 {
		return
	}
	message := fmt.Sprintf("hand the lead to %s, or whichever member is fittest by then", lo.CoalesceOrEmpty(move.To, "a replica"))
	if reason == plan.SwitchoverRequested && o.facts.Asked.To != "" {
		message = "hand the lead to " + o.facts.Asked.To + ", once it is fit"
	}
	o.steps = append(o.steps, o.call(plan.Switchover, plan.Call{Member: move.From, Successor: move.To}, reason, message))
	for i, m := range o.ahead.Members {
		o.ahead.Members[i].Report.Role = lo.Ternary(m.Name == move.To, ha.Primary, ha.Replica)
		if m.Name == move.From {
			o.ahead.Members[i].Report.Following = ha.Yes
		}
	}
}
