// Package memory holds what a reconciler remembers of each cluster from one reconcile to the next.
//
// None of it is needed for safety. What must survive a restart is in the cluster's record, and a new
// process acts the same without these things:
//
//   - The cache expectations: the resource versions of the last writes. A plan that is made before the
//     cache shows them would only repeat those writes.
//   - The basis of a settled plan, which saves making that plan again.
//   - The kinds that the last plan listed, which are read before the planner asks for them.
//   - The versions that live listings have shown and the cache has not, so that no plan goes back before them.
//   - The waits of the last plan, by which the planner dates a wait that no object dates.
//   - Since when a request has been failing.
package memory

import (
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/lifecycle/internal/settled"
	"github.com/ballast-k8s/ballast/plan"
)

// Cluster is what is remembered of one cluster.
type Cluster struct {
	// Last holds only the waits of the last plan. It is nil before the first.
	Last   *plan.Plan
	Listed []plan.Ref
	Newer  map[plan.Ref]string
	// Settled is nil unless the last plan had nothing to do.
	Settled      *settled.Basis
	Expectations Expectations
	Failures     Failures
}

// Store holds the memory of all clusters. The zero value is empty. It is safe for concurrent use, as
// long as each cluster has one reconcile at a time.
type Store struct {
	mu      sync.Mutex
	entries map[types.NamespacedName]entry
}

type entry struct {
	owner   types.UID
	cluster Cluster
}

// Get returns the memory of an owner's cluster. That of an earlier owner of the same name does not count.
func (s *Store) Get(owner client.Object) Cluster {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.entries[client.ObjectKeyFromObject(owner)]; e.owner == owner.GetUID() {
		return e.cluster
	}
	return Cluster{}
}

// Set replaces the memory of an owner's cluster.
func (s *Store) Set(owner client.Object, c Cluster) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.entries == nil {
		s.entries = map[types.NamespacedName]entry{}
	}
	s.entries[client.ObjectKeyFromObject(owner)] = entry{owner: owner.GetUID(), cluster: c}
}

// Forget drops the memory of a cluster.
func (s *Store) Forget(cluster types.NamespacedName) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.entries, cluster)
}
