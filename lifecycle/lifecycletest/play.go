package lifecycletest

import (
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
)

// run is one telling of a scenario, with one schedule of faults.
type run struct {
	*explorer
	env *Env
	// points are the requests since the setup, and fired the faults that have struck at them.
	points []point
	fired  schedule
	// marks are places in the server's log: the end of the setup, and just after each step so far.
	marks []int
	// lasting heals the faults that do not end by themselves.
	lasting []func()
	changed bool

	blocked bool
	failure string
}

// point is what must be the same about a request each time that a scenario is played.
type point struct {
	verb, kind, name string
	writes           bool
}

// ended unwinds a run that has failed. Like Goexit in a test, it is how Fatalf does not return.
type ended string

// unwinding is the TB of a run's Env.
type unwinding struct{}

func (unwinding) Helper()                           {}
func (unwinding) Fatalf(format string, args ...any) { panic(ended(fmt.Sprintf(format, args...))) }

func (x *explorer) play(s schedule) (r *run) {
	r = &run{explorer: x, env: New(unwinding{}, x.Options)}
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case ended:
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
	}
	r.env.Intercept(nil)
	r.conclude()
	return r
}

func (r *run) intercept(s schedule, request Request, send func() error) error {
	at := len(r.points)
	r.points = append(r.points, point{request.Verb, request.Kind, request.Name, request.Writes()})
	i := slices.IndexFunc(s, func(in injection) bool { return in.at == at })
	if i < 0 {
		return send()
	}
	r.fired = append(r.fired, s[i])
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
		r.env.trace("the crash loops end")
	}
	for _, heal := range r.lasting {
		heal()
	}
	r.lasting = nil
	r.env.Settle()
}

// conclude checks what must hold at the end. While a member is down for good, to be blocked is a
// verdict too; once it is back, the cluster must get to where it would have without the fault.
func (r *run) conclude() {
	e := r.env
	if len(r.lasting) > 0 {
		e.awaitVerdict(true)
		r.heal()
	}
	r.blocked = e.awaitVerdict(r.blocks || len(r.fired) == 0)
	e.checkLeaks()
	e.checkWakeUps()
	if r.Check != nil && e.failure == nil {
		if err := r.Check(e); err != nil {
			e.fail(errors.Join(errors.New("the scenario's check failed"), err))
		}
	}
	e.check()
}

func (r *run) describe(lines int) string {
	if r.env.failure == nil {
		return r.failure + "\nwhat led to it:" + r.env.lastEntries(lines)
	}
	return r.env.report(lines)
}
