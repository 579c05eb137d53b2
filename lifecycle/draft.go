package lifecycle

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// draft collects the rules' steps, and seals them into a plan.
type draft struct {
	*view
	steps  step
	phases []plan.Reason
	// remembers says that the record may be written. notes say what is new in it.
	remembers bool
	notes     []string
}

func (d *draft) add(s step) {
	d.steps = d.steps.and(s)
	d.phases = append(d.phases, s.phase)
}

// decide adds a component's step, and its facts to the record.
//
// Whatever moves a pod or changes a fact is first planned from the cache, then again from live
// reads, and is written to the record before it is done.
func (d *draft) decide(c *component, s step) {
	for i, w := range s.waits {
		s.waits[i] = c.explain(w)
	}
	if !c.unrecorded {
		was := d.was.Components[c.name]
		i := slices.IndexFunc(s.actions, func(a plan.Action) bool {
			return a.Risk != plan.Safe || s.move != nil && a.Target == c.setRef()
		})
		if i >= 0 {
			c.recordStep(s.actions[i])
		}
		changed := !c.facts.Equal(was)
		s.live = s.live || changed || i >= 0
		if d.remembers = true; changed {
			d.next.Components[c.name], d.notes = c.facts, append(d.notes, c.news(was))
		}
	}
	d.add(s)
}

// recordStep leaves a step that is only being reissued as it stands.
func (c *component) recordStep(a plan.Action) {
	next := record.Step{Reason: a.Reason, Target: a.Target.String(), UID: a.Preconditions.UID, At: c.facts.Step.At}
	if c.set != nil && a.Target == c.setRef() {
		next.Generation = c.set.Generation
	}
	if next != c.facts.Step {
		next.At = c.stamp()
	}
	c.facts.Step = next
}

// news says what the record is about to learn of a component.
func (c *component) news(was record.Component) string {
	switch now := c.facts; {
	case !c.recorded:
		return "that " + c.name + " exists"
	case now.Discard && !was.Discard:
		return "to discard the data of " + c.name
	case now.DataID != was.DataID:
		return "that " + c.name + " starts empty"
	case now.Memo.Chosen != was.Memo.Chosen && now.Memo.Chosen != "":
		return "to start from " + now.Memo.Chosen
	case now.Memo.Primary != "" && (now.Memo.Primary != was.Memo.Primary || now.Memo.Down && !was.Memo.Down || now.Initialized != was.Initialized):
		return "that " + now.Memo.Primary + " is the primary"
	case now.Handover.To != "" && now.Handover.To != was.Handover.To:
		return "that the lead is to move to " + now.Handover.To
	case now.Rollback.Failed != "" && was.Rollback.Failed == "":
		return "that the new template of " + c.name + " failed"
	case now.Step != was.Step:
		return fmt.Sprintf("the step %s, before it is taken", now.Step.Reason)
	case was.Memo.Down && !now.Memo.Down:
		return "that " + c.name + " has been started"
	case now.Proven != was.Proven:
		return "that the template of " + c.name + " works"
	case now.Joining == "" && was.Joining != "" && now.Leaving == "":
		return "that " + was.Joining + " has joined"
	case now.Leaving == "" && was.Leaving != "":
		return "that " + was.Leaving + " has left"
	case now.Handover.From == "" && was.Handover.From != "":
		return "that the switchover is over"
	case !slices.Equal(now.Images.Names, was.Images.Names):
		return "which images " + c.name + " runs"
	case len(now.Hooks.Done) > len(was.Hooks.Done):
		return fmt.Sprintf("that the %s hook of %s is done", now.Hooks.Done[len(now.Hooks.Done)-1], c.name)
	case was.Memo.CatchingUp && !now.Memo.CatchingUp:
		return "that a replica of " + c.name + " has caught up"
	default:
		return "what has changed in " + c.name
	}
}

func (d *draft) writeRecord() {
	if !d.remembers || d.stored != nil && d.stored.Labels[topology.ClusterLabel] != "" && d.next.Equal(d.was) {
		return
	}
	message := "remember " + cmp.Or(strings.Join(d.notes, ", and "), "what a teardown needs")
	stored := d.next.Store(d.Owner.Namespace, d.Owner.Name, d.stored)
	a := update(stageRecord, stored, plan.Remember, message)
	if d.stored == nil {
		a.Verb = plan.Create
	} else if d.was.OwnerUID != d.Owner.UID {
		d.steps.live = true
	}
	d.steps.actions = append(d.steps.actions, a)
}

func (d *draft) seal() plan.Plan {
	d.writeRecord()
	if d.paused() {
		d.pause()
	}
	if d.steps.live {
		d.verify()
	}
	if d.restsOnOwner() {
		d.needLive(d.ownerRef())
	}
	if len(d.needs) > 0 {
		return plan.Plan{Subject: d.subject(), Needs: d.needs}
	}

	p := plan.Plan{
		Subject:      d.subject(),
		Actions:      inStages(d.steps.actions),
		Waits:        d.steps.waits,
		Warnings:     slices.Concat(d.steps.warnings, d.refusals()),
		RequeueAfter: d.steps.recheck,
	}
	if d.readsEvents {
		p.RequeueAfter = sooner(p.RequeueAfter, foreignInterval)
	}
	rootCausesFirst(p.Waits)
	d.applyDeadline(&p)
	d.report(&p)
	return p
}

// restsOnOwner reports writes that would be wrong if the cached owner were long gone, or edited since.
func (d *draft) restsOnOwner() bool {
	// A guarded patch of the owner proves as much as a read.
	return len(d.steps.actions) > 0 && !slices.ContainsFunc(d.steps.actions, func(a plan.Action) bool { return a.Reason == plan.AddFinalizer })
}

// pause drops every action. The status goes on telling the truth.
func (d *draft) pause() {
	w := plan.Wait{
		Reason: plan.Paused, Target: d.ownerRef(), Message: "the cluster is paused",
		Remedy: "Resume it with " + d.annotate(topology.PausedAnnotation+"-") + ".",
	}
	if len(d.steps.actions) == 0 {
		d.steps.warnings = append(d.steps.warnings, w)
		return
	}
	w.Blocked, w.Message = true, fmt.Sprintf("the cluster is paused, which holds back %s", count(len(d.steps.actions), "action"))
	d.steps.actions, d.steps.live = nil, false
	d.steps.waits = slices.Insert(d.steps.waits, 0, w)
}

// applyDeadline marks the waits that have lasted too long, and looks again when the next one will have.
func (d *draft) applyDeadline(p *plan.Plan) {
	for i, w := range p.Waits {
		if w.Blocked || w.Since.IsZero() {
			continue
		}
		if left := w.Since.Add(d.desired.Spec.Deadline()).Sub(d.Now); left > 0 {
			p.RequeueAfter = sooner(p.RequeueAfter, left)
		} else {
			p.Waits[i].Blocked = true
		}
	}
}

// inStages sorts actions by stage, and numbers the stages from zero without gaps.
func inStages(actions []plan.Action) []plan.Action {
	slices.SortStableFunc(actions, func(a, b plan.Action) int { return cmp.Compare(a.Stage, b.Stage) })
	number, last := -1, -1
	for i, a := range actions {
		if a.Stage != last {
			number, last = number+1, a.Stage
		}
		actions[i].Stage = number
	}
	return actions
}
