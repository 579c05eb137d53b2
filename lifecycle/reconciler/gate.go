package reconciler

import (
	"sync"

	"github.com/ballast-k8s/ballast/lifecycle/reconciler/internal/gate"
	"github.com/ballast-k8s/ballast/plan"
)

// Gate hands out rollout slots, to limit how many clusters roll out at once. It is never asked about a
// stop, a repair, a drain or a person's request. Reconcilers may share one, and call it from several goroutines.
type Gate interface {
	// Enter reports whether a cluster has a slot. It is called on every reconcile until the rollout ends.
	Enter(Turn) bool
	// Leave gives up a slot, or the wait for one.
	Leave(Turn)
}

// Turn is one cluster's request for a rollout slot from a [Gate].
type Turn struct {
	_ [0]func()

	// Owner identifies the cluster.
	Owner plan.Ref
	// UnderWay says that its rollout has begun, perhaps under an earlier process.
	UnderWay bool
}

// AtMost returns a gate that lets n clusters roll out at once, of those that this process manages. A
// rollout that halts keeps its slot, so a bad change reaches n clusters and no more. With zero,
// no new rollout begins.
func AtMost(n int) Gate { return &atMost{limit: n, holders: map[plan.Ref]bool{}} }

type atMost struct {
	limit   int
	mu      sync.Mutex
	holders map[plan.Ref]bool
}

func (g *atMost) Enter(t Turn) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if t.UnderWay || len(g.holders) < g.limit {
		g.holders[t.Owner] = true
	}
	return g.holders[t.Owner]
}

func (g *atMost) Leave(t Turn) {
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.holders, t.Owner)
}

// byOwner adapts a Gate for package gate, which cannot import [Turn]. It returns nil for nil.
func byOwner(g Gate) gate.Gate {
	if g == nil {
		return nil
	}
	return ownerGate{g}
}

type ownerGate struct{ gate Gate }

func (g ownerGate) Enter(owner plan.Ref, underWay bool) bool {
	return g.gate.Enter(Turn{Owner: owner, UnderWay: underWay})
}

func (g ownerGate) Leave(owner plan.Ref) { g.gate.Leave(Turn{Owner: owner}) }
