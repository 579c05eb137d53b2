package lifecycletest

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/ballast-k8s/ballast/internal/sim/apiserver"
	"github.com/ballast-k8s/ballast/internal/sim/model"
)

const (
	// maxBurst is how many reconciles of each object may run without the clock advancing.
	maxBurst = 200
	// maxTicks is how many times the clock may advance during one wait.
	maxTicks = 1000
	// idleTicks is how many requeues in a row must write nothing before a reconciler that always
	// asks for another counts as settled.
	idleTicks = 3
	// maxFailures is how many consecutive errors fail the test. It amounts to about twenty simulated
	// minutes of back-off.
	maxFailures = 18
	// restTime is how far away a requeue must be for Settle not to wait for it.
	restTime = time.Hour
)

// Settle runs the simulation until it is idle: Kubernetes and the members have nothing left to do,
// and the operator asks for no requeue or has written nothing in its last three. That may advance
// the clock past a progress deadline. A blocked cluster counts as settled too. Once each owner is Ready, Stopped or
// Blocked, it does not wait for a requeue that is over an hour away, such as a certificate's renewal; [Env.Advance] does.
//
// An operator that probes members never stops asking for requeues, and a deadline may hide behind them.
// It is idle only once each owner is also Ready, Stopped or Blocked, or after half an hour without a write.
//
// It fails the test if the simulation never settles, or if the reconciler keeps returning errors.
func (e *Env) Settle() {
	e.t.Helper()
	e.settle(never)
	e.check()
}

// RunUntil runs the simulation until done returns true. It calls done after each reconcile and each
// advance of the clock, and fails the test if the simulation settles first.
func (e *Env) RunUntil(done func() bool) {
	e.t.Helper()
	if !e.settle(done) {
		e.fail(errors.New("the simulation settled before the condition became true"))
	}
	e.check()
}

// Advance runs everything for d of simulated time, rounded up to whole seconds. With 0, it does
// what can be done at this instant.
//
// Here and in [Env.Settle], once nothing but probes has happened for 20 seconds, the reconciles that probe
// come further apart than they ask: by up to half of the time that has been so quiet, and by ten
// minutes at most.
func (e *Env) Advance(d time.Duration) {
	e.t.Helper()
	end := e.Now().Add(wholeSeconds(d))
	pace := e.newPace()
	if e.reconciling != nil { // an interceptor is holding the operator up
		e.distract()
		defer e.distract()
	}
	for e.runInstant(never); e.failure == nil && e.Now().Before(end); e.runInstant(never) {
		pace.step(end)
	}
	e.check()
}

func never() bool { return false }

// settle runs the simulation until it is idle or done returns true, and reports whether done did.
func (e *Env) settle(done func() bool) bool {
	idle, pace := 0, e.newPace()
	for range maxTicks {
		writes := e.writes
		if e.runInstant(done) {
			return true
		}
		switch {
		case !e.nextAlarm().IsZero() || e.writes != writes || e.retrying():
			idle = 0
		case !e.anyRequeue(func(r requeue) bool { return r.putOff }):
			idle++
		}
		if e.failure != nil || idle > idleTicks && !e.awaitsDeadline(pace) || e.rests() || !pace.step(time.Time{}) {
			return false
		}
	}
	e.violate(noRest, "the simulation did not settle, although the clock advanced %d times", maxTicks)
	return false
}

// rests reports whether each owner has reported something final, and nothing is due for a long time.
func (e *Env) rests() bool {
	soon := e.Now().Add(restTime)
	return e.nextAlarm().IsZero() && e.operator.Conditions != nil && e.anyRequeue(func(requeue) bool { return true }) &&
		!e.anyRequeue(func(r requeue) bool { return r.at.Before(soon) }) && e.verdict(true).undecided == nil
}

// awaitsDeadline reports whether an operator that only probes may yet act, once enough time has passed.
func (e *Env) awaitsDeadline(pace *pace) bool {
	if !e.anyRequeue(func(r requeue) bool { return r.probed }) || pace.quiet() >= verdictTimeout {
		return false
	}
	return e.operator.Conditions == nil || e.verdict(true).undecided != nil
}

