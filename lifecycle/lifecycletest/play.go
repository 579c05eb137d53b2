package lifecycletest

import (
	"errors"
	"fmt"
	"path"
	"runtime/debug"
	"slices"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/sim/apiserver"
	"github.com/ballast-k8s/ballast/internal/sim/model"
)

// run is one execution of a scenario, with one schedule of faults.
type run struct {
	*explorer
	env *Env
	// points are the requests since the setup. fired lists the faults that were injected at them.
	points []point
	fired  schedule
	// marks are positions in the server's log: the end of the setup, and just after each step so far.
	marks []int
	// lasting holds the functions that heal the faults that do not end by themselves.
	lasting []func()
	// refused holds the answers to the writes that fail until then.
	refused map[point]error
	// damaged are the systems in which a fault has destroyed a volume.
	damaged []*model.System
	changed bool
	failure string
}

// point is the part of a request that must be the same in every run of a scenario.
type point struct {
	verb, kind, name, subresource string
	writes, disrupts              bool
}

func pointOf(r Request) point {
	return point{r.Verb, r.Kind, r.Name, r.Subresource, r.Writes(), r.disrupts()}
}

// runFailure is the panic value that unwinds a failed run. It keeps Fatalf from returning, as
// Goexit does in a test.
type runFailure string

// panicTB is the TB of a run's Env.
type panicTB struct{}

func (panicTB) Helper()                           {}
func (panicTB) Fatalf(format string, args ...any) { panic(runFailure(fmt.Sprintf(format, args...))) }

func (x *explorer) play(s schedule) (r *run) {
	r = &run{explorer: x, env: New(panicTB{}, x.Options)}
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case runFailure:
			r.failure = string(cause)
		default:
			r.failure = fmt.Sprintf("panic: %v\n%s", cause, debug.Stack())
		}
	}()

	r.env.Start(x.Operator(r.env))
	for _, step := range x.Setup {
		r.take(step)
		r.env.Settle()
	}
	r.marks = []int{r.env.logLength()}
	r.env.Intercept(func(request Request, send func() error) error { return r.intercept(s, request, send) })
	for _, step := range x.Steps {
		r.take(step)
		r.marks = append(r.marks, r.env.logLength())
		r.env.Settle()
		r.env.checkReady()
	}
	r.env.Intercept(r.refuse)
	r.conclude()
	return r
}

func (r *run) intercept(s schedule, request Request, send func() error) error {
	at := len(r.points)
	r.points = append(r.points, pointOf(request))
	i := slices.IndexFunc(s, func(in injection) bool { return in.at == at })
	if i < 0 {
		return r.refuse(request, send)
	}
	r.fired = append(r.fired, s[i])
	r.env.stirs++
	r.env.trace(fmt.Sprintf("FAULT %s, at %s", s[i].name, request))
	return s[i].inject(r, send)
}

func (r *run) take(step Step) {
	r.env.trace("step: " + step.Name)
	err := step.Do(r.env)
	if err != nil && len(r.fired) > 0 {
		r.heal()
		err = step.Do(r.env)
	}
	if err != nil && !r.changed { // a change may have made the step pointless
		r.env.fail(fmt.Errorf("the step %q failed: %w", step.Name, err))
		r.env.check()
	}
}

func (r *run) heal() {
	if len(r.lasting) > 0 {
		r.env.trace("the crash loops, sicknesses and refusals end")
		for _, heal := range r.lasting {
			heal()
		}
		r.lasting = nil
		r.env.Advance(r.env.noticeTime()) // no event tells of a recovery that only a probe shows
	}
	r.env.Settle()
}

// conclude checks what must hold at the end. While a member is down or sick, the cluster may
// report Blocked. Once the member is well, the cluster must reach the same state as without the
// fault.
func (r *run) conclude() {
	e := r.env
	if len(r.lasting) > 0 {
		e.awaitVerdict(true)
		e.checkReady()
		r.heal()
	}
	r.repeatRebuilds()
	blocked := e.awaitVerdict(r.EndsBlocked || len(r.fired) == 0 || r.needsAPerson())
	if len(r.fired) == 0 {
		e.fail(r.checkExpectations(blocked))
	}
	e.checkReady()
	e.checkLeaks(slices.ContainsFunc(r.fired, func(in injection) bool { return slices.Contains([]string{"refuse", "fail", "outage"}, in.name) }))
	e.checkWakeUps()
	if r.Check != nil && e.failure == nil {
		if err := r.Check(e); err != nil {
			e.fail(errors.Join(errors.New("the scenario's check failed"), err))
		}
	}
	e.check()
}

// checkExpectations keeps a scenario that gets nowhere from passing: no fault can do harm where nothing runs.
func (r *run) checkExpectations(blocked *metav1.Condition) error {
	switch {
	case blocked != nil && !r.EndsBlocked:
		return fmt.Errorf("it ends Blocked, and Scenario.EndsBlocked is not set; Blocked is %s", describe(blocked))
	case blocked == nil && r.EndsBlocked:
		return errors.New("Scenario.EndsBlocked is set, but no owner ends Blocked")
	case !r.StartsNoPod && !slices.ContainsFunc(r.env.api.Log(), startsMember):
		return errors.New("no pod ever starts, and Scenario.StartsNoPod is not set")
	}
	return nil
}

// startsMember reports whether an event shows a running pod, other than that of a hook or an image pull check.
func startsMember(event apiserver.Event) bool {
	pod, isPod := event.New.(*corev1.Pod)
	return isPod && !lo.SomeBy(lo.Keys(pod.Labels), func(key string) bool { return path.Base(key) == path.Base(objects.HelperOf) }) && len(pod.Status.ContainerStatuses) > 0 && pod.Status.ContainerStatuses[0].State.Running != nil
}

func (r *run) describe(lines int) string {
	if r.env.failure == nil {
		return r.failure + "\nwhat led to it:" + r.env.lastEntries(lines)
	}
	return r.env.report(lines)
}
