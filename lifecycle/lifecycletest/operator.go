package lifecycletest

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/ballast-k8s/ballast/internal/sim/apiserver"
	"github.com/ballast-k8s/ballast/topology"
)

// Operator is a program that an Env can start, kill and start again.
type Operator struct {
	_ [0]func()

	// For is an object of the kind to reconcile. A reconcile follows each change to such an
	// object, to one that it controls, to one that names it in [topology.ClusterLabel], and to the
	// node of such a pod.
	For client.Object
	// New builds the reconciler. It is called at every start, so that nothing is remembered.
	New func(Process) (reconcile.Reconciler, error)
	// Watch, if set, returns the further reconciles that a change to an object should cause. It
	// must not modify the object.
	Watch func(client.Object) []reconcile.Request

	// labelledOnly leaves out of the cache what the reconciler's own watches never see.
	labelledOnly bool
}

// Process is what one run of an operator has of the world.
type Process struct {
	_ [0]func()

	// Client is like a manager's: it reads typed objects from a cache, which catches up only
	// between reconciles and lists in no fixed order.
	Client client.Client
	// LiveReader reads from the API server.
	LiveReader client.Reader
	// Now is the simulated clock.
	Now func() time.Time
}

// process is a running operator: a cache and a work queue around its reconciler.
type process struct {
	reconciler reconcile.Reconciler
	owner      *apiserver.Kind
	watch      func(client.Object) []reconcile.Request
	cache      *apiserver.Cache

	queue []reconcile.Request
	// later holds at most one requeue for each object, its earliest, as a work queue does.
	later    []requeue
	failures map[reconcile.Request]int
	lastErr  error
}

type requeue struct {
	reconcile.Request
	at time.Time
}

// Start starts an operator, after killing the one that runs. Its first reconciles are one for each
// object of its kind.
func (e *Env) Start(o Operator) {
	e.t.Helper()
	if o.For == nil || o.New == nil {
		e.t.Fatalf("an Operator needs For and New")
	}
	p := &process{watch: o.Watch, cache: apiserver.NewCache(e.api), failures: map[reconcile.Request]int{}}
	var err error
	e.locked(func() {
		p.owner, err = e.api.KindOf(o.For)
		if o.labelledOnly {
			p.cache.Filter = func(k *apiserver.Kind, obj client.Object) bool {
				_, labelled := obj.GetLabels()[topology.ClusterLabel]
				return labelled || k == p.owner || k == apiserver.Nodes
			}
		}
		p.cache.Sync(func(apiserver.Event) {})
	})
	if err != nil {
		e.t.Fatalf("is %T in Options.Scheme? %v", o.For, err)
	}
	for _, owner := range p.cache.List(p.owner) {
		p.enqueue(owner.GetNamespace(), owner.GetName())
	}
	e.process = p
	gate := func(r apiserver.Request, send func() error) error { return e.request(p, r, send) }
	p.reconciler, err = o.New(Process{
		Client:     &apiserver.Client{Server: e.api, Gate: gate, Cache: p.cache, Shuffle: e.random},
		LiveReader: &apiserver.Client{Server: e.api, Gate: gate},
		Now:        e.Now,
	})
	if err != nil {
		e.t.Fatalf("starting the operator: %v", err)
	}
}

// Kill ends the operator at once. If it is in the middle of a reconcile, none of its further
// requests arrives.
func (e *Env) Kill() { e.process = nil }

// Lag freezes the operator's cache for the kinds of these objects, until the returned function is
// called or the operator is started again.
func (e *Env) Lag(kinds ...client.Object) (resume func()) {
	e.t.Helper()
	p := e.process
	if p == nil {
		e.t.Fatalf("no operator runs, so no cache can lag")
	}
	hold := func(held bool) {
		var errs []error
		e.locked(func() {
			for _, obj := range kinds {
				k, err := e.api.KindOf(obj)
				p.cache.Hold(k, held)
				errs = append(errs, err)
			}
		})
		if err := errors.Join(errs...); err != nil {
			e.t.Fatalf("making the cache lag: %v", err)
		}
	}
	hold(true)
	return func() { hold(false) }
}

// notify turns one watch event into reconciles. Both sides of an update count, as they do for
// controller-runtime's handlers.
func (p *process) notify(event apiserver.Event) {
	if event.Kind == apiserver.Nodes {
		for _, obj := range p.cache.List(apiserver.Pods) {
			if name := obj.GetLabels()[topology.ClusterLabel]; name != "" && obj.(*corev1.Pod).Spec.NodeName == event.Object().GetName() {
				p.enqueue(obj.GetNamespace(), name)
			}
		}
	}
	for _, obj := range []client.Object{event.Old, event.New} {
		if obj == nil {
			continue
		}
		if event.Kind == p.owner {
			p.enqueue(obj.GetNamespace(), obj.GetName())
		} else if name := obj.GetLabels()[topology.ClusterLabel]; name != "" {
			p.enqueue(obj.GetNamespace(), name)
		}
		if ref := metav1.GetControllerOfNoCopy(obj); ref != nil && ref.Kind == p.owner.GVK.Kind {
			p.enqueue(obj.GetNamespace(), ref.Name)
		}
		if p.watch != nil {
			for _, r := range p.watch(obj) {
				p.enqueue(r.Namespace, r.Name)
			}
		}
	}
}

func (p *process) enqueue(namespace, name string) {
	if r := (reconcile.Request{NamespacedName: client.ObjectKey{Namespace: namespace, Name: name}}); !slices.Contains(p.queue, r) {
		p.queue = append(p.queue, r)
	}
}

// wake queues the requeues that are due.
func (p *process) wake(now time.Time) {
	p.later = slices.DeleteFunc(p.later, func(r requeue) bool {
		if r.at.After(now) {
			return false
		}
		p.enqueue(r.Namespace, r.Name)
		return true
	})
}

// reconcileNext runs the oldest queued reconcile, and schedules the next as a controller does.
func (p *process) reconcileNext(now func() time.Time) {
	r := p.queue[0]
	p.queue = p.queue[1:]
	// Like controller-runtime's priority queue, this forgets a requeue that an event has overtaken.
	p.later = slices.DeleteFunc(p.later, func(l requeue) bool { return l.Request == r })

	result, err := p.reconciler.Reconcile(logr.NewContext(context.Background(), logr.Discard()), r)
	switch {
	case errors.Is(err, reconcile.TerminalError(nil)):
		delete(p.failures, r)
	case err != nil, result.RequeueAfter <= 0 && result.Requeue: //nolint:staticcheck // reconcilers still set it
		// The default back-off. Its first steps are less than the clock can show.
		backoff := min(5*time.Millisecond<<min(p.failures[r], 20), 1000*time.Second)
		p.failures[r]++
		p.later, p.lastErr = append(p.later, requeue{r, now().Add(backoff.Truncate(time.Second))}), err
	default:
		delete(p.failures, r)
		if result.RequeueAfter > 0 {
			p.later = append(p.later, requeue{r, now().Add(wholeSeconds(result.RequeueAfter))})
		}
	}
}

// wholeSeconds rounds up.
func wholeSeconds(d time.Duration) time.Duration { return (d + time.Second - 1).Truncate(time.Second) }
