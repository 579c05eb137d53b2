package ops

import (
	"math"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ordinals"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// reinitialize destroys a component's data, and leaves the component as if it were new.
func reinitialize() Operation {
	accept := func(c snapshot.Component, _ Asked) (decision.Decision, error) {
		return recoverEntry(c).And(decision.Record("to give up the restore of "+c.Name(), forgetRestore)).And(beginDiscard(c)), nil
	}
	return Operation{
		Name:     "reinitialization",
		Requests: []Request{{Key: topology.ReinitializeAnnotation, Risky: true, Address: byIdentity, Accept: accept}},
		Next:     discard, Priority: BeforeEverything, Preview: previewDiscard,
		InProgress: func(e record.Component) bool { return e.Discard }, RunsWhileStopped: true,
	}
}

// Reinitialize begins to discard a component's data without a request, and takes the first step.
func Reinitialize(c snapshot.Component) decision.Decision { return beginDiscard(c).Then(c, discard) }

func beginDiscard(c snapshot.Component) decision.Decision {
	return decision.Record("to discard the data of "+c.Name(), func(e *record.Component) { e.Discard = true })
}

func discard(c snapshot.Component) decision.Decision {
	if !c.Discarding() {
		return decision.Pass()
	}
	down := decision.Record("that "+c.Name()+" is stopping", func(e *record.Component) { e.Memo.Down = true })
	return down.And(nextToDiscard(c)).In(plan.Creating)
}

func nextToDiscard(c snapshot.Component) decision.Decision {
	w, set := c.Workload(), c.Set()
	switch {
	case set.Range() != snapshot.Range{}:
		return decision.Decision{Scale: &decision.Scale{Reason: plan.Reinitialize, Message: "stop every member, to discard the data"}}
	case !set.Exists() && len(c.Pods()) > 0:
		return decision.DeleteAll(decision.StageChildren, c.Pods(), plan.Disruptive, plan.Reinitialize, "stop it, to discard the data")
	case !w.Stopped():
		return decision.WaitFor(ordinals.AwaitGone(w, c.Group().All())...)
	}

	d := discardPVCs(c).
		And(decision.DeleteAll(decision.StageData, c.EngineState(), plan.DestroysData, plan.Reinitialize, "have the engine forget the old data"))
	if set.Exists() {
		d = d.And(decision.DeleteAll(decision.StageData, []snapshot.StatefulSet{set}, plan.Safe, plan.Reinitialize, "its PVC templates name the old data"))
	}
	if !d.Passed() {
		return d
	}
	fresh := c.FreshEntry()
	_, restores := c.RestoreSource()
	return decision.Record("that "+c.Name()+lo.Ternary(restores, " is to be restored", " starts empty"), func(e *record.Component) { *e = fresh.Clone() })
}

func discardPVCs(c snapshot.Component) decision.Decision {
	return decision.DeleteAll(decision.StageData, c.DataPVCs(0, math.MaxInt32), plan.DestroysData, plan.Reinitialize, "discard the old data")
}

func previewDiscard(c snapshot.Component) decision.Preview {
	p := decision.Foresee(c)
	if !c.Discarding() {
		return p
	}
	p = p.And(ordinals.PreviewStop(c, "the data is being discarded")...).And(discardPVCs(c).Actions...)
	if !c.WantsStop() {
		p = p.And(ordinals.PreviewStart(c.With(func(e *record.Component) { *e = c.FreshEntry() }))...)
	}
	p.Final = true
	return p
}
