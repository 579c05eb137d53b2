// Package lifecycletest runs a reconciler against a simulated Kubernetes cluster, inside go test.
//
// An [Env] has an API server with UIDs, generations, defaults, preconditions and cascading
// deletion; a StatefulSet controller, a scheduler and kubelets; and a clock. The pods run a model
// of a replicated system (see [Env.Simulate]) that knows which writes it has acknowledged, so a
// wrong start order loses data here too.
//
// Nothing runs in the background. [Env.Settle] and similar methods do all the work, in the calling
// goroutine and always in the same order. The reconciler reads from a cache, and is called only
// for watch events and for the requeues that it asks for, so a missing watch fails the test.
//
// After each of the reconciler's writes, the Env checks that it has lost no acknowledged write,
// given up no last good copy, deleted nothing that it should have kept, and broken no quorum.
// [Explore] runs a scenario many
// times, with a fault at each request in turn. docs/testing.md is the guide.
package lifecycletest

import (
	"cmp"
	"math/rand/v2"
	"strconv"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/internal/sim/apiserver"
	"github.com/ballast-k8s/ballast/internal/sim/kube"
	"github.com/ballast-k8s/ballast/internal/sim/model"
)

// TB is the part of [testing.TB] that an Env uses. Fatalf must not return.
type TB interface {
	Helper()
	Fatalf(format string, args ...any)
}

// Options configure an Env. The zero value is ready to use.
type Options struct {
	_ [0]func()

	// Scheme must include your own kinds. The default has only the built-in Kubernetes kinds.
	Scheme *runtime.Scheme
	// ClusterScoped holds an object of each of your kinds that has no namespace.
	ClusterScoped []client.Object
	// Nodes is the number of nodes, which are named node-0, node-1 and so on. The default is 3.
	Nodes int
	// Seed determines the order of the items in cached lists.
	Seed uint64
	// Mutate is a mutating admission webhook for every object that is created or updated. It must
	// not call the Env.
	Mutate func(client.Object)
}

// Env is one simulated cluster, with the namespace "default". Call its methods from one goroutine.
type Env struct {
	t       TB
	api     *apiserver.Server
	cluster *kube.Cluster
	model   *model.Model
	random  *rand.Rand

	timers []timer
	// drains are the nodes that are being drained.
	drains []string
	// transactionOpen keeps proxies from holding their clients.
	transactionOpen bool

	// operator is the one that was started last, and ownerKind its kind.
	operator  Operator
	ownerKind *apiserver.Kind
	// process is nil while no operator runs.
	process *process
	// reconciling is the process that is inside a reconcile, which may have been killed since. While
	// it is set, an interceptor can advance the clock, but no second reconcile starts.
	reconciling *process
	// failure holds the first error until the test's own goroutine can report it, because no other
	// goroutine may call Fatalf.
	failure error

	// gate serializes the operator's requests.
	gate      sync.Mutex
	intercept func(Request, func() error) error
	requests  []Request
	entries   []entry
	// changes counts the operator's writes that changed something, of which lastChange is the latest.
	writes, changes int
	lastChange      Request
	// stirs counts what has happened besides probes and other reads: the operator's attempts to write, the
	// cluster's alarms, and faults.
	stirs int
	// probeTook is how long the member takes to answer the probe that was sent last.
	probeTook time.Duration
	// consulted are the systems that the operator has asked a simulated engine about.
	consulted map[*model.System]bool
	attention attention

	// The invariants keep this state: the objects that the operator created, the position in the
	// server's log at which each system's data was created, and the owners' versions up to
	// historyRead.
	made        map[types.UID]bool
	began       map[*model.System]int
	versions    map[client.ObjectKey][]ownerVersion
	historyRead int
}

// New returns a cluster with ready nodes and no operator.
func New(t TB, o Options) *Env {
	nodes := make([]string, cmp.Or(max(o.Nodes, 0), 3))
	for i := range nodes {
		nodes[i] = "node-" + strconv.Itoa(i)
	}
	api := apiserver.New(cmp.Or(o.Scheme, clientgoscheme.Scheme), time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC))
	cluster := kube.New(api, nodes...)
	api.Mutate = o.Mutate
	e := &Env{
		t: t, api: api, cluster: cluster, model: model.New(cluster), random: rand.New(rand.NewPCG(o.Seed, 0)),
		consulted: map[*model.System]bool{},
		made:      map[types.UID]bool{}, began: map[*model.System]int{}, versions: map[client.ObjectKey][]ownerVersion{},
	}
	for _, k := range e.kindsOf(o.ClusterScoped...) {
		k.Namespaced = false
	}
	return e
}

// Client returns the test's own client. It bypasses the cache, and its requests do not count as the
// operator's.
func (e *Env) Client() client.Client { return &apiserver.Client{Server: e.api} }

// Now returns the simulated time. It advances in whole seconds.
func (e *Env) Now() time.Time {
	e.api.Lock()
	defer e.api.Unlock()
	return e.api.Now
}

// locked runs f while holding the simulation's lock.
func (e *Env) locked(f func()) {
	e.api.Lock()
	defer e.api.Unlock()
	f()
}
