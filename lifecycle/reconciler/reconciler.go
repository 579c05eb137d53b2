// Package reconciler runs a [lifecycle.Planner] inside a controller-runtime operator: it observes,
// has the planner decide, and executes.
//
// [For] is a whole controller. To keep a Reconcile of your own, make a [Reconciler] with [New],
// set up its watches with [Reconciler.Watch], and call [Reconciler.Reconcile] from yours.
package reconciler

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"
	_ "time/tzdata" // maintenance windows name time zones, and an operator's image may have none

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/plan/executor"
)

// Options configure a [Reconciler].
type Options struct {
	_ [0]func()

	Planner lifecycle.Planner
	// LiveReader must read from the API server, never from a cache. [For] fills it in.
	LiveReader client.Reader
	// Recorder takes events. [For] fills it in; without one, there are none.
	Recorder events.EventRecorder
	// Namespaces confines the watches. Give the same as to the manager's cache; none means all.
	Namespaces []string
	// Gate limits rollouts across clusters; see [AtMost]. The default is no limit.
	Gate Gate
	// Dial reaches pods, for the engines. The default dials their addresses directly.
	Dial ha.DialFunc

	// Name is the controller's, in logs and metrics, under [For]. The default is the owner's kind.
	Name string
	// Workers is how many clusters [For] reconciles at once. The default is 8.
	Workers int
	// Parallelism is how many requests one cluster may have under way. The default is 8.
	Parallelism int

	// Now tells the time. The default is [time.Now].
	Now func() time.Time
	// OnPlan is shown each plan before it is applied. It must not modify it.
	OnPlan func(owner client.Object, p plan.Plan)
}

// Reconciler applies plans to clusters of one kind of owner. What it holds in memory only saves
// work and dates waits: a fresh one acts alike.
type Reconciler struct {
	client   client.Client
	cache    cachedReader
	options  Options
	turns    turns
	probes   probes
	metrics  *metrics
	memories memories
}

// New returns a Reconciler that writes through c. It also reads through c, until [Reconciler.Watch]
// gives it a cache of its own.
func New(c client.Client, o Options) (*Reconciler, error) {
	switch {
	case c == nil:
		return nil, errors.New("reconciler: the client is nil")
	case o.LiveReader == nil:
		return nil, errors.New("reconciler: Options.LiveReader is nil; give it the manager's GetAPIReader()")
	}
	named := map[string]bool{}
	for i, e := range o.Planner.Engines {
		if named[e.Name] {
			return nil, fmt.Errorf("reconciler: Options.Planner.Engines[%d] is a second engine named %q", i, e.Name)
		}
		named[e.Name] = true
	}
	if o.Now == nil {
		o.Now = time.Now
	}
	if o.Dial == nil {
		o.Dial = (&net.Dialer{}).DialContext
	}
	return &Reconciler{client: c, cache: byLabel{c, c.Scheme()}, options: o, metrics: newMetrics(o.Now)}, nil
}

// Result is what one reconcile did.
type Result struct {
	_ [0]func()

	// Plan is the last one that was made; do not modify it. It is zero if the owner or the cache
	// proved to be out of date, or a probe is still under way.
	Plan    plan.Plan
	Applied []plan.Action
	// RequeueAfter is for your reconcile.Result.
	RequeueAfter time.Duration
}

const (
	// maxAttempts bounds how often one reconcile plans again after a name proved to be in use.
	maxAttempts = 3
	// retryAfter backs up the watch event that follows a conflict or an opening budget.
	retryAfter = 2 * time.Second
)

