// Package safety answers whether a step can be taken without losing data or service: [MayDisrupt],
// [MayDestroy], [MayRollOut], [MinAvailable] and their kin. No other package answers those questions,
// so a change of what counts as safe is made here, once.
//
// Every function is a predicate. It says no by returning a reason, and never acts.
package safety

import (
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/plan"
)

// Check is a yes or a no, and the observations that it rests on.
type Check struct {
	OK bool

	// answer holds the needs, and for a no also the wait.
	answer decision.Decision
}

// Wait returns the decision to wait until the check says yes.
func (c Check) Wait() decision.Decision { return c.answer }

// Before returns a decision that was made in the light of the check, and so has its needs too.
func (c Check) Before(d decision.Decision) decision.Decision { return c.answer.AsPass().And(d) }

func yes() Check { return Check{OK: true} }

func no(wait decision.Decision) Check { return Check{answer: wait} }

func notYet(reason plan.Reason, target plan.Ref, message string) Check {
	return no(decision.Pending(plan.Wait{Reason: reason, Target: target, Message: message}))
}

// and returns the first no of two checks, and what it rests on.
func (c Check) and(next Check) Check {
	if !c.OK {
		return c
	}
	return next.given(c.answer)
}

// given adds needs to a check.
func (c Check) given(needs decision.Decision) Check {
	c.answer = needs.And(c.answer)
	return c
}
