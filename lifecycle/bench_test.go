package lifecycle_test

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/samber/lo"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/lifecycle/lifecycletest"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// planOf returns a function that makes one plan, with rendering, for a chain of Patroni components.
// With rolling, the plan is the first step of a rollout.
func planOf(b *testing.B, components int, members int32, rolling bool) func() {
	env := lifecycletest.New(b, lifecycletest.Options{Scheme: scenarioScheme})
	planner := plannerFor(env)
	env.Start(lifecycletest.For(desiredOf, statusOf, reconciler.Options{Planner: planner}))
	shop := &Database{ObjectMeta: objectNamed("shop")}
	for i := range components {
		c := threeMembers().Components[0]
		c.Parameters = topology.Parameters{"postgresql.max_replication_slots": "40", "postgresql.max_wal_senders": "40"}
		if c.Name, c.Replicas = fmt.Sprint("pg", i), &members; i > 0 {
			c.DependsOn = []string{fmt.Sprint("pg", i-1)}
		}
		shop.Spec.Components = append(shop.Spec.Components, c)
	}
	must := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	must(env.Client().Create(b.Context(), shop))
	env.Settle()
	must(env.Client().Get(b.Context(), client.ObjectKeyFromObject(shop), shop))
	for i := range shop.Spec.Components {
		if rolling {
			shop.Spec.Components[i].Command = []string{"another"}
		}
	}

	want := lifecycle.Desired{Spec: shop.Spec}
	r, err := reconciler.New(env.Client(), reconciler.Options{Planner: planner, LiveReader: env.Client(), Now: env.Now})
	must(err)
	got, err := r.Observe(b.Context(), shop, want)
	must(err)
	return func() {
		if p := planner.Plan(want, got); p.Phase != lo.Ternary(rolling, plan.Updating, plan.Running) {
			b.Fatal(p)
		}
	}
}

// BenchmarkPlanAtTenTimesTheSize reports a large plan's time and memory as multiples of a usual one's.
func BenchmarkPlanAtTenTimesTheSize(b *testing.B) {
	for _, size := range []struct {
		name       string
		components int
		members    int32
	}{{"components", 10, 1}, {"members", 1, 10}} {
		for _, state := range []string{"settled", "rolling"} {
			b.Run(size.name+"/"+state, func(b *testing.B) {
				plans := []func(){planOf(b, 3, 3, state == "rolling"), planOf(b, 3*size.components, 3*size.members, state == "rolling")}
				var took [2]time.Duration
				var bytes [2]uint64
				for b.Loop() {
					for i, makePlan := range plans {
						// Each side makes about as much garbage, so the collector falls on both alike.
						times := []int{10 * size.components, 10}[i]
						var before, after runtime.MemStats
						runtime.ReadMemStats(&before)
						began := time.Now()
						for range times {
							makePlan()
						}
						took[i] += time.Since(began) / time.Duration(times)
						runtime.ReadMemStats(&after)
						bytes[i] += (after.TotalAlloc - before.TotalAlloc) / uint64(times)
					}
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(took[1].Seconds()/took[0].Seconds(), "time-ratio")
				b.ReportMetric(float64(bytes[1])/float64(bytes[0]), "memory-ratio")
			})
		}
	}
}
