package watch

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

var pods = objects.Pod.Ref("default", "")

func ownerNamed(name string) types.NamespacedName {
	return types.NamespacedName{Namespace: "default", Name: name}
}

// fixture is a started Cache. One watch delivers in order, so a test shows that a change wakes nobody
// by making a second change and finding that one's cluster woken first.
type fixture struct {
	*Cache
	t     *testing.T
	woken chan string
}

func start(t *testing.T, s *server) fixture {
	f := fixture{Cache: New(s.config), t: t, woken: make(chan string, 100)}
	if err := f.Start(t.Context(), func(cluster types.NamespacedName) { f.woken <- cluster.Name }); err != nil {
		t.Fatal(err)
	}
	return f
}

func (f fixture) expectWoken(clusters ...string) {
	f.t.Helper()
	for _, want := range clusters {
		if got := <-f.woken; got != want {
			f.t.Fatalf("%s was woken, want %s", got, want)
		}
	}
}

func (f fixture) expectPods(cluster string, want ...string) {
	f.t.Helper()
	list, err := f.List(f.t.Context(), pods, ownerNamed(cluster))
	if err != nil {
		f.t.Fatal(err)
	}
	var got []string
	for _, pod := range list {
		got = append(got, pod.GetName())
	}
	slices.Sort(got)
	if diff := cmp.Diff(want, got); diff != "" {
		f.t.Errorf("the pods of %s, -want +got:\n%s", cluster, diff)
	}
}

func (f fixture) get(ref plan.Ref, cluster string) plan.Object {
	f.t.Helper()
	object, err := f.Get(f.t.Context(), ref, ownerNamed(cluster))
	if err != nil {
		f.t.Fatal(err)
	}
	return object
}

func podOf(cluster, name, node string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name, Labels: map[string]string{topology.ClusterLabel: cluster}},
		Spec:       corev1.PodSpec{NodeName: node},
	}
}

func TestAChangeWakesTheClustersThatAnObjectWasAndIsIn(t *testing.T) {
	s := newServer(t, "")
	s.write(watch.Added, podOf("shop", "a", ""))
	s.write(watch.Added, podOf("shop", "b", ""))
	f := start(t, s)
	f.expectPods("shop", "a", "b")

	s.write(watch.Added, podOf("blog", "c", ""))
	f.expectWoken("blog")
	s.write(watch.Modified, podOf("blog", "b", ""))
	f.expectWoken("shop", "blog")
	s.write(watch.Deleted, podOf("blog", "c", ""))
	f.expectWoken("blog")
	f.expectPods("shop", "a")
	f.expectPods("blog", "b")
}

func TestTheCacheIsBehindUntilAWriteArrives(t *testing.T) {
	s := newServer(t, "")
	s.write(watch.Added, podOf("shop", "a", ""))
	f := start(t, s)
	f.expectPods("shop", "a")
	ref := objects.Pod.Ref("default", "b")
	if !f.Behind(ref, "2") {
		t.Error("it is not behind a write that it cannot have seen")
	}
	version := s.write(watch.Added, podOf("shop", "b", ""))
	f.expectWoken("shop")
	if f.Behind(ref, version) {
		t.Error("it is still behind")
	}
}

func TestACordonWakesTheClustersOnTheNodeAndAHeartbeatNone(t *testing.T) {
	s := newServer(t, "")
	left := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "left"}}
	left.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	right := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "right"}}
	for _, object := range []plan.Object{left, right, podOf("shop", "a", "left"), podOf("blog", "b", "right")} {
		s.write(watch.Added, object)
	}
	f := start(t, s)
	f.expectPods("shop", "a")
	if node := f.get(objects.Node.Ref("", "absent"), "shop"); node != nil {
		t.Errorf("got %v for a node that does not exist", node)
	}

	left.Status.Conditions[0].LastHeartbeatTime = metav1.Unix(1e9, 0)
	s.write(watch.Modified, left)
	right.Spec.Unschedulable = true
	s.write(watch.Modified, right)
	f.expectWoken("blog")
	if node := f.get(objects.RefOf(right), "blog").(*corev1.Node); !node.Spec.Unschedulable {
		t.Error("the node is not cordoned")
	}
}

func TestForbiddenNodesAreAnErrorAndNotAWait(t *testing.T) {
	f := start(t, newServer(t, "nodes"))
	if _, err := f.Get(t.Context(), objects.Node.Ref("", "left"), ownerNamed("shop")); !apierrors.IsForbidden(err) {
		t.Errorf("got %v", err)
	}
}

func TestAnObjectWithoutTheLabelIsWatchedWhileAClusterReadsIt(t *testing.T) {
	s := newServer(t, "")
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "tls"}}
	ref := objects.RefOf(secret)
	s.write(watch.Added, secret)
	f := start(t, s)
	for _, cluster := range []string{"shop", "blog"} {
		if f.get(ref, cluster) == nil {
			t.Fatalf("%s does not find the Secret", cluster)
		}
	}
	shop, blog := types.NamespacedName{Namespace: "default", Name: "shop"}, types.NamespacedName{Namespace: "default", Name: "blog"}
	f.KeepOnly(shop, nil)
	f.KeepOnly(blog, map[plan.Ref]plan.Source{ref: plan.Cached})

	s.write(watch.Modified, secret)
	s.write(watch.Deleted, secret)
	f.expectWoken("blog", "blog")
	if got := f.get(ref, "blog"); got != nil {
		t.Errorf("got %v after the deletion", got)
	}
	f.KeepOnly(blog, nil)
	if len(f.named.byRef)+len(f.named.byCluster) > 0 {
		t.Errorf("watches are left: %v, %v", f.named.byRef, f.named.byCluster)
	}
}

func TestAClusterFromAnotherShardIsReadOnceAndThenWatched(t *testing.T) {
	s := newServer(t, "")
	live := &countingReader{Reader: s.config.Live}
	var moved atomic.Bool
	s.config.Live = live
	s.config.Manages = func(_ context.Context, cluster types.NamespacedName) bool {
		return cluster.Name == "shop" || moved.Load()
	}
	s.write(watch.Added, podOf("shop", "a", "left"))
	s.write(watch.Added, podOf("blog", "b", "left"))
	f := start(t, s)
	onNode := func(want ...string) {
		t.Helper()
		got := lo.Map(f.index.clustersOn("left"), func(c types.NamespacedName, _ int) string { return c.Name })
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Errorf("it has whole pods of %v, want %v", got, want)
		}
	}
	f.expectPods("shop", "a")
	onNode("shop")

	moved.Store(true)
	f.expectPods("blog", "b")
	onNode("blog", "shop")
	s.write(watch.Added, podOf("blog", "c", ""))
	s.write(watch.Deleted, podOf("blog", "b", "left"))
	f.expectWoken("blog", "blog")
	f.expectPods("blog", "c")
	if live.lists != 1 {
		t.Errorf("it listed %d times from the API server, want once", live.lists)
	}
}

type countingReader struct {
	client.Reader
	lists int
}

func (r *countingReader) List(ctx context.Context, list client.ObjectList, o ...client.ListOption) error {
	r.lists++
	return r.Reader.List(ctx, list, o...)
}
