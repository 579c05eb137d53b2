package reconciler

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/lifecycle/internal/settled"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/plan/executor"
)

// echoTime is how long a cache may take to show our own writes. After that, planning goes on
// without them, which costs conflicts and nothing else.
const echoTime = 2 * time.Second

// memory is what is remembered of one cluster between reconciles.
type memory struct {
	uid types.UID
	// last is the last plan, less all but its waits.
	last    *plan.Plan
	settled *settled.Basis

	// The resource versions of the last writes, which count until echoBy.
	ownerVersion string
	versions     map[plan.Ref]string
	echoBy       time.Time
}

type memories struct {
	mu        sync.Mutex
	byCluster map[types.NamespacedName]memory
}

func (ms *memories) of(owner client.Object) memory {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	if m := ms.byCluster[client.ObjectKeyFromObject(owner)]; m.uid == owner.GetUID() {
		return m
	}
	return memory{uid: owner.GetUID()}
}

// change needs no lock between reading and writing, as one cluster has one reconcile at a time.
func (ms *memories) change(owner client.Object, edit func(*memory)) {
	m := ms.of(owner)
	edit(&m)
	ms.mu.Lock()
	defer ms.mu.Unlock()
	if ms.byCluster == nil {
		ms.byCluster = map[types.NamespacedName]memory{}
	}
	ms.byCluster[client.ObjectKeyFromObject(owner)] = m
}

func (ms *memories) forget(cluster types.NamespacedName) {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	delete(ms.byCluster, cluster)
}

func (m *memory) noteWrites(outcomes []executor.Outcome, now time.Time) {
	m.versions = nil
	for _, o := range outcomes {
		switch {
		case o.Object == nil:
		case o.Object.GetUID() == m.uid:
			m.noteOwner(o.Object, now)
		default:
			if m.versions == nil {
				m.versions = map[plan.Ref]string{}
			}
			m.versions[o.Action.Target], m.echoBy = o.Object.GetResourceVersion(), now.Add(echoTime)
		}
	}
}

func (m *memory) noteOwner(owner plan.Object, now time.Time) {
	m.ownerVersion, m.echoBy = owner.GetResourceVersion(), now.Add(echoTime)
}

// awaitsEcho returns how long to wait, at most, for the caches to show the last writes. A plan
// that is made without them would only repeat them.
func (m memory) awaitsEcho(owner client.Object, cache cachedReader, now time.Time) time.Duration {
	behind := older(owner.GetResourceVersion(), m.ownerVersion)
	for ref, version := range m.versions {
		behind = behind || cache.behind(ref, version)
	}
	if !behind {
		return 0
	}
	return max(m.echoBy.Sub(now), 0)
}

// older is false for versions that cannot be compared, as an aggregated API's may not.
func older(a, b string) bool {
	if b == "" {
		return false
	}
	order, err := resourceversion.CompareResourceVersion(a, b)
	return err == nil && order < 0
}
