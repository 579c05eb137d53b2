// Package commit turns decisions into a plan. It is the only place that writes the record or asks for
// live reads, and so the only place where these two promises have to be kept:
//
//   - Whatever moves a pod or changes the record is planned from the cache, and then again from live reads.
//   - The record is written before the step that it describes is taken, guarded by its resourceVersion. A
//     second operator, or one that read a stale record, fails there and takes no step.
//
// It is also the last line of defence against a faulty rule: it refuses two disruptions, or two hook Jobs,
// for one component.
package commit

import (
	"cmp"
	"fmt"
	"time"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/diagnosis"
	"github.com/ballast-k8s/ballast/lifecycle/internal/remedy"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// Draft collects the decisions about one cluster.
type Draft struct {
	// initial is the snapshot as it was taken, and cluster as the decisions so far leave it.
	initial, cluster snapshot.Cluster
	all              decision.Decision
	phases           []plan.Reason
	// changes are those to each component's entry so far.
	changes map[string][]decision.Change
	// saved are the components whose entries go into the record, in order, and forgotten those that leave it.
	saved, forgotten []string
}

// New begins a draft.
func New(c snapshot.Cluster) *Draft {
	return &Draft{initial: c, cluster: c, changes: map[string][]decision.Change{}}
}

// Cluster returns the snapshot as the decisions so far leave it.
func (d *Draft) Cluster() snapshot.Cluster { return d.cluster }

// Component returns a component of [Draft.Cluster].
func (d *Draft) Component(name string) snapshot.Component {
	c, _ := d.cluster.Component(name)
	return c
}

// Answer takes in the answers to people's requests, and the decisions that follow from them.
func (d *Draft) Answer(answers snapshot.Answers, decided []decision.Scoped) {
	d.cluster = d.cluster.WithAnswers(answers)
	for _, s := range decided {
		d.Note(s)
	}
}

// Note takes in a decision that prepares the rules' work. Its changes reach the record only if something
// is then decided about the component.
func (d *Draft) Note(s decision.Scoped) {
	if s.Component != "" {
		d.cluster = s.Result(d.Component(s.Component)).Cluster
		d.changes[s.Component] = append(d.changes[s.Component], s.Changes...)
	}
	s.Changes = nil
	d.all = d.all.And(s.Decision)
}

// Add takes in a decision about the whole cluster.
func (d *Draft) Add(decided decision.Decision) { d.Decide(decision.Scoped{Decision: decided}) }

// Decide takes in decisions, and has their components' entries saved.
func (d *Draft) Decide(decided ...decision.Scoped) {
	for _, s := range decided {
		if s.Component != "" {
			s.Decision = d.prepare(d.Component(s.Component), s.Decision)
		}
		d.Note(s)
		d.phases = append(d.phases, s.Phase)
	}
}

// prepare checks a component's decision, explains its waits, and records its step.
func (d *Draft) prepare(c snapshot.Component, decided decision.Decision) decision.Decision {
	decided = oneHookJob(c, oneDisruption(c, decided))
	decided.Actions = lo.Map(decided.Actions, func(a plan.Action, _ int) plan.Action {
		a.Scope = cmp.Or(a.Scope, c.Name()) // a write that is refused for one component holds up no other
		return a
	})
	after := decided.Result(c)
	decided = diagnosis.Explain(after, decided)
	if c.Unrecorded() {
		return decided
	}

	step := recordStep(after, decided)
	decided = decided.And(step)
	decided.Live = decided.Live || !step.Result(after).Entry().Equal(c.StoredEntry())
	d.saved = append(d.saved, c.Name())
	if decided.Forget {
		d.forgotten = append(d.forgotten, c.Name())
	}
	return decided
}

// recordStep notes the first action that is not safe, or that scales the StatefulSet. A step that is only
// being sent again keeps its time.
func recordStep(c snapshot.Component, decided decision.Decision) decision.Decision {
	a, found := lo.Find(decided.Actions, func(a plan.Action) bool { return a.Risk != plan.Safe || decided.Scale != nil && a.Target == c.SetRef() })
	if !found {
		return decision.Pass()
	}
	last := c.Entry().Step
	next := record.Step{Reason: a.Reason, Target: a.Target.String(), UID: a.Preconditions.UID, At: last.At}
	if a.Call != nil { // a switchover away from a pod, and then its eviction, are two steps
		next.Target = fmt.Sprintf("%s %s", a.Verb, a.Target)
	}
	if a.Target == c.SetRef() {
		next.Generation = c.Set().Generation()
	}
	if next != last {
		next.At = c.Timestamp()
	}
	d := decision.Record("the next step, "+string(a.Reason), func(e *record.Component) { e.Step = next })
	d.Live = true
	return d
}

// Seal returns the plan without its status, and the phase of each decision. If the plan has needs, it
// has nothing else.
func (d *Draft) Seal() (plan.Plan, []plan.Reason) {
	// The write of the record could ask for nothing more, and is costly to work out.
	if d.all.Live && !d.cluster.Paused() {
		if needs := d.Needs(); len(needs) > 0 {
			return plan.Plan{Subject: d.cluster.Subject(), Needs: needs}, nil
		}
	}
	all := d.all.And(d.writeRecord())
	if d.cluster.Paused() {
		all = pause(d.cluster, all)
	}
	if needs := unmet(d.cluster, all); len(needs) > 0 {
		return plan.Plan{Subject: d.cluster.Subject(), Needs: needs}, nil
	}
	p := plan.Plan{
		Subject: d.cluster.Subject(), Actions: decision.InStages(all.Actions),
		Waits: all.Waits, Warnings: all.Warnings, RequeueAfter: decision.Sooner(all.Recheck, all.Reprobe),
	}
	if all.Reprobe > 0 && p.Settled() {
		p.StandsFor = decision.Sooner(all.Recheck, longestStand)
	}
	return p, d.phases
}

// longestStand bounds [plan.Plan.StandsFor].
const longestStand = 10 * time.Minute

// pause drops every action. The status goes on telling the truth.
func pause(c snapshot.Cluster, all decision.Decision) decision.Decision {
	w := plan.Wait{
		Reason: plan.Paused, Target: c.Owner().Ref(), Message: "the cluster is paused",
		Remedy: "Resume it with " + remedy.Unannotate(c, c.Key(topology.PausedAnnotation)) + ".",
	}
	if len(all.Actions) == 0 {
		return all.And(decision.Warn(w))
	}
	w.Blocked, w.Message = true, "the cluster is paused, which holds back "+decision.Count(len(all.Actions), "action")
	all.Actions, all.Live = nil, false
	return decision.WaitFor(w).And(all)
}
