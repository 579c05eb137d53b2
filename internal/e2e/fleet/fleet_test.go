package fleet

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/internal/promise"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

var size = flag.Int("clusters", 1000, "the size of the large fleet; the small one is a tenth of it")

// fleet is an operator with ready clusters, and what their creation cost.
type fleet struct {
	*operator
	clusters int
	// creation is the time until every cluster had its objects.
	creation time.Duration
	// writes and creationCPU are for one cluster.
	writes      float64
	creationCPU time.Duration
}

func newFleet(b *testing.B, n int) fleet {
	s := newServer(b)
	if n < *size {
		s.pprof = "0" // the address is the large fleet's
	}
	f := fleet{operator: s.startOperator(), clusters: n}
	began, cpu := time.Now(), f.cpu()
	for _, some := range batches(n) {
		f.createClusters(some)
	}
	f.creation, f.creationCPU = time.Since(began), (f.cpu()-cpu)/time.Duration(n)
	f.awaitIdle()
	f.writes = (f.requests() - f.requests(`method="GET"`)) / float64(n)
	for _, some := range batches(n) {
		f.runClusters(some)
	}
	f.renewLocks(0, n) // the first renewal may still need a whole plan
	f.awaitIdle()
	return f
}

func (f fleet) renewLocks(from, count int) {
	for i := range count {
		f.must(f.renewLock(f.Context(), (from+i)%f.clusters))
	}
}

// settledCPU returns what a renewed lock costs each operator. They take turns, as the machine's speed
// drifts, and for long enough that the larger heap is collected several times.
func settledCPU(b *testing.B, fleets [2]fleet) (each [2]time.Duration) {
	const renewals, turn = 12000, 500
	var requests [2]float64
	for i, f := range fleets {
		requests[i], each[i] = f.requests(), f.cpu()
	}
	for from := 0; from < renewals; from += turn {
		for _, f := range fleets {
			f.renewLocks(from, turn)
		}
	}
	for i, f := range fleets {
		each[i] = (f.cpu() - each[i]) / renewals
		if f.awaitIdle(); f.requests()-requests[i] > 20 { // a watch is renewed now and then
			b.Errorf("%.0f requests for %d settled reconciles", f.requests()-requests[i], renewals)
		}
	}
	return each
}

