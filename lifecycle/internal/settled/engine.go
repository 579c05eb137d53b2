package settled

import (
	"reflect"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// engineCall is a call that the planner made to an engine, in a form that can be repeated with
// newer versions of the same objects.
type engineCall struct {
	// One of interpret and amend is set.
	interpret func(ha.Evidence) ha.Group
	amend     func(ha.Evidence) []plan.Object
	// evidence lacks its objects, which pods and state refer to.
	evidence    ha.Evidence
	pods, state []plan.Ref

	answer answer
}

// answer is what a settled plan takes from an engine's result.
type answer struct {
	// group has no times and no lags. They change all day, and count only through the next two fields.
	group    ha.Group
	primary  string
	caughtUp []string
	// published is the group without the reports, if there are any. They would hide what a member has said since.
	published []ha.Member

	amendments []plan.Object
}

// recording returns a planner that reports each call to an engine's Interpret or Amend.
func recording(planner lifecycle.Planner, report func(engineCall)) lifecycle.Planner {
	planner.Engines = slices.Clone(planner.Engines)
	for i := range planner.Engines {
		engine := &planner.Engines[i]
		interpret, amend := engine.Interpret, engine.Amend
		if interpret != nil {
			engine.Interpret = func(e ha.Evidence) ha.Group {
				report(engineCall{interpret: interpret}.about(e))
				return interpret(e)
			}
		}
		if amend != nil {
			engine.Amend = func(e ha.Evidence) []plan.Object {
				report(engineCall{amend: amend}.about(e))
				return amend(e)
			}
		}
	}
	return planner
}

// about returns the call with this evidence, whose objects it replaces by references.
func (c engineCall) about(e ha.Evidence) engineCall {
	for _, pod := range e.Pods {
		c.pods = append(c.pods, objects.RefOf(pod))
	}
	for _, object := range e.State {
		c.state = append(c.state, objects.RefOf(object))
	}
	e.Pods, e.State = nil, nil
	c.evidence = e
	return c
}

// detached returns a call that shares nothing with the caller's spec. To save memory it uses the
// component in spec, the Basis's own copy, where that is the same.
func (c engineCall) detached(spec topology.Spec) engineCall {
	component := &c.evidence.Site.Component
	for i := range spec.Components {
		if reflect.DeepEqual(&spec.Components[i], component) {
			*component = spec.Components[i]
			return c
		}
	}
	*component = *component.DeepCopy()
	return c
}

// ask repeats the call with these versions of its objects. If the call has reports, it notes in behind the lags that they hide.
func (c engineCall) ask(byRef map[plan.Ref]plan.Object, behind *lags) answer {
	e := c.evidence
	for _, ref := range c.pods {
		if pod, ok := byRef[ref].(*corev1.Pod); ok {
			e.Pods = append(e.Pods, pod)
		}
	}
	for _, ref := range c.state {
		if object := byRef[ref]; object != nil {
			e.State = append(e.State, object)
		}
	}
	if c.amend != nil {
		return answer{amendments: c.amend(e)}
	}
	a := conclusions(c.interpret(e))
	if len(e.Reports) > 0 {
		e.Reports = nil
		published := c.interpret(e)
		behind.note(published)
		a.published = conclusions(published).group.Members
		for i, m := range a.published {
			if m.Report.Following == ha.Yes { // under writes, that depends on who was the last to publish a position
				a.published[i].Report.Following = ha.Unknown
			}
		}
	}
	return a
}

// conclusions reduces a lock's age to who the primary is, and a replica's lag to whether it has caught up.
func conclusions(g ha.Group) answer {
	primary, _ := g.Primary()
	a := answer{group: g, primary: primary.Name}
	if g.Lock != nil {
		a.group.Lock = &ha.Lock{Holder: g.Lock.Holder}
	}
	a.group.Members = slices.Clone(g.Members)
	for i, m := range g.Members {
		if m.CaughtUp() {
			a.caughtUp = append(a.caughtUp, m.Name)
		}
		a.group.Members[i].Report.Lag = nil
		a.group.Members[i].Created, a.group.Members[i].Started = time.Time{}, time.Time{}
	}
	return a
}

// isEngineState reports whether the object was handed to an engine as its state.
func isEngineState(calls []engineCall, ref plan.Ref) bool {
	return slices.ContainsFunc(calls, func(c engineCall) bool { return slices.Contains(c.state, ref) })
}