func (e *Env) anyRequeue(test func(requeue) bool) bool {
	return e.process != nil && e.reconciling == nil && slices.ContainsFunc(e.process.later, test)
}

// runInstant does everything that can be done without advancing the clock. It stops early, and
// returns true, if done returns true.
func (e *Env) runInstant(done func() bool) bool {
	for burst := 0; e.failure == nil; burst++ {
		e.fireTimers()
		e.runCluster()
		if done() {
			return true
		}
		p := e.process
		if p == nil || e.reconciling != nil {
			break
		}
		var events []apiserver.Event
		e.locked(func() { p.cache.Sync(func(event apiserver.Event) { events = append(events, event) }) })
		for _, event := range events {
			p.notify(event) // outside the lock, because Operator.Watch may read from the cache
		}
		if p.wake(e.Now()); len(p.queue) == 0 {
			break
		}
		if burst > maxBurst*max(1, len(p.cache.List(p.owner))) {
			e.violate(noRest, "the operator keeps waking itself: %d reconciles in one instant", burst)
			break
		}
		e.reconciling = p
		p.reconcileNext(e)
		e.reconciling = nil
	}
	return false
}

// runCluster lets everything but the operator act.
func (e *Env) runCluster() {
	evict := func() (went bool) {
		e.locked(func() { went = e.evict() })
		return went
	}
	for e.runKubernetes(); len(e.drains) > 0 && e.checkedChange(byDrain, evict); {
		continue // until the PodDisruptionBudgets refuse
	}
}

func (e *Env) runKubernetes() {
	var successions []model.Succession
	e.locked(func() {
		e.fail(e.cluster.Run())
		successions = e.model.Successions()
		if fault := e.model.Distrust(); fault != "" {
			e.violate(lostTrust, "%s", fault)
		}
		if fault := e.model.SharedArchive(); fault != "" {
			e.violate(sharedArchive, "%s", fault)
		}
	})
	for _, s := range successions {
		if e.checkSuccession(s); s.Empty || s.Restored {
			e.began[s.System] = e.logLength()
		}
	}
}

// timer ends a fault.
type timer struct {
	at   time.Time
	fire func()
}

func (e *Env) fireTimers() {
	now := e.Now()
	e.timers = slices.DeleteFunc(e.timers, func(t timer) bool {
		if !t.at.After(now) {
			t.fire()
		}
		return !t.at.After(now)
	})
}

// nextAlarm returns when something other than the operator next acts, or zero if nothing will.
func (e *Env) nextAlarm() (at time.Time) {
	e.locked(func() { at, _ = e.cluster.NextAlarm() })
	for _, t := range e.timers {
		at = earliest(at, t.at)
	}
	return at
}

// nextRequeue returns when the operator next reconciles by itself, or zero if it will not. A requeue that is
// only to probe again is not due before probesFrom.
func (e *Env) nextRequeue(probesFrom time.Time) (at time.Time) {
	if e.process == nil || e.reconciling != nil {
		return at
	}
	for _, r := range e.process.later {
		if r.probed && !r.putOff && r.at.Before(probesFrom) {
			r.at = probesFrom
		}
		at = earliest(at, r.at)
	}
	return at
}

// retrying reports whether the operator is backing off from an error. It records a failure if the
// error persists.
func (e *Env) retrying() bool {
	p := e.process
	if p == nil || e.reconciling != nil || p.lastErr == nil {
		return false
	}
	for _, r := range p.later {
		if n := p.failures[r.Request]; n >= maxFailures {
			e.violate(noRest, "reconciling %s failed %d times in a row: %w", r.NamespacedName, n, p.lastErr)
		}
	}
	return len(p.failures) > 0
}

func (e *Env) fail(err error) { e.failure = cmp.Or(e.failure, err) }

// check ends the test if the simulation has failed. An interceptor may run in any goroutine, so a
// failure inside one is reported only after the reconcile has returned.
func (e *Env) check() {
	e.t.Helper()
	if e.failure == nil || e.reconciling != nil {
		return
	}
	e.t.Fatalf("%s", e.report(shortTrace))
}
