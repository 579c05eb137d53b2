// Package gate asks a fleet's gate for rollout slots on behalf of clusters, and gives them back.
//
// The gate limits how many clusters roll out at once, and slots are held only in memory. After a
// restart, a new rollout could therefore take the slot of one that is half done. To prevent that,
// [Slots] begins with a startup grace, in which it asks only for rollouts that are already under way.
package gate

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/ballast-k8s/ballast/plan"
)

// startupGrace gives every cluster that held a slot under an earlier process the time to ask again.
const startupGrace = 15 * time.Second

// Gate decides who gets a slot.
type Gate interface {
	// Enter reports whether the cluster of this owner has a slot.
	Enter(owner plan.Ref, underWay bool) bool
	// Leave ends a cluster's hold on a slot, or its wait for one.
	Leave(owner plan.Ref)
}

// Slots remembers which clusters have asked the gate. It is safe for concurrent use.
type Slots struct {
	gate Gate
	now  func() time.Time

	mu        sync.Mutex
	started   bool
	graceEnds time.Time
	asked     map[types.NamespacedName]plan.Ref
}

// New returns Slots that ask this gate. With a nil gate, every cluster has a slot at once.
func New(gate Gate, now func() time.Time) *Slots {
	return &Slots{gate: gate, now: now, asked: map[types.NamespacedName]plan.Ref{}}
}

// Start begins the startup grace, unless it has begun before. Call it when reconciling begins: a
// process may wait for a long time before it is elected leader.
func (s *Slots) Start() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.started {
		s.started, s.graceEnds = true, s.now().Add(startupGrace)
	}
}

// Unlimited reports whether every cluster has a slot without asking.
func (s *Slots) Unlimited() bool { return s.gate == nil }

// Acquire asks for a slot for the cluster of this owner, and reports whether it has one.
func (s *Slots) Acquire(owner plan.Ref, underWay bool) bool {
	if s.gate == nil {
		return true
	}
	s.mu.Lock()
	s.asked[types.NamespacedName{Namespace: owner.Namespace, Name: owner.Name}] = owner
	inGrace := !s.started || s.now().Before(s.graceEnds)
	s.mu.Unlock()
	if inGrace && !underWay {
		return false
	}
	return s.gate.Enter(owner, underWay)
}

// Release gives up a cluster's slot, or its wait for one. It does nothing if the cluster has not asked.
func (s *Slots) Release(cluster types.NamespacedName) {
	s.mu.Lock()
	owner, asked := s.asked[cluster]
	delete(s.asked, cluster)
	s.mu.Unlock()
	if asked {
		s.gate.Leave(owner)
	}
}
