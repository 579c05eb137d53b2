package lifecycletest

import (
	"context"
	"time"

	"github.com/ballast-k8s/ballast/internal/task"
)

// scheduler runs a reconciler's probes on the simulated clock. A probe reads the member at once, in the
// reconciler's own goroutine, but its report is held back for as long as the member takes to answer. So a
// slow probe's report is as old as it can be.
type scheduler struct {
	env     *Env
	process *process
}

// Now is called whenever a reconcile wants a report, even if a remembered one will do.
func (s scheduler) Now() time.Time {
	s.process.current.probed = true
	return s.env.Now()
}

func (s scheduler) Start(f func()) task.Task {
	t := &probeTask{scheduler: s, began: s.Now()}
	s.env.locked(func() { s.env.probeTook = 0 })
	f()
	s.env.locked(func() { t.ends = s.env.api.Now.Add(s.env.probeTook) })
	return t
}

// probeTask is one probe. Even the quickest has not ended until it has been waited for, or the clock has moved.
type probeTask struct {
	scheduler
	began, ends time.Time
	awaited     bool
}

// Wait takes no time, because a worker waits for less than the clock's resolution.
func (t *probeTask) Wait(context.Context) {
	t.awaited = true
	if t.Now().Before(t.ends) {
		t.process.current.putOff = true
	} else if t.began.Before(t.process.current.observed) {
		t.process.current.observed = t.began
	}
}

func (t *probeTask) Ended() (time.Time, bool) {
	now := t.Now()
	return t.ends, !now.Before(t.ends) && (t.awaited || now.After(t.began))
}

const (
	// quietBeforeSkipping is how long nothing but probes must have happened before some are left out.
	quietBeforeSkipping = 20 * time.Second
	// maxSkip keeps a maintenance window from passing between two probes.
	maxSkip = 10 * time.Minute
)

// pace moves the clock for one call of Settle, RunUntil or Advance.
//
// A reconciler that probes its members asks for another look every few seconds, for ever. Running all of
// those would make an idle hour cost more than the rest of a test. So once nothing else has happened for a
// while, the next one may come late, by half of that while.
type pace struct {
	env *Env
	// since is when something other than a probe last happened, and stirs was then Env.stirs.
	since time.Time
	stirs int
}

func (e *Env) newPace() *pace { return &pace{env: e, since: e.Now(), stirs: e.stirs} }

// quiet returns for how long only probes have happened.
func (p *pace) quiet() time.Duration {
	now := p.env.Now()
	if p.stirs != p.env.stirs {
		p.since, p.stirs = now, p.env.stirs
	}
	return now.Sub(p.since)
}

// step moves the clock to the next event, or to end if that is set and comes first. It reports whether there
// was either. Probes come closer together again towards the end, so that what they set off has time to finish.
func (p *pace) step(end time.Time) bool {
	e, now := p.env, p.env.Now()
	var skip time.Duration
	if quiet := p.quiet(); quiet >= quietBeforeSkipping {
		skip = min(quiet/2, maxSkip)
	}
	if !end.IsZero() {
		skip = min(skip, end.Sub(now)/2)
	}
	alarm := e.nextAlarm()
	next := earliest(earliest(alarm, end), e.nextRequeue(now.Add(skip.Truncate(time.Second))))
	if next.IsZero() {
		return false
	}
	if next.Equal(alarm) {
		e.stirs++
	}
	e.locked(func() { e.cluster.Jump(next) })
	return true
}

// earliest returns the earlier of two times, where zero means never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// noticeTime returns how long the operator may take to have probed every system.
func (e *Env) noticeTime() (longest time.Duration) {
	for _, s := range e.model.Systems() {
		if s.Probed() {
			longest = max(longest, s.NoticeTime())
		}
	}
	return longest
}
