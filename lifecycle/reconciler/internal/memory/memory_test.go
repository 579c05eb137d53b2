package memory_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ballast-k8s/ballast/lifecycle/reconciler/internal/memory"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler/internal/reader"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/plan/executor"
)

func object(uid types.UID, version string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "shop", UID: uid, ResourceVersion: version}}
}

// cacheAt is a cache that has seen all writes up to a resource version.
type cacheAt struct {
	reader.Client
	version string
}

func (c cacheAt) Behind(_ plan.Ref, version string) bool { return reader.Older(c.version, version) }

func TestExpectations(t *testing.T) {
	wrote := time.Unix(1e9, 0)
	outcomes := []executor.Outcome{{Object: object("owner", "10")}, {Object: object("child", "20")}, {}}
	e := memory.Expectations{}.AfterPlan("owner", outcomes, wrote)
	for _, tc := range []struct {
		name, owner, cache string
		after, want        time.Duration
	}{
		{"both caches show the writes", "10", "20", 0, 0},
		{"the owner is behind", "9", "20", 0, 2 * time.Second},
		{"a child is behind", "10", "19", time.Second, time.Second},
		{"the expectations have expired", "9", "19", 3 * time.Second, 0},
		{"the versions cannot be compared", "opaque", "opaque", 0, 0},
	} {
		if got := e.Wait(tc.owner, cacheAt{version: tc.cache}, wrote.Add(tc.after)); got != tc.want {
			t.Errorf("%s: got a wait of %v, want %v", tc.name, got, tc.want)
		}
	}
}

func TestAnOwnerDoesNotInheritTheMemoryOfAnEarlierOne(t *testing.T) {
	var store memory.Store
	store.Set(object("first", "1"), memory.Cluster{Last: &plan.Plan{}})
	if store.Get(object("first", "2")).Last == nil {
		t.Error("the first owner's plan is lost")
	}
	if store.Get(object("second", "3")).Last != nil {
		t.Error("the second owner has the first one's plan")
	}
}