// Reconcile takes the next step for one cluster. Call it also while the owner is being deleted.
//
// It writes no status: hand the result to [Reconciler.Report], even when there is an error. When
// it patches the owner's finalizers, it brings owner's metadata up to date.
func (r *Reconciler) Reconcile(ctx context.Context, owner client.Object, d lifecycle.Desired) (Result, error) {
	var result Result
	r.turns.begin(r.options.Now())
	remembered := r.memories.of(owner)
	if result.RequeueAfter = remembered.awaitsEcho(owner, r.cache, r.options.Now()); result.RequeueAfter > 0 {
		return result, nil
	}
	if remembered.settled != nil {
		o, err := r.newObserver(owner, d)
		if err != nil {
			return result, err
		}
		basis := o.recheck(ctx, remembered.settled)
		r.memories.change(owner, func(m *memory) { m.settled = basis })
		if basis != nil {
			r.show(owner, basis.Plan())
			return Result{Plan: basis.Plan()}, nil
		}
	}
	o, err := r.newObserver(owner, d)
	for attempt := 1; err == nil; attempt++ {
		var p plan.Plan
		if p, err = o.plan(ctx); err != nil {
			break
		}
		o.releaseUnneeded()
		r.show(owner, p)
		var outcomes []executor.Outcome
		outcomes, err = executor.Executor{Client: r.client, Call: o.call, Parallelism: r.options.Parallelism}.Apply(ctx, p)
		result.Plan, result.RequeueAfter = p, p.RequeueAfter
		result.Applied = append(result.Applied, r.account(ctx, owner, outcomes)...)

		if err == nil || attempt == maxAttempts || !surprising(outcomes) {
			now := r.options.Now()
			result, err = result.conclude(outcomes, err, now)
			r.memories.change(owner, func(m *memory) {
				m.last = &plan.Plan{Waits: p.Waits}
				m.noteWrites(outcomes, now)
				m.settled = o.basis
			})
			r.metrics.observe(client.ObjectKeyFromObject(owner), result.Plan)
			return result, err
		}
		err = o.learn(ctx, outcomes)
	}
	switch result.Plan = (plan.Plan{}); {
	case errors.Is(err, errOwnerChanged):
		result.RequeueAfter, err = retryAfter, nil
	case errors.Is(err, errProbing):
		result.RequeueAfter, err = patience, nil
	}
	return result, err
}

func (r *Reconciler) show(owner client.Object, p plan.Plan) {
	if r.options.OnPlan != nil {
		r.options.OnPlan(owner, p)
	}
}

// Forget drops what is held in memory for a cluster, such as its turn at the gate. Call it when
// the owner is not found, as it is after someone has removed the finalizer by hand.
func (r *Reconciler) Forget(cluster types.NamespacedName) {
	r.leave(cluster)
	r.metrics.forget(cluster)
	r.memories.forget(cluster)
	r.cache.keepOnly(cluster, nil)
}

// Observe reads all that the planner needs for a cluster, and writes nothing. Planning from it
// previews the next step.
func (r *Reconciler) Observe(ctx context.Context, owner client.Object, d lifecycle.Desired) (lifecycle.Observed, error) {
	o, err := r.newObserver(owner, d)
	if err == nil {
		o.seen.Gate = ha.Yes                                                        // a preview takes no turn
		for _, err = o.plan(ctx); errors.Is(err, errProbing) && ctx.Err() == nil; { // each round waits for the probes
			_, err = o.plan(ctx)
		}
	}
	if err != nil {
		return lifecycle.Observed{}, err
	}
	return o.observed(), nil
}

// surprising reports a refusal that tells of something no watch will ever show.
func surprising(outcomes []executor.Outcome) bool {
	for _, o := range outcomes {
		if apierrors.IsAlreadyExists(o.Err) || apierrors.HasStatusCause(o.Err, corev1.NamespaceTerminatingCause) {
			return true
		}
	}
	return false
}

// conclude sorts the failures into those that only call for another look, and real ones.
func (r Result) conclude(outcomes []executor.Outcome, err error, now time.Time) (Result, error) {
	var failures []error
	tried := false
	for _, o := range outcomes {
		tried = tried || o.Err != nil
		switch {
		case o.Err == nil:
		case executor.IsStale(o.Err):
			r.Plan.Status.Conditions, r.RequeueAfter = nil, retryAfter // the status rests on the same old news
		case o.Action.Verb == plan.Evict && apierrors.IsTooManyRequests(o.Err), o.Action.Call != nil:
			r.RequeueAfter = retryAfter
		case apierrors.HasStatusCause(o.Err, corev1.NamespaceTerminatingCause):
			r.RequeueAfter = retryAfter // the owner's deletion is on its way
		default:
			failures = append(failures, o.Err)
			r.Plan = withRefusal(r.Plan, o, now)
		}
	}
	if !tried {
		return r, err
	}
	return r, errors.Join(failures...)
}
