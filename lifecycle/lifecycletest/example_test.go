package lifecycletest_test

import (
	"context"
	"fmt"
	"log"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/ha/patroni"
	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/lifecycle/lifecycletest"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler"
)

// noTest stands in for the *testing.T that a test would pass.
type noTest struct{}

func (noTest) Helper()                           {}
func (noTest) Fatalf(format string, args ...any) { log.Fatalf(format, args...) }

// Postgres, scheme, desired and status are your operator's own.
func Example() {
	env := lifecycletest.New(noTest{}, lifecycletest.Options{Scheme: scheme})
	planner := lifecycle.Planner{Engines: []ha.Engine{env.Simulate(patroni.Engine(patroni.Options{}))}}
	env.Start(lifecycletest.For(desired, status, reconciler.Options{Planner: planner}))

	if err := env.Client().Create(context.Background(), &Postgres{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "shop"}}); err != nil {
		log.Fatal(err)
	}
	env.Settle()
	pg := env.System("default", "shop-pg")
	fmt.Println(pg.Primary(), "is the primary")

	env.KillNode("node-0")
	env.Advance(time.Minute)
	_, lost := pg.Writes()
	fmt.Println(pg.Primary(), "is the primary, and", lost, "writes are lost")
	// Output:
	// shop-pg-0 is the primary
	// shop-pg-1 is the primary, and 0 writes are lost
}