// createDirectly makes the operator's writes for n clusters, in its stages and at its concurrency.
func createDirectly(b *testing.B, n int) (took time.Duration, writes int) {
	s := newServer(b)
	defer s.stop()
	samples := make([]promise.Stored, n)
	s.each(n, func(_ context.Context, i int) (err error) {
		samples[i], err = sample(i)
		samples[i].Objects = slices.DeleteFunc(samples[i].Objects, func(o plan.Object) bool { return madeByOthers(o) })
		return err
	})
	stageOf := func(o client.Object) int {
		if _, isSet := o.(*appsv1.StatefulSet); isSet {
			return 2
		}
		if strings.HasSuffix(o.GetName(), "-ballast") { // the record
			return 0
		}
		return 1
	}

	create := func(ctx context.Context, i int) error {
		owner := newCluster(i, samples[i].Spec)
		err := s.client.Create(ctx, owner)
		if err == nil {
			err = s.client.Patch(ctx, owner, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"finalizers":[%q]}}`, topology.Finalizer)))
		}
		for stage := 0; stage < 3 && err == nil; stage++ {
			objects := slices.DeleteFunc(slices.Clone(samples[i].Objects), func(o plan.Object) bool { return stageOf(o) != stage })
			err = parallel(ctx, len(objects), func(ctx context.Context, j int) error { return s.client.Create(ctx, objects[j]) })
		}
		if err != nil {
			return err
		}
		event := &corev1.Event{
			ObjectMeta: metav1.ObjectMeta{Namespace: owner.Namespace, Name: owner.Name}, Reason: "StartPrimary",
			InvolvedObject: corev1.ObjectReference{Namespace: owner.Namespace, Name: owner.Name, UID: owner.UID},
		}
		owner.Status = samples[i].Status
		meta.FindStatusCondition(owner.Status.Conditions, topology.ConditionProgressing).Status = metav1.ConditionTrue
		return errors.Join(s.client.Create(ctx, event), s.client.Status().Update(ctx, owner))
	}

	began := time.Now()
	for _, some := range batches(n) {
		s.createNamespace(some)
		s.awaitClusters(some, topology.ConditionProgressing, func() {
			s.each(some.n, func(ctx context.Context, i int) error { return create(ctx, some.first+i) })
		})
	}
	return time.Since(began), len(samples[0].Objects) + 3
}

func BenchmarkFleet(b *testing.B) {
	for b.Loop() {
		direct, writes := createDirectly(b, *size)
		small, large := newFleet(b, *size/10), newFleet(b, *size)
		settled := settledCPU(b, [2]fleet{small, large})
		b.Logf("creation: %v and %d writes a cluster directly, %v and %.1f by the operator", direct, writes, large.creation, large.writes)
		b.Logf("CPU in the small fleet and the large: %v and %v to create a cluster, %v for a renewed lock", small.creationCPU, large.creationCPU, settled)
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(large.creation.Seconds()/direct.Seconds(), "creation/direct")
		b.ReportMetric(large.creationCPU.Seconds()/small.creationCPU.Seconds(), "creation-cpu-large/small")
		b.ReportMetric(settled[1].Seconds()/settled[0].Seconds(), "settled-cpu-large/small")
		for _, f := range []fleet{small, large} {
			f.kill()
			f.stop()
		}
	}
}

// BenchmarkMemory is of one cluster, alone and among 10,000 unrelated pods and as many Secrets.
func BenchmarkMemory(b *testing.B) {
	for b.Loop() {
		s := newServer(b)
		o := s.settled(1)
		alone := o.memory("VmRSS")
		b.Logf("%.1f MiB, of which the binary and its libraries are %.1f", alone, o.memory("RssFile"))
		s.each(10000, func(ctx context.Context, i int) error {
			name := metav1.ObjectMeta{Namespace: namespaceOf(0), Name: fmt.Sprint("unrelated", i)}
			pod := &corev1.Pod{ObjectMeta: name, Spec: corev1.PodSpec{NodeName: nodeName(i), Containers: []corev1.Container{{Name: "app", Image: "app"}}}}
			return errors.Join(s.client.Create(ctx, pod), s.client.Create(ctx, &corev1.Secret{ObjectMeta: name, Data: map[string][]byte{"key": make([]byte, 1024)}}))
		})
		o.awaitIdle()
		among := o.memory("VmRSS")
		o.kill()
		o = s.startOperator()
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(alone, "MiB")
		b.ReportMetric(max(among, o.memory("VmRSS"))/alone, "among-strangers/alone")
		o.kill()
		s.stop()
	}
}

func TestOnlyWhatConcernsAClusterWakesIt(t *testing.T) {
	const clusters = 20 // so two of them have a pod on each node
	s := newServer(t)
	s.settled(clusters).kill()
	o := s.startOperator()
	if writes := o.requests() - o.requests(`method="GET"`); writes > 0 {
		t.Errorf("%.0f writes after a restart", writes)
	}
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: nodeName(0)}}
	wakes := func(change func() error) float64 {
		before := o.reconciles()
		s.must(change())
		o.awaitIdle()
		return o.reconciles() - before
	}
	heartbeat := func() error {
		patch := `{"status":{"conditions":[{"type":"Ready","status":"True","lastTransitionTime":"2026-01-01T00:00:00Z","lastHeartbeatTime":%q}]}}`
		return s.client.Status().Patch(t.Context(), node, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, patch, time.Now().Format(time.RFC3339))))
	}
	wakes(heartbeat) // the first one makes the node ready

	requests := o.requests()
	if n := wakes(heartbeat); n != 0 {
		t.Errorf("a heartbeat caused %.0f reconciles", n)
	}
	if n := wakes(func() error {
		return s.client.Patch(t.Context(), node, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"unschedulable":true}}`)))
	}); n != 2 {
		t.Errorf("a cordon caused %.0f reconciles, want one for each of the two clusters there", n)
	}
	if n := o.requests() - requests; n != 0 {
		t.Errorf("they caused %.0f requests", n)
	}
}
