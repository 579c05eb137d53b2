package lifecycle

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"
	batchv1 "k8s.io/api/batch/v1"

	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// trackHooks notes the once-only hooks as due, for as long as the component is new. One that is
// added later never runs unasked on existing data.
func (c *component) trackHooks() {
	h := &c.facts.Hooks
	h.Due = lo.Filter([]topology.Event{topology.Initialize, topology.AfterCreate}, func(event topology.Event, _ int) bool {
		return c.hasHook(event) && !slices.Contains(h.Done, event) && (!c.was.Components[c.name].Initialized && !c.adopted || slices.Contains(h.Due, event))
	})
	if c.facts.Memo.Down && !c.deleting() && slices.Contains(h.Done, topology.BeforeDelete) { // it has come back
		c.rearm(topology.BeforeDelete)
	}
	if h.BeforeDelete = nil; c.hasHook(topology.BeforeDelete) {
		h.BeforeDelete, _ = json.Marshal(c.built.Hooks[topology.BeforeDelete]) // API types
	}
}

// once runs a once-only hook, if it is due.
func (c *component) once(event topology.Event) step {
	if !slices.Contains(c.facts.Hooks.Due, event) {
		return step{}
	}
	return c.hook(hookCall{event: event})
}

// finishCreating runs the once-only hooks that are due while the members run: AfterCreate, and
// whichever a person has asked for again. It holds nothing else up.
func finishCreating(c *component) step {
	next := c.once(topology.Initialize)
	if !next.claims && c.readyMembers() == c.facts.Memo.Members {
		next = c.once(topology.AfterCreate)
	}
	if next.claims {
		next.claims, next.phase = false, plan.Creating
	}
	return next
}

// byHook finds COMPONENT/EVENT. It needs no valid spec, as a BeforeDelete hook does not.
func byHook(v *view, subject string) ([]addressee, error) {
	name, event, _ := strings.Cut(subject, "/")
	known, found := lo.Find(topology.Events(), func(e topology.Event) bool { return strings.EqualFold(string(e), event) })
	c := v.byName[name]
	if c == nil || !c.recorded || !found {
		return nil, fmt.Errorf("the value must be COMPONENT/EVENT, with one of the events %q", topology.Events())
	}
	if _, defined := c.hookSpec(known); !defined {
		return nil, fmt.Errorf("%s has no %s hook", name, known)
	}
	return []addressee{{c, string(known)}}, nil
}

func (c *component) acceptRerun(name, _ string) error {
	event := topology.Event(name)
	job, exists := lo.Find(c.jobs, func(job *batchv1.Job) bool { return c.isRunOf(job, event) })
	switch onceOnly := event == topology.Initialize || event == topology.AfterCreate; {
	case exists && !finished(job):
		return errors.New("it is still running")
	case !exists && !onceOnly:
		return errors.New("it has not failed, and nothing calls for it now")
	case onceOnly:
		c.facts.Hooks.Due = append(lo.Without(c.facts.Hooks.Due, event), event)
	}
	c.rearm(event)
	return nil
}

func (c *component) acceptSkip(name, _ string) error {
	event := topology.Event(name)
	switch started := slices.ContainsFunc(c.jobs, func(job *batchv1.Job) bool { return c.isRunOf(job, event) }); {
	case event == topology.Switchover:
		return errors.New("skipping it would move the lead on a guess; it ends at its deadline")
	case !started && !slices.Contains(c.facts.Hooks.Due, event) && event != topology.BeforeDelete:
		return errors.New("nothing waits for it now")
	}
	c.markDone(event)
	return nil
}
