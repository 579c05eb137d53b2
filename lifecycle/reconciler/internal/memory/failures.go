package memory

import (
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/ballast-k8s/ballast/plan"
)

// Failure is a request that has failed at every try for some time.
type Failure struct {
	Since time.Time
	// Answer is the first that had the present status code. One that changed at each try, as by naming a port,
	// would cause a write of the status each time, and that another try.
	Answer string
	code   int32
}

// Failures are the requests that failed in the last reconcile, by their targets. The zero value has none.
type Failures struct {
	generation int64
	byTarget   map[plan.Ref]Failure
}

// Next returns the failures after a reconcile in which these requests have failed. Those of an earlier
// generation of the owner are forgotten.
func (f Failures) Next(generation int64, errs map[plan.Ref]error, now time.Time) Failures {
	if len(errs) == 0 {
		return Failures{}
	}
	next := Failures{generation: generation, byTarget: map[plan.Ref]Failure{}}
	for target, err := range errs {
		failure := Failure{Since: now.UTC().Truncate(time.Second), Answer: err.Error()}
		if status, ok := errors.AsType[*apierrors.StatusError](err); ok {
			failure.code = status.Status().Code
		}
		if last, found := f.byTarget[target]; found && f.generation == generation {
			failure.Since = last.Since
			if last.code == failure.code {
				failure.Answer = last.Answer
			}
		}
		next.byTarget[target] = failure
	}
	return next
}

// Of returns the failure of the request for a target.
func (f Failures) Of(target plan.Ref) Failure { return f.byTarget[target] }
