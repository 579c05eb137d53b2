package fleet

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/ha/patroni"
	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// probedFleet is an operator in this process, whose clusters' primaries are all probed, as when they take writes.
// A stand-in answers at once, and no switchover ever does.
type probedFleet struct {
	*server
	// asked holds the members that have been probed, and reached counts them.
	asked   sync.Map
	reached atomic.Int64
	probes  atomic.Int64
	// busy has each answer give another lag, so that no plan outlasts a probe.
	busy atomic.Bool
	// switching holds the clusters for which a switchover has been called, and hanging counts the calls that have not ended.
	switching sync.Map
	called    atomic.Int64
	hanging   atomic.Int64
	edits     int
	stopAll   func()
}

func newProbedFleet(b *testing.B, n int) *probedFleet {
	s := newServer(b)
	s.settled(n).kill()
	return s.probed(n)
}

// probed takes over n ready clusters that have no operator.
func (s *server) probed(n int) *probedFleet {
	f := &probedFleet{server: s}
	mgr, err := ctrl.NewManager(f.config, ctrl.Options{
		Scheme: f.client.Scheme(), Metrics: metrics.Options{BindAddress: "0"}, Controller: config.Controller{SkipNameValidation: new(true)},
	})
	f.must(err)
	desired := func(_ context.Context, c *Cluster) (lifecycle.Desired, error) {
		return lifecycle.Desired{Spec: c.Spec}, nil
	}
	status := func(c *Cluster) *topology.Status { return &c.Status }
	f.must(reconciler.For(mgr, desired, status, reconciler.Options{Planner: lifecycle.Planner{Engines: []ha.Engine{f.engine()}}}))

	ctx, cancel := context.WithCancel(s.Context())
	var running sync.WaitGroup
	running.Go(func() { _ = mgr.Start(ctx) }) // without it, no probe comes
	f.stopAll = func() { cancel(); running.Wait(); f.stop() }
	f.eventually("each cluster to be probed", func() bool { return f.reached.Load() == int64(n) })
	f.round()
	f.round()
	return f
}

// round returns how long it takes until there have been as many probes as clusters.
func (f *probedFleet) round() time.Duration {
	began, end := time.Now(), f.probes.Load()+f.reached.Load()
	f.eventually("a round of probes", func() bool { return f.probes.Load() >= end })
	return time.Since(began)
}

// editLatencies returns [probedFleet.editLatency] while the answers stay the same, and while they keep changing.
func (f *probedFleet) editLatencies() (steady, busy time.Duration) {
	steady = f.editLatency()
	f.busy.Store(true)
	defer f.busy.Store(false)
	f.round()
	round, busy := f.round(), f.editLatency()
	fmt.Printf("among %d clusters an edit takes %v; with changing answers %v, and a round of probes %v\n", f.reached.Load(), steady, busy, round)
	return steady, busy
}

func (f *probedFleet) engine() ha.Engine {
	e := patroni.Engine(patroni.Options{})
	interpret := e.Interpret
	e.Interpret = func(evidence ha.Evidence) ha.Group {
		g := interpret(evidence)
		if primary, found := g.Primary(); found {
			g.Ask = []string{primary.Name}
		}
		return g
	}
	e.Probe = func(_ context.Context, _ ha.Conn, member string) (ha.Report, error) {
		count, lag := f.probes.Add(1), int64(0)
		if f.busy.Load() {
			lag = count % 1021
		}
		if _, again := f.asked.LoadOrStore(member, true); !again {
			f.reached.Add(1)
		}
		workload, _, _ := topology.Ordinal(member)
		inStep := ha.Report{Following: ha.Yes, InSync: ha.Yes, CanLead: ha.Yes, Lag: &lag}
		return ha.Report{Role: ha.Primary, Serving: ha.Yes, HasData: ha.Yes, Followers: map[string]ha.Report{workload + "-1": inStep, workload + "-2": inStep}}, nil
	}
	e.Switchover = func(ctx context.Context, c ha.Conn, _ plan.Call) error {
		if _, again := f.switching.LoadOrStore(c.Site.Cluster, true); !again {
			f.called.Add(1)
		}
		f.hanging.Add(1)
		defer f.hanging.Add(-1)
		<-ctx.Done()
		return ctx.Err()
	}
	return e
}

func (f *probedFleet) patchCluster(ctx context.Context, i int, patch string) error {
	return f.client.Patch(ctx, &Cluster{ObjectMeta: nameIn(i, "")}, client.RawPatch(types.MergePatchType, []byte(patch)))
}

// editLatency returns the median time from an edit of cluster 1, which has no pod on node 0, to the operator's write of its status.
func (f *probedFleet) editLatency() time.Duration {
	w, err := f.client.Watch(f.Context(), &ClusterList{}, client.InNamespace(namespaceOf(1)), client.MatchingFields{"metadata.name": clusterName(1)},
		&client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}})
	f.must(err)
	defer w.Stop()
	took := make([]time.Duration, 101)
	for i := range took {
		time.Sleep(50 * time.Millisecond) // so that the edits meet the rounds of probes at different points
		f.edits++
		deadline, began := 10*time.Minute+time.Duration(f.edits)*time.Second, time.Now()
		f.must(f.patchCluster(f.Context(), 1, fmt.Sprintf(`{"spec":{"progressDeadline":%q}}`, deadline)))
		for event := range w.ResultChan() {
			if c, ok := event.Object.(*Cluster); ok && c.Spec.Deadline() == deadline && c.Status.ObservedGeneration == c.Generation {
				break
			}
		}
		took[i] = time.Since(began)
	}
	slices.Sort(took)
	return took[len(took)/2]
}

// cordon has the first n primaries on node 0 switched over, and returns the time until the last is called.
func (f *probedFleet) cordon(n int) time.Duration {
	const apart = nodes / 3
	f.each(n, func(ctx context.Context, i int) error {
		return f.patchCluster(ctx, i*apart, `{"spec":{"cordonPolicy":"Switchover"}}`)
	})
	f.editLatency() // it comes after those edits
	began := time.Now()
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: nodeName(0)}}
	f.must(f.client.Patch(f.Context(), node, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"unschedulable":true}}`))))
	f.eventually("every switchover to be called", func() bool { return f.called.Load() == int64(n) })
	return time.Since(began)
}

// BenchmarkLatency is of an edit beside 20 switchovers that hang, against with none.
func BenchmarkLatency(b *testing.B) {
	for b.Loop() {
		f := newProbedFleet(b, 200)
		alone := f.editLatency()
		f.cordon(20)
		beside := f.editLatency()
		if n := f.hanging.Load(); n != 20 {
			b.Errorf("%d switchovers hang, want 20", n)
		}
		f.stopAll()

		b.Logf("an edit took %v alone and %v beside the switchovers", alone, beside)
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(beside.Seconds()/alone.Seconds(), "edit-hanging/alone")
	}
}
