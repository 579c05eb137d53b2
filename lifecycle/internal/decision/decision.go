// Package decision is what a rule returns: a verdict, and everything that the rule wants to follow
// from it.
//
// A [Decision] is a value, and making one does nothing. Actions are not applied, the record is not
// changed and nothing is read until package commit is handed the decision. A rule that asks another
// rule, and then does not use the answer, therefore leaves no trace of having asked.
//
// Decisions combine with [Decision.And], and read as a sentence:
//
//	decision.Record("that the rollout is under way", setRolling).And(decision.Do(evict)).In(plan.Updating)
package decision

import (
	"cmp"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// Verdict says whether a rule is finished, and whether the rules after it are asked.
type Verdict int

const (
	// Passed says that the rule has nothing left to do. It may still warn, or change the record.
	Passed Verdict = iota
	// Waiting says that the rule is not finished, but that the later rules may act meanwhile.
	Waiting
	// Exclusive says that the rule is not finished, and that no later rule is asked.
	Exclusive
)

// String returns the verdict's name.
func (v Verdict) String() string { return [...]string{"passed", "waiting", "exclusive"}[v] }

// Decision is a rule's answer. The zero value passes.
type Decision struct {
	Verdict Verdict
	// Phase is what the component is doing, if the rule has an opinion on that.
	Phase plan.Reason

	// Scale is the ordinal range that the StatefulSet should have. Package children turns it into a write.
	Scale *Scale
	// WriteTemplate lets package children write a new pod template. Otherwise the StatefulSet keeps its own.
	WriteTemplate   bool
	Actions         []plan.Action
	Waits, Warnings []plan.Wait
	// Jobs are the hooks' Jobs that the rule waits for, whether or not they exist yet.
	Jobs []snapshot.Object

	// Changes are made to the component's entry in the record, in order, before any action is applied.
	Changes []Change
	// Refusals take back the acceptance of requests.
	Refusals []Refusal
	// Forget removes the component's entry from the record.
	Forget bool

	// Needs are the observations that the decision rests on. If one has not been made, the decision is
	// dropped, and the rules are asked again once it has.
	Needs []plan.Need
	// Live asks for the workloads, the PVCs and the engine's state to be read from the API server. Whatever
	// moves a pod or changes the record gets that without asking.
	Live bool
	// Listing asks for the owner, and then these kinds in order, to be read from the API server.
	Listing []objects.Kind
	// Recheck is when to look again at something that sends no event.
	Recheck time.Duration
	// Reprobe is a Recheck that can lead to another decision only if a probe then gets another answer.
	Reprobe time.Duration
}

// Scale is a change of a StatefulSet's ordinal range, with its reason.
type Scale struct {
	To      snapshot.Range
	Reason  plan.Reason
	Message string
}

// Change is an edit of a component's entry in the record.
type Change struct {
	// Sentence says what the record learns. It completes "record …", as in "that db-0 is the primary".
	Sentence string
	Edit     func(*record.Component)
}

// Refusal says why a request that was accepted is not carried out after all.
type Refusal struct{ Request, Why string }

// Scoped is a decision about one component, or with no Component, about the whole cluster.
type Scoped struct {
	Component string
	Decision
}

// Pass has nothing to do.
func Pass() Decision { return Decision{} }

// Do applies actions, and keeps the later rules from being asked.
func Do(actions ...plan.Action) Decision { return Decision{Verdict: Exclusive, Actions: actions} }

// WaitFor waits, and keeps the later rules from being asked.
func WaitFor(waits ...plan.Wait) Decision { return Decision{Verdict: Exclusive, Waits: waits} }

// Block waits for a person. That is too grave to rest on a cache, so it asks for live reads.
func Block(waits ...plan.Wait) Decision {
	waits = slices.Clone(waits)
	for i := range waits {
		waits[i].Blocked = true
	}
	return Decision{Verdict: Exclusive, Waits: waits, Live: true}
}

// Pending says that an update is held up, and lets the later rules act. It needs no wait of its own if
// a later rule will say what is missing.
func Pending(waits ...plan.Wait) Decision {
	return Decision{Verdict: Waiting, Phase: plan.Updating, Waits: waits}
}

// Warn passes with warnings.
func Warn(warnings ...plan.Wait) Decision { return Decision{Warnings: warnings} }

// Record passes with a change of the record.
func Record(sentence string, edit func(*record.Component)) Decision {
	return Decision{Changes: []Change{{sentence, edit}}}
}

// Refuse passes, and takes back the acceptance of a request.
func Refuse(request, why string) Decision { return Decision{Refusals: []Refusal{{request, why}}} }

// ReadLive passes, and asks for objects to be read by name from the API server.
func ReadLive(refs ...plan.Ref) Decision {
	var d Decision
	for _, ref := range refs {
		d.Needs = append(d.Needs, plan.Need{Ref: ref, From: plan.Live})
	}
	return d
}

// Probe passes, and asks for a member's own report if the engine can get one.
func Probe(c snapshot.Component, member string) Decision {
	if !c.Engine().Probe {
		return Pass()
	}
	return Decision{Needs: []plan.Need{{Ref: c.PodRef(member), From: plan.Probe}}}
}

// Passed reports whether the rule has nothing left to do.
func (d Decision) Passed() bool { return d.Verdict == Passed }

// Exclusive reports whether the later rules are not to be asked.
func (d Decision) Exclusive() bool { return d.Verdict == Exclusive }

// And combines two decisions. The stronger verdict counts, and the first phase and scale.
func (d Decision) And(next Decision) Decision {
	return Decision{
		Verdict:       max(d.Verdict, next.Verdict),
		Phase:         cmp.Or(d.Phase, next.Phase),
		Scale:         cmp.Or(d.Scale, next.Scale),
		WriteTemplate: d.WriteTemplate || next.WriteTemplate,
		Actions:       slices.Concat(d.Actions, next.Actions),
		Waits:         slices.Concat(d.Waits, next.Waits),
		Warnings:      slices.Concat(d.Warnings, next.Warnings),
		Jobs:          slices.Concat(d.Jobs, next.Jobs),
		Changes:       slices.Concat(d.Changes, next.Changes),
		Refusals:      slices.Concat(d.Refusals, next.Refusals),
		Forget:        d.Forget || next.Forget,
		Needs:         slices.Concat(d.Needs, next.Needs),
		Live:          d.Live || next.Live,
		Listing:       slices.Concat(d.Listing, next.Listing),
		Recheck:       Sooner(d.Recheck, next.Recheck),
		Reprobe:       Sooner(d.Reprobe, next.Reprobe),
	}
}

// In makes the decision exclusive, in a phase.
func (d Decision) In(phase plan.Reason) Decision {
	d.Verdict, d.Phase = Exclusive, phase
	return d
}

// After asks for another look, at the latest after a delay. A delay that is over asks for none.
func (d Decision) After(delay time.Duration) Decision {
	d.Recheck = Sooner(d.Recheck, max(delay, 0))
	return d
}

// AsPass drops what the decision would do or wait for, and keeps what it has learnt and what it rests on.
func (d Decision) AsPass() Decision {
	return Decision{Jobs: d.Jobs, Changes: d.Changes, Refusals: d.Refusals, Needs: d.Needs}
}

// Edited returns a copy of an entry with the decision's changes.
func (d Decision) Edited(entry record.Component) record.Component {
	for _, change := range d.Changes {
		entry = entry.Clone() // an edit must not reach what an earlier one has put in
		change.Edit(&entry)
	}
	return entry
}

// Result returns the component as it will be once the decision's changes are in the record.
func (d Decision) Result(c snapshot.Component) snapshot.Component {
	if len(d.Changes) > 0 {
		c = c.With(lo.Map(d.Changes, func(change Change, _ int) func(*record.Component) { return change.Edit })...)
	}
	for _, refusal := range d.Refusals {
		answers := c.Answers()
		for i, answer := range answers.Recorded {
			if answer.Digest == refusal.Request {
				answers.Recorded[i].Refusal = refusal.Why
			}
		}
		c.Cluster = c.WithAnswers(answers)
	}
	return c
}

// Rule decides about one component.
type Rule func(snapshot.Component) Decision

// Then asks a rule about the component as d leaves it, and combines the two decisions.
func (d Decision) Then(c snapshot.Component, rule Rule) Decision { return d.And(rule(d.Result(c))) }

// InOrder asks rules in order until one is exclusive. Each sees the changes of those before it.
func InOrder(c snapshot.Component, rules ...Rule) Decision {
	var all Decision
	for _, rule := range rules {
		d := rule(c)
		all, c = all.And(d), d.Result(c)
		if all.Exclusive() {
			break
		}
	}
	return all
}
