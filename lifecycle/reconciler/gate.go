package reconciler

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/plan"
)

// Gate limits how many clusters roll at once. It is never asked about a stop, a repair, a drain or
// a person's request. Reconcilers may share one, and call it from several goroutines.
type Gate interface {
	// Enter asks for a cluster's turn, again on every reconcile until its rollout ends.
	Enter(Turn) bool
	// Leave ends a turn, or a wait for one.
	Leave(Turn)
}

// Turn is one cluster's claim on a [Gate].
type Turn struct {
	_ [0]func()

	// Owner identifies the cluster.
	Owner plan.Ref
	// UnderWay says that its rollout has begun, perhaps under an earlier process.
	UnderWay bool
}

// AtMost returns a gate that lets n clusters roll at once, of those that this process manages. A
// rollout that halts keeps its turn, so a bad change reaches n clusters and no more. With zero,
// no new rollout begins.
func AtMost(n int) Gate { return &atMost{limit: n, inside: map[plan.Ref]bool{}} }

type atMost struct {
	limit  int
	mu     sync.Mutex
	inside map[plan.Ref]bool
}

func (g *atMost) Enter(t Turn) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if t.UnderWay || len(g.inside) < g.limit {
		g.inside[t.Owner] = true
	}
	return g.inside[t.Owner]
}

func (g *atMost) Leave(t Turn) {
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.inside, t.Owner)
}

// rollCall is how long a fresh process lets only rollouts that are under way through the gate.
// It has forgotten who had a turn, and this is their time to say so.
const rollCall = 15 * time.Second

// turns remembers who has asked at the gate.
type turns struct {
	mu      sync.Mutex
	since   time.Time
	waiting map[types.NamespacedName]plan.Ref
}

func (r *Reconciler) enter(owner plan.Ref, underWay bool) ha.Fact {
	gate := r.options.Gate
	if gate == nil {
		return ha.Yes
	}
	r.turns.mu.Lock()
	r.turns.waiting[types.NamespacedName{Namespace: owner.Namespace, Name: owner.Name}] = owner
	early := r.options.Now().Before(r.turns.since.Add(rollCall))
	r.turns.mu.Unlock()
	return ha.FactOf((underWay || !early) && gate.Enter(Turn{Owner: owner, UnderWay: underWay}))
}

func (r *Reconciler) leave(cluster types.NamespacedName) {
	r.turns.mu.Lock()
	owner, asked := r.turns.waiting[cluster]
	delete(r.turns.waiting, cluster)
	r.turns.mu.Unlock()
	if asked {
		r.options.Gate.Leave(Turn{Owner: owner})
	}
}

func (t *turns) begin(now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.waiting == nil {
		t.since, t.waiting = now, map[types.NamespacedName]plan.Ref{}
	}
}
