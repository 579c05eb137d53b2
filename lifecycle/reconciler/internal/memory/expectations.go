package memory

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/ballast-k8s/ballast/lifecycle/reconciler/internal/reader"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/plan/executor"
)

// expectationTimeout is how long a cache may take to show our own writes. After that, planning goes
// on without them, which can cause conflicts but no harm.
const expectationTimeout = 2 * time.Second

// Expectations are the writes that the caches should show before a cluster is planned again.
// The zero value expects nothing.
type Expectations struct {
	// The owner is kept apart because it comes from the caller's cache.
	ownerVersion string
	versions     map[plan.Ref]string
	expires      time.Time
}

// AfterPlan returns the expectations for the writes of a plan that has just been applied.
func (e Expectations) AfterPlan(owner types.UID, outcomes []executor.Outcome, now time.Time) Expectations {
	e.versions = nil
	for _, o := range outcomes {
		switch {
		case o.Object == nil:
		case o.Object.GetUID() == owner:
			e = e.AfterOwnerWrite(o.Object.GetResourceVersion(), now)
		default:
			if e.versions == nil {
				e.versions = map[plan.Ref]string{}
			}
			e.versions[o.Action.Target] = o.Object.GetResourceVersion()
			e.expires = now.Add(expectationTimeout)
		}
	}
	return e
}

// AfterOwnerWrite returns expectations that also include this resource version of the owner.
func (e Expectations) AfterOwnerWrite(version string, now time.Time) Expectations {
	e.ownerVersion, e.expires = version, now.Add(expectationTimeout)
	return e
}

// Wait returns how much longer to wait for the caches, at most. It is zero once they show all the
// writes, or the expectations have expired.
func (e Expectations) Wait(ownerVersion string, cache reader.Cache, now time.Time) time.Duration {
	behind := reader.Older(ownerVersion, e.ownerVersion)
	for ref, version := range e.versions {
		behind = behind || cache.Behind(ref, version)
	}
	if !behind {
		return 0
	}
	return max(e.expires.Sub(now), 0)
}
