package watch

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"runtime"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/ha/patroni"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/promise"
	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/lifecycle/internal/settled"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler/internal/observe"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler/internal/reader"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

const fleetSize = 1000

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// storedCluster returns a settled Patroni cluster as a real API server held it, with each "shop" in
// it replaced by name.
func storedCluster(b *testing.B, name string) promise.Stored {
	text, err := os.ReadFile("../../../../internal/promise/testdata/stored/v1-postgres.jsonl")
	must(b, err)
	stored, err := promise.Decode(bytes.ReplaceAll(text, []byte("shop"), []byte(name)))
	must(b, err)
	return stored
}

func clusterName(i int) string { return fmt.Sprintf("db%04d", i) }

// BenchmarkSharing compares the heap that a fleet's objects take with and without sharing. Both sides
// drop the managed fields.
func BenchmarkSharing(b *testing.B) {
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // the second empties the pools
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc) / (1 << 20)
	}
	heapOfFleet := func(transform toolscache.TransformFunc) float64 {
		before := heap()
		var kept []any
		for i := range fleetSize {
			for _, object := range storedCluster(b, clusterName(i)).Objects {
				transformed, err := transform(object)
				must(b, err)
				kept = append(kept, transformed)
			}
		}
		after := heap()
		runtime.KeepAlive(kept)
		runtime.KeepAlive(transform)
		return after - before
	}
	var shared, baseline float64
	for b.Loop() {
		shared, baseline = heapOfFleet(new(sharing).transform), heapOfFleet(cache.TransformStripManagedFields())
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(shared, "MiB/shared")
	b.ReportMetric(baseline, "MiB/baseline")
	b.ReportMetric(shared/baseline, "ratio")
}

// BenchmarkIndex compares the processor time that it takes to confirm a settled plan in a fleet, reading
// from the index and from controller-runtime's cache.
func BenchmarkIndex(b *testing.B) {
	s := newServer(b, "")
	for i := range fleetSize - 1 {
		for _, object := range storedCluster(b, clusterName(i)).Objects {
			object.SetNamespace("shop")
			s.write(watch.Added, object)
		}
	}
	shop := storedCluster(b, "shop") // a renamed cluster's hashes are wrong, so only this one is settled
	for _, object := range shop.Objects {
		s.write(watch.Added, object)
		if pod, ok := object.(*corev1.Pod); ok {
			s.write(watch.Added, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: pod.Spec.NodeName}})
		}
	}

	ours := New(s.config)
	must(b, ours.Start(b.Context(), func(types.NamespacedName) {}))
	confirm, basis := confirmer(b, s, ours, shop)
	confirmBaseline, _ := confirmer(b, s, fieldIndexed(b, s, basis.Needs()), shop)

	const rounds = 1000
	var used [2]time.Duration
	for b.Loop() {
		for i, confirm := range []func(){confirm, confirmBaseline} {
			runtime.GC() // so that neither pays for the other's garbage
			before := processorTime(b)
			for range rounds {
				confirm()
			}
			used[i] += processorTime(b) - before
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(used[0].Microseconds())/float64(b.N*rounds), "µs/index")
	b.ReportMetric(float64(used[1].Microseconds())/float64(b.N*rounds), "µs/baseline")
	b.ReportMetric(used[0].Seconds()/used[1].Seconds(), "ratio")
}

// confirmer plans for a settled cluster once, and returns a function that rechecks that plan.
func confirmer(b *testing.B, s *server, from reader.Cache, c promise.Stored) (func(), *settled.Basis) {
	kinds, err := client.New(s.config.REST, client.Options{HTTPClient: s.config.HTTPClient, Mapper: s.config.Mapper})
	must(b, err)
	sources := &observe.Sources{
		Planned: func() {},
		Planner: lifecycle.Planner{Engines: []ha.Engine{patroni.Engine(patroni.Options{})}},
		Kinds:   kinds, Cache: from, Live: s.config.Live,
		Now: func() time.Time { return c.Owner.CreationTimestamp.Add(24 * time.Hour) },
	}
	observer := func() *observe.Observer {
		o, err := observe.New(sources, &c.Owner, lifecycle.Desired{Spec: c.Spec}, nil)
		must(b, err)
		return o
	}
	p, basis, err := observer().Plan(b.Context())
	must(b, err)
	if basis == nil {
		b.Fatalf("the cluster is not settled:\n%s", p)
	}
	return func() {
		if next, _ := observer().Recheck(b.Context(), basis); next == nil {
			b.Fatal("the plan does not hold")
		}
	}, basis
}

// fieldIndexed is controller-runtime's cache at its best: it has a field index on the cluster label,
// and makes no deep copies.
func fieldIndexed(b *testing.B, s *server, needs []plan.Need) reader.Cache {
	informers, _, err := runInformers(b.Context(), s.config, cache.Options{})
	must(b, err)
	clusterLabel := func(o client.Object) []string { return []string{o.GetLabels()[topology.ClusterLabel]} }
	for _, n := range needs {
		if objects.KindAt(n.Ref) != objects.Node {
			kind := reader.NewObject(s.config.Scheme, n.Ref.GroupVersionKind())
			must(b, informers.IndexField(b.Context(), kind, "cluster", clusterLabel))
		}
	}
	return reader.Client{From: byFieldIndex{informers}, Scheme: s.config.Scheme}
}

// byFieldIndex turns a listing by the cluster label into one by the field index.
type byFieldIndex struct{ client.Reader }

func (r byFieldIndex) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	for i, option := range options {
		if labels, ok := option.(client.MatchingLabels); ok {
			options[i] = client.MatchingFields{"cluster": labels[topology.ClusterLabel]}
		}
	}
	return r.Reader.List(ctx, list, options...)
}

func processorTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
