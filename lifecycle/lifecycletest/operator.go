package lifecycletest

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/ballast-k8s/ballast/internal/sim/apiserver"
	"github.com/ballast-k8s/ballast/topology"
)

// Operator is a program that an Env can start, kill and start again.
type Operator struct {
	_ [0]func()

	// For is an object of the kind to reconcile. A reconcile is triggered by each change to such an
	// object, to one that it controls, to one that names it in [topology.ClusterLabel], and to the
	// node of such a pod.
	For client.Object
	// New builds the reconciler. It is called at every start, so no state survives a restart.
	New func(Process) (reconcile.Reconciler, error)
	// Watch, if set, returns the further reconciles that a change to an object should cause. It
	// must not modify the object.
	Watch func(client.Object) []reconcile.Request
	// Forbidden holds an object of each kind that the operator has no permission to access.
	Forbidden []client.Object

	// Spec tells the invariants what an owner asks for: its termination policy, whether it is
	// stopped, and its components' names, replicas and volumes. Without it, they cannot know
	// that a deletion or a disruption was unwanted.
	Spec func(owner client.Object) (topology.Spec, error)
	// Conditions tells [Explore] whether an owner is Ready, Stopped or Blocked. Without it, Explore
	// only checks that the Env settles.
	Conditions func(owner client.Object) []metav1.Condition

	// reconcilesWithBallast is set by [For]. It limits the cache to the objects that the reconciler's own watches
	// would see, and holds the operator to what Ballast promises of its status.
	reconcilesWithBallast bool
	// domain is the planner's, under [For].
	domain topology.Domain
}

// Process holds the clients and the clock for one run of an operator.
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
	reconciler   reconcile.Reconciler
	owner        *apiserver.Kind
	watch        func(client.Object) []reconcile.Request
	cache        *apiserver.Cache
	forbidden    []*apiserver.Kind
	labelledOnly bool
	// label is the cluster label's key.
	label    string
	watchers map[watchedObject][]reconcile.Request

	current reconciliation
	// holds counts the faults that make its cache lag.
	holds int

	queue []reconcile.Request
	// later holds at most one requeue for each object, its earliest, as a work queue does.
	later    []requeue
	failures map[reconcile.Request]int
	lastErr  error
}

// reconciliation is a process's latest reconcile.
type reconciliation struct {
	reconcile.Request
	// began is the length of the server's log at its start.
	began int
	// observed is its start, or that of an earlier probe whose report it has used.
	observed time.Time
	// probed says that it has asked for a member's report, and putOff that one was not there in time.
	probed, putOff bool
	// lostPods counts the ready pods that someone has deleted since, too late for it to see.
	lostPods int
}

type requeue struct {
	reconcile.Request
	at time.Time
	// probed and putOff are those of the reconcile that asked for it.
	probed, putOff bool
}

// Start starts an operator, after killing the one that is running. The operator begins by
// reconciling each object of its kind.
func (e *Env) Start(o Operator) {
	e.t.Helper()
	e.start(o, 0, nil)
}

// start starts an operator whose cache has seen only the first n changes for the stale kinds.
func (e *Env) start(o Operator, n int, stale []*apiserver.Kind) {
	e.t.Helper()
	if o.For == nil || o.New == nil {
		e.t.Fatalf("an Operator needs For and New")
	}
	p := &process{
		owner: e.kindsOf(o.For)[0], forbidden: e.kindsOf(o.Forbidden...), watch: o.Watch, labelledOnly: o.reconcilesWithBallast,
		label: o.domain.Key(topology.ClusterLabel),
		cache: apiserver.NewCache(e.api), watchers: map[watchedObject][]reconcile.Request{}, failures: map[reconcile.Request]int{},
	}
	p.cache.Filter = p.sees
	e.locked(func() {
		p.cache.Rewind(n, stale...)
		p.cache.Sync(func(apiserver.Event) {})
	})
	for _, owner := range p.cache.List(p.owner) {
		p.enqueue(owner.GetNamespace(), owner.GetName())
	}
	e.distract()
	e.process, e.operator, e.ownerKind = p, o, p.owner
	gate := func(r apiserver.Request, send func() error) error { return e.request(p, r, send) }
	var err error
	p.reconciler, err = o.New(Process{
		Client:     cachedClient{&apiserver.Client{Server: e.api, Gate: gate, Cache: p.cache, Shuffle: e.random}, e, p},
		LiveReader: &apiserver.Client{Server: e.api, Gate: gate},
		Now:        e.Now,
	})
	if err != nil {
		e.t.Fatalf("starting the operator: %v", err)
	}
}

// Kill ends the operator at once. If it is in the middle of a reconcile, none of its further
// requests arrives.
func (e *Env) Kill() {
	e.distract()
	e.process = nil
}

// Lag freezes the operator's cache for the kinds of these objects, until the returned function is
// called or the operator is started again.
func (e *Env) Lag(kinds ...client.Object) (resume func()) {
	e.t.Helper()
	p := e.process
	if p == nil {
		e.t.Fatalf("no operator runs, so no cache can lag")
	}
	return e.hold(p, e.kindsOf(kinds...))
}

func (e *Env) hold(p *process, kinds []*apiserver.Kind) (resume func()) {
	return e.toggle(func(held bool) {
		e.distract()
		if held {
			p.holds++
		} else {
			p.holds--
		}
		for _, k := range kinds {
			p.cache.Hold(k, held)
		}
	})
}

// sees reports whether any of the process's watches shows the object.
func (p *process) sees(k *apiserver.Kind, obj client.Object) bool {
	_, labelled := obj.GetLabels()[p.label]
	return !slices.Contains(p.forbidden, k) && (!p.labelledOnly || labelled || k == p.owner || k == apiserver.Nodes ||
		p.watchers[watchedObject{k, client.ObjectKeyFromObject(obj)}] != nil)
}
