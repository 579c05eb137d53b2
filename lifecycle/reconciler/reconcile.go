package reconciler

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/lifecycle/internal/diagnosis"
	"github.com/ballast-k8s/ballast/lifecycle/internal/settled"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler/internal/observe"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/plan/executor"
)

// Result is what one reconcile did.
type Result struct {
	_ [0]func()

	// Plan is the last one that was made; do not modify it. It is zero if the owner or the cache
	// proved to be out of date, or a probe or a call to an engine is still running.
	Plan plan.Plan
	// Applied lists the actions that succeeded. Under [Reconciler.Watch], a call to an engine goes on
	// after the reconcile that began it, and is listed by the one that its end causes.
	Applied []plan.Action
	// RequeueAfter is for your reconcile.Result.
	RequeueAfter time.Duration

	// unrecorded says that the plan's write of the record failed, so its decisions have not been made.
	unrecorded bool
}

const (
	// maxAttempts bounds how many plans one reconcile applies when names prove to be in use.
	maxAttempts = 3
	// retryAfter is a fallback for the watch event that follows a conflict, or a
	// PodDisruptionBudget that allows an eviction again.
	retryAfter = 2 * time.Second
)

// Reconcile takes the next step for one cluster. Call it also while the owner is being deleted.
//
// It writes no status: hand the result to [Reconciler.Report], even when there is an error. When
// it patches the owner's finalizers, it brings owner's metadata up to date.
//
// A request that fails is an error at first. If it keeps failing, it becomes a wait in the result's plan instead.
func (r *Reconciler) Reconcile(ctx context.Context, owner client.Object, d lifecycle.Desired) (Result, error) {
	r.sources.Slots.Start()
	ended, calling := r.background.Load().Collect(client.ObjectKeyFromObject(owner))
	if calling {
		return Result{}, nil
	}
	called := r.announce(ctx, owner, ended)
	result, err := r.reconcile(ctx, owner, d)
	result.Applied = append(called, result.Applied...)
	return result, err
}

func (r *Reconciler) reconcile(ctx context.Context, owner client.Object, d lifecycle.Desired) (Result, error) {
	remembered := r.memory.Get(owner)
	if wait := remembered.Expectations.Wait(owner.GetResourceVersion(), r.sources.Cache, r.options.Now()); wait > 0 {
		return Result{RequeueAfter: wait}, nil
	}

	var rechecker *observe.Observer
	if remembered.Settled != nil {
		var err error
		if rechecker, err = observe.New(&r.sources, owner, d, remembered.Last); err != nil {
			return Result{}, err
		}
		remembered.Settled, err = rechecker.Recheck(ctx, remembered.Settled)
		if r.memory.Set(owner, remembered); err != nil {
			return r.withoutPlan(ctx, owner, d, nil, err)
		}
	}
	if remembered.Settled != nil {
		p := remembered.Settled.Plan()
		r.onPlan(owner, p)
		return Result{Plan: p, RequeueAfter: p.RequeueAfter}, nil
	}

	observer, err := observe.New(&r.sources, owner, d, remembered.Last)
	if err != nil {
		return Result{}, err
	}
	if rechecker != nil {
		observer.TakeReports(rechecker)
	}
	observer.NoOlderThan(remembered.Newer)
	observer.ReadAhead(ctx, remembered.Listed)
	return r.planAndApply(ctx, owner, d, observer)
}

// planAndApply usually applies one plan. It makes another if a write reveals what no watch will show.
func (r *Reconciler) planAndApply(ctx context.Context, owner client.Object, d lifecycle.Desired, observer *observe.Observer) (Result, error) {
	exec := executor.Executor{Client: r.client, Secrets: r.sources.Live, Call: r.caller(owner, observer), Parallelism: r.options.Parallelism}
	var applied []plan.Action
	for attempt := 1; ; attempt++ {
		p, basis, err := observer.Plan(ctx)
		if err != nil {
			return r.withoutPlan(ctx, owner, d, applied, err)
		}
		observer.ReleaseUnused()
		r.onPlan(owner, p)

		outcomes, calling, err := apply(ctx, exec, p)
		applied = append(applied, r.announce(ctx, owner, outcomes)...)

		again := !calling && attempt < maxAttempts && observe.RevealsUnwatched(outcomes)
		if again {
			if err := observer.Learn(ctx, outcomes); err != nil {
				return r.withoutPlan(ctx, owner, d, applied, err)
			}
		}
		if !again || observer.CacheIsBehind(outcomes) {
			r.remember(owner, p, basis, observer, outcomes)
			result, err := r.afterWrites(ctx, owner, d, Result{Plan: p, Applied: applied, RequeueAfter: p.RequeueAfter}, outcomes, err)
			r.metrics.SetPlan(client.ObjectKeyFromObject(owner), result.Plan)
			return result, err
		}
	}
}

// announce counts outcomes and records their events. It returns the actions that succeeded.
func (r *Reconciler) announce(ctx context.Context, owner client.Object, outcomes []executor.Outcome) (applied []plan.Action) {
	for _, o := range outcomes {
		r.metrics.Count(o)
		r.events.Outcome(ctx, owner, o)
		if o.Applied {
			applied = append(applied, o.Action)
			refreshOwner(owner, o)
		}
	}
	return applied
}

func (r *Reconciler) onPlan(owner client.Object, p plan.Plan) {
	if r.options.OnPlan != nil {
		r.options.OnPlan(owner, p)
	}
}

func (r *Reconciler) remember(owner client.Object, p plan.Plan, basis *settled.Basis, observer *observe.Observer, outcomes []executor.Outcome) {
	m := r.memory.Get(owner)
	m.Last = &plan.Plan{Waits: diagnosis.ToRemember(p.Waits, m.Last)}
	m.Settled, m.Listed, m.Newer = basis, observer.Listed(), observer.Newer()
	m.Expectations = m.Expectations.AfterPlan(owner.GetUID(), outcomes, r.options.Now())
	r.memory.Set(owner, m)
}

// refreshOwner copies a patch of the owner into the caller's object, so that the caller can go on to
// write the status without a conflict.
func refreshOwner(owner client.Object, o executor.Outcome) {
	guard := o.Action.Preconditions
	if o.Object == nil || guard.UID != owner.GetUID() || guard.ResourceVersion != owner.GetResourceVersion() {
		return
	}
	owner.SetResourceVersion(o.Object.GetResourceVersion())
	owner.SetFinalizers(o.Object.GetFinalizers())
	owner.SetAnnotations(o.Object.GetAnnotations())
}
