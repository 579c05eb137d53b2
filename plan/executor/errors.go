package executor

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/plan"
)

// actionError is the failure of one action.
type actionError struct {
	verb   plan.Verb
	target plan.Ref
	cause  error
}

func (e *actionError) Error() string {
	return fmt.Sprintf("%s %s: %v", strings.ToLower(string(e.verb)), e.target, e.cause)
}

func (e *actionError) Unwrap() error { return e.cause }

// IsStale reports whether every failure in err means only that the plan was made from an outdated
// observation: a conflict, a failed precondition, an object to create that exists, or one to update
// or patch that does not. That is routine behind a cache: plan again, and report nothing.
//
// It sees through wrapped and joined errors. It is false for nil.
func IsStale(err error) bool { return stale("", err) }

// stale judges err as the failure of an action with the given verb, if it is known.
func stale(verb plan.Verb, err error) bool {
	switch e := err.(type) { //nolint:errorlint // errors.As would stop at the first of several failures
	case nil:
		return false
	case *actionError:
		return stale(e.verb, e.cause)
	case interface{ Unwrap() []error }:
		return !slices.ContainsFunc(e.Unwrap(), func(err error) bool { return !stale(verb, err) })
	case apierrors.APIStatus:
		if apierrors.IsNotFound(err) {
			// What a Create does not find is its namespace, and planning again will not bring that.
			return verb == plan.Update || verb == plan.Patch
		}
		return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || verb == plan.Patch && replaced(e.Status())
	default:
		return stale(verb, errors.Unwrap(err))
	}
}

// replaced reports whether a patch met another object of the same name. The server takes the UID
// in a patch not as a precondition, but as an attempt to change an immutable field.
func replaced(s metav1.Status) bool {
	return s.Reason == metav1.StatusReasonInvalid && s.Details != nil &&
		slices.ContainsFunc(s.Details.Causes, func(c metav1.StatusCause) bool { return c.Field == "metadata.uid" })
}
