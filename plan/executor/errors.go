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

// IsStale reports whether every failure in err only means that the plan was made from a stale
// observation. That is the case for a conflict, a failed precondition, a Create of an object that
// already exists, and an Update or Patch of one that does not. Such failures are routine when
// reading from a cache: plan again, and do not report them.
//
// It looks inside wrapped and joined errors. It returns false for nil.
func IsStale(err error) bool { return stale("", err) }

// stale implements IsStale. verb is that of the failed action, or empty if it is not known yet.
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
			// NotFound from a Create means that the namespace is missing, which planning again will not
			// fix.
			return verb == plan.Update || verb == plan.Patch
		}
		return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || verb == plan.Patch && replaced(e.Status())
	default:
		return stale(verb, errors.Unwrap(err))
	}
}

// replaced reports whether a patch failed because the object was replaced by another of the same
// name. The server treats a different UID in a patch as an attempt to change an immutable field,
// not as a failed precondition.
func replaced(s metav1.Status) bool {
	return s.Reason == metav1.StatusReasonInvalid && s.Details != nil &&
		slices.ContainsFunc(s.Details.Causes, func(c metav1.StatusCause) bool { return c.Field == "metadata.uid" })
}
