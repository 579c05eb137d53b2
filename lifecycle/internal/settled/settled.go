// Package settled says what a plan with nothing to do rests on, so that it need not be made again.
//
// Members renew locks and publish their positions all day, and each of those writes wakes the
// reconciler. Planning renders and compares every object, only to find nothing to do. But the planner
// reads locks and positions only through the engine. So a settled plan stands for as long as the
// engine draws the same conclusions from them, and nothing else has changed.
//
// [Plan] returns a plan together with its [Basis]. At the next reconcile the caller reads
// [Basis.Needs] and calls [Basis.Recheck]. If a Patroni leader has renewed its lock, that costs one
// call to the engine's Interpret and one to its Amend, and the Basis holds. If another member has
// taken the lock, Interpret names another primary, and the caller plans again.
//
// # Time
//
// A rule that will decide otherwise at a later moment, as when a certificate is due, sets RequeueAfter.
// It has to, or nothing would wake the cluster for that moment. A Basis holds until then. Engines are
// not told the time.
//
// A plan that rests on probes asks for another look when the next are due. Until then their reports stand,
// unless the members publish something new. A replica that falls behind may have stalled, so that makes the probes due at once.
// If the next answers are the same, the plan stands too: see [Basis.Reprobed].
//
// A plan that only waits holds for a moment, and only while no object changes at all. That is enough
// for the reconcile which the write of its own status causes.
package settled

import (
	"maps"
	"reflect"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/plan"
)

// moment is how long a plan holds that is not idle.
const moment = 200 * time.Millisecond

// Basis is a settled plan and all that it rests on. It never changes.
//
// It has its own copies of the desired state and of the owner, so the caller may go on to modify
// those. Observed objects it shares, as they come from a cache: they must not be modified.
type Basis struct {
	plan plan.Plan
	// due is when the plan asks for another look, and until when it ceases to hold. Zero means never.
	due, until time.Time
	gate       ha.Fact
	desired    lifecycle.Desired
	owner      *metav1.ObjectMeta
	needs      []plan.Need
	inputs     []input
	calls      []engineCall
	// reports are those that the plan rests on, if it can outlast them. New ones are due every interval.
	reports  map[string]ha.Report
	interval time.Duration
	behind   lags
}

// Plan calls the planner once. The Basis is nil if the plan has needs or actions, or rests on a live read or on events.
func Plan(planner lifecycle.Planner, want lifecycle.Desired, got lifecycle.Observed) (plan.Plan, *Basis) {
	var calls []engineCall
	p := recording(planner, func(call engineCall) { calls = append(calls, call) }).Plan(want, got)
	if len(p.Needs)+len(p.Actions) > 0 || want.Err != nil || !cachedOnly(got) {
		return p, nil
	}

	b := &Basis{plan: p, desired: copyDesired(want), owner: ownerMetadata(got).DeepCopy(), needs: needsOf(got), gate: got.Gate}
	if p.RequeueAfter > 0 {
		b.due = got.Now.Add(p.RequeueAfter)
	}
	b.until = b.due
	byRef := indexByRef(got.Objects)
	b.inputs = make([]input, 0, len(byRef))
	if !idle(p) || len(got.Reports) > 0 && b.due.IsZero() {
		b.until = got.Now.Add(decision.Sooner(p.RequeueAfter, moment))
		for ref, object := range byRef {
			b.inputs = append(b.inputs, input{ref: ref, version: object.GetResourceVersion()})
		}
		return p, b
	}
	if p.StandsFor > p.RequeueAfter {
		b.reports, b.interval, b.until = maps.Clone(got.Reports), p.RequeueAfter, got.Now.Add(p.StandsFor)
	}
	b.calls = make([]engineCall, len(calls))
	for i, call := range calls {
		b.calls[i] = call.detached(b.desired.Spec)
		b.calls[i].answer = call.ask(byRef, &b.behind)
	}
	for ref, object := range byRef {
		readByName := got.Read[ref] != ""
		b.inputs = append(b.inputs, inputOf(ref, object, isEngineState(calls, ref) && !readByName))
	}
	return p, b
}

// idle reports whether a plan has nothing to do now. The only warnings that it may have
// are those that can last for as long as the operator runs, and that rest on nothing which members write.
func idle(p plan.Plan) bool {
	lasting := []plan.Reason{
		plan.NodesUnreadable, plan.PresetOutdated, plan.SettingIgnored, plan.StorageClassDiffers, plan.DriftAccepted, plan.AddressPending, plan.DataNotServed,
		plan.UpgradeNotAccepted,
	}
	passing := func(w plan.Wait) bool { return !slices.Contains(lasting, w.Reason) }
	return p.Settled() && !slices.ContainsFunc(p.Warnings, passing)
}

// Plan returns the settled plan. Do not modify it.
func (b *Basis) Plan() plan.Plan { return b.plan }

// Needs returns what to read for [Basis.Recheck]. All are cached reads. Do not modify them.
func (b *Basis) Needs() []plan.Need { return b.needs }

// Recheck reports whether the planner would make the same plan of want and got. It may say no
// where the plan would be the same, but never the reverse. got needs no reports: if next has
// [Basis.ProbesDue], it holds only once they have passed [Basis.Reprobed].
//
// If it holds, keep next in place of b. It refers to the objects in got, so that the versions which
// they replaced can be freed.
func (b *Basis) Recheck(want lifecycle.Desired, got lifecycle.Observed) (next *Basis, holds bool) {
	if got.Gate != b.gate || !sameDesired(b.desired, want) || !reflect.DeepEqual(b.owner, ownerMetadata(got)) || !sameReads(b.needs, got) {
		return nil, false
	}
	byRef := indexByRef(got.Objects)
	if len(byRef) != len(b.inputs) || !b.until.IsZero() && !got.Now.Before(b.until) {
		return nil, false
	}
	inputs, rewritten := make([]input, len(b.inputs)), false
	for i, in := range b.inputs {
		object := byRef[in.ref]
		if object == nil || !in.matches(object) {
			return nil, false
		}
		inputs[i], rewritten = in.updatedTo(object), rewritten || !in.isVersion(object)
	}
	next = new(*b)
	next.inputs = inputs
	if rewritten {
		next.behind = nil
		for _, call := range b.calls {
			if !reflect.DeepEqual(call.answer, call.ask(byRef, &next.behind)) {
				return nil, false
			}
		}
	}
	if next.behind.newSince(b.behind) {
		if len(b.reports) == 0 {
			return nil, false
		}
		next.due = got.Now
	}
	if !next.due.IsZero() {
		next.plan.RequeueAfter = next.due.Sub(got.Now)
	}
	return next, true
}
