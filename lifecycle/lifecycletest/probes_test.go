package lifecycletest_test

import (
	"slices"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/ha/patroni"
	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/lifecycle/lifecycletest"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler"
	"github.com/ballast-k8s/ballast/plan"
)

// watched is a ready Postgres, and the times at which its operator has made a plan.
type watched struct {
	*lifecycletest.Env
	pg      *lifecycletest.System
	planned []time.Time
}

func startWatched(t *testing.T) *watched {
	env := lifecycletest.New(t, lifecycletest.Options{Scheme: scheme})
	w := &watched{Env: env, pg: env.System("default", "shop-pg")}
	env.Start(lifecycletest.For(desired, status, reconciler.Options{
		Planner: lifecycle.Planner{Engines: []ha.Engine{env.Simulate(patroni.Engine(patroni.Options{}))}},
		OnPlan:  func(client.Object, plan.Plan) { w.planned = append(w.planned, env.Now()) },
	}))
	must(t, create.Do(env))
	env.Settle()
	return w
}

// probesDuring returns the times of the probes that are sent in the next d.
func (w *watched) probesDuring(d time.Duration) (times []time.Time) {
	before := len(w.Requests())
	w.planned = nil
	w.Advance(d)
	for _, r := range w.Requests()[before:] {
		if r.Verb == "probe" {
			times = append(times, r.At)
		}
	}
	return times
}

func TestASlowProbePutsThePlanOffUntilItsReportArrives(t *testing.T) {
	w := startWatched(t)
	w.pg.DelayProbes("shop-pg-0")
	probes := w.probesDuring(15 * time.Second)
	if len(probes) == 0 || len(w.planned) == 0 || w.planned[0].Sub(probes[0]) != 2*time.Second {
		t.Errorf("probes at %v, plans at %v; want the first plan two seconds after the first probe", probes, w.planned)
	}
}

func TestAProbeThatTimesOutIsWaitedForOnlyOnce(t *testing.T) {
	w := startWatched(t)
	w.pg.Firewall("shop-pg-0")
	probes := w.probesDuring(30 * time.Second)
	if len(probes) < 2 || w.planned[0].Sub(probes[0]) != 3*time.Second || !slices.Contains(w.planned, probes[1]) {
		t.Errorf("probes at %v, plans at %v; want a plan three seconds after the first probe, and one at the second", probes, w.planned)
	}
}

func TestAnIdleDayOfProbesIsCheapAndEndsWithOne(t *testing.T) {
	w := startWatched(t)
	probes := w.probesDuring(24 * time.Hour)
	if len(probes) == 0 || len(probes) > 200 || w.Now().Sub(probes[len(probes)-1]) > 10*time.Second {
		t.Errorf("%d probes in the day up to %v: %v", len(probes), w.Now(), probes)
	}
}
