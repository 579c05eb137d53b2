package gate_test

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ballast-k8s/ballast/lifecycle/reconciler/internal/gate"
	"github.com/ballast-k8s/ballast/plan"
)

// openGate lets everyone in, and lists the calls.
type openGate struct{ calls []string }

func (g *openGate) Enter(owner plan.Ref, _ bool) bool {
	g.calls = append(g.calls, "enter "+owner.Name)
	return true
}

func (g *openGate) Leave(owner plan.Ref) { g.calls = append(g.calls, "leave "+owner.Name) }

func TestOnlyARolloutUnderWayGetsASlotInTheStartupGrace(t *testing.T) {
	now := time.Unix(1e9, 0)
	slots := gate.New(&openGate{}, func() time.Time { return now })
	now = now.Add(time.Hour) // the process waits to be elected
	slots.Start()
	if slots.Acquire(plan.Ref{Name: "new"}, false) {
		t.Error("a new rollout has a slot at once")
	}
	if !slots.Acquire(plan.Ref{Name: "old"}, true) {
		t.Error("a rollout under way has no slot")
	}
	now = now.Add(15 * time.Second)
	slots.Start()
	if !slots.Acquire(plan.Ref{Name: "new"}, false) {
		t.Error("a new rollout has no slot after the grace")
	}
}

func TestOnlyAClusterThatAskedLeavesAndOnlyOnce(t *testing.T) {
	var g openGate
	slots := gate.New(&g, time.Now)
	slots.Acquire(plan.Ref{Name: "shop"}, true)
	for _, name := range []string{"blog", "shop", "shop"} {
		slots.Release(types.NamespacedName{Name: name})
	}
	if diff := cmp.Diff([]string{"enter shop", "leave shop"}, g.calls); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}
