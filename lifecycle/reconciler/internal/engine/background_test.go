package engine_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"github.com/ballast-k8s/ballast/lifecycle/reconciler/internal/engine"
	"github.com/ballast-k8s/ballast/plan"
)

var (
	shop, blog = types.NamespacedName{Name: "shop"}, types.NamespacedName{Name: "blog"}
	switchover = plan.Action{Verb: plan.Switchover, Call: &plan.Call{}}
)

func background(ctx context.Context) (*engine.Background, chan types.NamespacedName) {
	woken := make(chan types.NamespacedName, 1)
	return engine.NewBackground(ctx, func(cluster types.NamespacedName) { woken <- cluster }), woken
}

func TestACallOutlivesItsReconcileAndWakesItsCluster(t *testing.T) {
	b, woken := background(t.Context())
	reconcile, endReconcile := context.WithCancel(t.Context())
	answer := make(chan struct{})
	err := b.Start(reconcile, shop, switchover, func(ctx context.Context) error { <-answer; return ctx.Err() })
	endReconcile()
	_, running := b.Collect(shop)
	if _, other := b.Collect(blog); !errors.Is(err, engine.ErrUnderWay) || !running || other {
		t.Fatalf("got %v; its cluster waits: %t; another: %t", err, running, other)
	}
	close(answer)
	if cluster := <-woken; cluster != shop {
		t.Errorf("it woke %s", cluster)
	}
	if outcomes, running := b.Collect(shop); running || len(outcomes) != 1 || !outcomes[0].Applied {
		t.Errorf("got %+v; running: %t", outcomes, running)
	}
	if outcomes, _ := b.Collect(shop); len(outcomes) > 0 {
		t.Errorf("the outcome is given twice: %+v", outcomes)
	}
}

func TestAPanicIsTheCallsError(t *testing.T) {
	b, woken := background(t.Context())
	_ = b.Start(t.Context(), shop, switchover, func(context.Context) error { panic("no leader") })
	if outcomes, _ := b.Collect(<-woken); len(outcomes) != 1 || outcomes[0].Err == nil || !strings.Contains(outcomes[0].Err.Error(), "no leader") {
		t.Errorf("got %+v", outcomes)
	}
}

func TestAControllerThatStopsCancelsItsCallsAndWaitsForThem(t *testing.T) {
	controller, stop := context.WithCancel(t.Context())
	b, _ := background(controller)
	released := false
	_ = b.Start(t.Context(), shop, switchover, func(ctx context.Context) error {
		stop()
		<-ctx.Done()
		released = true
		return ctx.Err()
	})
	b.Wait()
	if !released {
		t.Error("Wait returned before the call")
	}
}
