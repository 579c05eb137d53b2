package reconciler

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/status"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler/internal/memory"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler/internal/observe"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler/internal/probe"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/plan/executor"
	"github.com/ballast-k8s/ballast/topology"
)

// A request that keeps failing becomes a wait in the status, whatever its code, and is blocked at the progress
// deadline. From then on it is no error of the reconcile. After an error, a controller ignores the delay that the
// plan asks for, and the steps that do not need the request would slow down with it.

const (
	// errorGrace is how long a failure stays out of the status, and is retried at the controller's own pace.
	errorGrace = 5 * time.Second
	// routineGrace is the same for a conflict or a postponed eviction, which happen all the time.
	routineGrace  = time.Minute
	maxRetryDelay = 30 * time.Second
)

// attempt is one reconcile's result, as its failures are added.
type attempt struct {
	Result
	errs     []error
	failures memory.Failures
	deadline time.Duration
	now      time.Time
}

func (r *Reconciler) newAttempt(owner client.Object, d lifecycle.Desired, result Result, failed map[plan.Ref]error) *attempt {
	m, now := r.memory.Get(owner), r.options.Now()
	m.Failures = m.Failures.Next(owner.GetGeneration(), failed, now)
	r.memory.Set(owner, m)
	return &attempt{Result: result, failures: m.Failures, deadline: d.Spec.Deadline(), now: now}
}

// afterWrites sorts the failed actions into those that only call for another reconcile, errors, and waits. If no
// action failed, it passes on the executor's own error.
func (r *Reconciler) afterWrites(ctx context.Context, owner client.Object, d lifecycle.Desired, result Result, outcomes []executor.Outcome, applyErr error) (Result, error) {
	failed := lo.Filter(outcomes, func(o executor.Outcome, _ int) bool { return o.Err != nil })
	a := r.newAttempt(owner, d, result, lo.SliceToMap(failed, func(o executor.Outcome) (plan.Ref, error) { return o.Action.Target, o.Err }))
	if len(failed) == 0 {
		return result, applyErr
	}
	a.unrecorded = slices.ContainsFunc(failed, func(o executor.Outcome) bool { return o.Action.Reason == plan.Remember })
	stale := false
	for _, o := range failed {
		target := o.Action.Target
		routine := executor.IsStale(o.Err) || o.Action.Verb == plan.Evict && apierrors.IsTooManyRequests(o.Err)
		switch {
		// The planner has a wait for each call, and an owner whose namespace is terminating is about to be deleted.
		case o.Action.Call != nil, apierrors.HasStatusCause(o.Err, corev1.NamespaceTerminatingCause):
			a.retryIn(retryAfter)
		case routine && a.age(target) < routineGrace:
			stale = stale || executor.IsStale(o.Err)
			a.retryIn(retryAfter)
		case !routine && isRefusal(o.Err):
			a.report(target, plan.WriteRefused, "Change the spec, or the quota, policy or RBAC that refuses it. It is tried again.")
			a.fail(ctx, target, o.Err)
		default:
			if a.age(target) >= errorGrace {
				a.report(target, plan.WriteFailed, "Check the API server and its admission webhooks. It is tried again.")
			}
			a.fail(ctx, target, o.Err)
		}
	}
	if stale && len(a.Plan.Waits) == len(result.Plan.Waits) {
		a.Plan.Status.Conditions = nil // the status was made from the same stale reads
	}
	return a.Result, errors.Join(a.errs...)
}

// isRefusal reports whether the API server will give the same answer until a person acts.
func isRefusal(err error) bool {
	return apierrors.IsInvalid(err) || apierrors.IsForbidden(err) || apierrors.IsBadRequest(err) || apierrors.IsRequestEntityTooLargeError(err)
}

// withoutPlan is the result of a reconcile that could not observe all that the planner needs.
func (r *Reconciler) withoutPlan(ctx context.Context, owner client.Object, d lifecycle.Desired, applied []plan.Action, err error) (Result, error) {
	switch {
	case errors.Is(err, observe.ErrOwnerChanged):
		return Result{Applied: applied, RequeueAfter: retryAfter}, nil
	case errors.Is(err, probe.ErrPending):
		return Result{Applied: applied, RequeueAfter: probe.MaxWait}, nil
	}
	var reads plan.Ref
	a := r.newAttempt(owner, d, Result{Applied: applied}, map[plan.Ref]error{reads: err})
	if a.age(reads) < errorGrace {
		return a.Result, err
	}
	a.Plan = plan.Plan{Subject: client.ObjectKeyFromObject(owner).String(), Status: topology.Status{ObservedGeneration: owner.GetGeneration()}}
	a.report(reads, plan.ReadFailed, "Nothing is known of the cluster, or done about it, until the operator can read that. Check its RBAC, and the API server.")
	a.fail(ctx, reads, err)
	r.metrics.SetPlan(client.ObjectKeyFromObject(owner), a.Plan)
	return a.Result, nil
}

func (a *attempt) age(target plan.Ref) time.Duration { return a.now.Sub(a.failures.Of(target).Since) }

func (a *attempt) retryIn(delay time.Duration) {
	a.RequeueAfter = decision.Sooner(a.RequeueAfter, delay)
}

func (a *attempt) report(target plan.Ref, reason plan.Reason, remedy string) {
	failure := a.failures.Of(target)
	a.Plan = status.WithFailure(a.Plan, plan.Wait{
		Reason: reason, Target: target, Message: failure.Answer, Remedy: remedy, Since: failure.Since,
		Blocked: reason == plan.WriteRefused || a.age(target) >= a.deadline,
	}, a.now)
}

// fail returns a young failure as an error, and retries an older one at ever longer intervals.
func (a *attempt) fail(ctx context.Context, target plan.Ref, err error) {
	age := a.age(target)
	if age < errorGrace {
		a.errs = append(a.errs, err)
		return
	}
	log.FromContext(ctx).Error(err, "A request keeps failing", "since", a.failures.Of(target).Since)
	a.retryIn(min(age/2, maxRetryDelay))
}
