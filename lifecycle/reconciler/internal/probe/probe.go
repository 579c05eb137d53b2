// Package probe runs the probes of members so that a slow one holds up no other cluster.
//
// A controller has few workers, and a member on a dead node takes seconds not to answer. So a worker
// waits for only [MaxWait]. A probe that takes longer goes on in the background, and a later reconcile
// of the cluster picks up its report. If that report is a failure, it stands in for the member's next
// probes until one of them ends, so a member that stays down is waited for only once.
package probe

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/task"
)

const (
	// MaxWait is how long a worker waits for probes before it turns to other clusters.
	MaxWait = 200 * time.Millisecond
	// reportTTL is how long the report of a slow probe is used in place of a new probe.
	reportTTL = 2 * time.Second
	// failureTTL is how long a slow probe's failure is remembered if the member is not probed again.
	failureTTL = time.Minute
)

// ErrPending says that a report is still missing. Ask again after [MaxWait].
var ErrPending = errors.New("a probe is still running")

// Request asks for the report of one member.
type Request struct {
	Member string
	// Pod tells the member's pod from an earlier one of the same name.
	Pod types.UID
	// Probe does the work. It may be called on another goroutine, and may outlive the reconcile.
	Probe func() ha.Report
}

// Runner runs probes. The zero value is ready, and it is safe for concurrent use.
type Runner struct {
	mu sync.Mutex
	// kept holds the probes that took longer than MaxWait, and those that ran beside them, by pod.
	kept map[types.UID]*attempt
}

// attempt is one probe of one pod.
type attempt struct {
	task.Task
	// report may be read once the task has ended.
	report ha.Report
	// lastFailure is the report of the attempt before, if that one failed.
	lastFailure *ha.Report
	// slow says that a reconcile went on without the report.
	slow bool
	// round holds the probes that one reconcile gave up waiting for, if this one began with them.
	round []task.Task
}

// Run probes the members in parallel, and returns their reports by name. With [ErrPending] it returns
// those that it has.
func (r *Runner) Run(ctx context.Context, requests []Request) (map[string]ha.Report, error) {
	reports := make(map[string]ha.Report, len(requests))
	attempts := make([]*attempt, len(requests))
	for i, request := range requests {
		attempts[i] = r.start(task.SchedulerOf(ctx), request)
	}
	ctx, cancel := context.WithTimeout(ctx, MaxWait)
	defer cancel()
	var pending []task.Task
	for i, a := range attempts {
		if a.lastFailure == nil {
			a.Wait(ctx)
		}
		request := requests[i]
		if _, ended := a.Ended(); ended { // it is not kept, so a quick report is used for one plan only
			reports[request.Member] = a.report
			continue
		}
		if a.lastFailure == nil {
			pending = append(pending, a.Task)
			continue
		}
		r.keep(request.Pod, a, nil)
		reports[request.Member] = *a.lastFailure
	}
	if len(pending) == 0 {
		return reports, nil
	}
	// A plan needs all the reports at once. If each expired by itself, slow probes that are out of step
	// might never have theirs at the same time.
	for i, a := range attempts {
		r.keep(requests[i].Pod, a, pending)
	}
	return reports, ErrPending
}

// start returns the pod's slow attempt if that is running or has just ended, and otherwise begins a new one.
func (r *Runner) start(scheduler task.Scheduler, request Request) *attempt {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := scheduler.Now()
	maps.DeleteFunc(r.kept, func(_ types.UID, a *attempt) bool { return a.age(now) > failureTTL })
	last := r.kept[request.Pod]
	if last != nil && last.age(now) < reportTTL {
		return last
	}
	delete(r.kept, request.Pod)
	a := &attempt{}
	if last != nil && last.slow && last.report.Err != "" {
		a.lastFailure = new(last.report)
	}
	a.Task = scheduler.Start(func() { a.report = request.Probe() })
	return a
}

func (r *Runner) keep(pod types.UID, a *attempt, round []task.Task) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.kept == nil {
		r.kept = map[types.UID]*attempt{}
	}
	if a.round == nil {
		a.round = round
	}
	_, ended := a.Ended()
	a.slow, r.kept[pod] = a.slow || !ended, a
}

// age returns how long ago the attempt and the rest of its round ended. It is zero while one of them runs.
func (a *attempt) age(now time.Time) time.Duration {
	var last time.Time
	for _, t := range append([]task.Task{a.Task}, a.round...) {
		at, ended := t.Ended()
		if !ended {
			return 0
		}
		if at.After(last) {
			last = at
		}
	}
	return now.Sub(last)
}
