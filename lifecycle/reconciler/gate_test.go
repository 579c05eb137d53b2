package reconciler_test

import (
	"testing"

	"github.com/ballast-k8s/ballast/lifecycle/reconciler"
	"github.com/ballast-k8s/ballast/plan"
)

func TestAtMost(t *testing.T) {
	gate := reconciler.AtMost(1)
	turn := func(name string) reconciler.Turn { return reconciler.Turn{Owner: plan.Ref{Name: name}} }
	enter := func(turn reconciler.Turn, want bool, why string) {
		t.Helper()
		if got := gate.Enter(turn); got != want {
			t.Errorf("%s: %s got %t", why, turn.Owner.Name, got)
		}
	}
	enter(turn("a"), true, "it is empty")
	enter(turn("a"), true, "a slot is kept")
	enter(turn("b"), false, "it is full")
	enter(reconciler.Turn{Owner: plan.Ref{Name: "c"}, UnderWay: true}, true, "a rollout under way goes on")
	gate.Leave(turn("a"))
	enter(turn("b"), false, "that rollout counts")
	gate.Leave(turn("c"))
	enter(turn("b"), true, "all have left")
}
