package contract

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler"
	"github.com/ballast-k8s/ballast/topology"
)

// system is one cluster in a namespace of its own, with its reconciler and its writer.
type system struct {
	*Cluster
	// suite holds the spec as it is now, and Cluster the component as it was at first.
	suite Suite
	live  client.Client
	// generation is the owner's, after the suite's last edit.
	generation int64
	// serial makes each request and each rollout differ from those before it.
	serial int
	// asked holds the requests that are on the owner.
	asked map[string]string

	journal journal
	writer  writer
	// unreachable holds the name of the member that the reconciler cannot dial, or nil.
	unreachable atomic.Pointer[string]

	stop    context.CancelFunc
	running sync.WaitGroup
}

// newSystem makes the namespace. Whatever happens in start, remove then deletes it.
func newSystem(ctx context.Context, server apiServer, suite Suite) (*system, error) {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "contract-"}}
	if err := server.live.Create(ctx, namespace); err != nil {
		return nil, err
	}
	suite.Spec = *suite.Spec.DeepCopy()
	c := *suite.component().DeepCopy()
	return &system{
		Cluster: &Cluster{Site: ha.Site{Namespace: namespace.Name, Cluster: clusterName, Component: c, Members: c.Size()}, server: server},
		suite:   suite, live: client.NewNamespacedClient(server.live, namespace.Name), asked: map[string]string{}, stop: func() {},
	}, nil
}

// start returns once the cluster is Ready and takes writes. The reconciler and the writer outlast ctx.
func (s *system) start(ctx context.Context) error {
	background, stop := context.WithCancel(context.WithoutCancel(ctx))
	s.stop = stop
	if err := s.startReconciler(background); err != nil {
		return err
	}
	o := s.owner()
	o.Spec = s.suite.Spec
	if err := errors.Join(s.live.Create(ctx, s.sicknessConfigMap()), s.live.Create(ctx, o)); err != nil {
		return err
	}
	s.generation = o.Generation
	// The first start takes longer than any other wait, as the nodes have to pull the images.
	if err := await(ctx, 2*s.suite.Patience, "the new cluster to be Ready", s.viewing(func(_ context.Context, v view) error { return v.healthy() })); err != nil {
		return err
	}
	s.running.Go(func() {
		s.writer.run(background, s.suite.WriteInterval, func(ctx context.Context, n int) error { return s.suite.Write(ctx, s.Cluster, n) })
	})
	return s.awaitWrites(ctx)
}

func (s *system) startReconciler(ctx context.Context) error {
	mgr, err := manager.New(s.server.config, manager.Options{
		Scheme: s.live.Scheme(), Metrics: metricsserver.Options{BindAddress: "0"},
		Cache: cache.Options{DefaultNamespaces: map[string]cache.Config{s.Namespace: {}}},
	})
	if err != nil {
		return err
	}
	s.Client = client.NewNamespacedClient(mgr.GetClient(), s.Namespace)
	r, err := reconciler.New(mgr.GetClient(), reconciler.Options{
		Planner: s.suite.Planner, LiveReader: mgr.GetAPIReader(), Namespaces: []string{s.Namespace}, Dial: s.dial, OnPlan: s.journal.onPlan,
	})
	if err != nil {
		return err
	}
	step := reconciler.Func(r,
		func(_ context.Context, o *owner) (lifecycle.Desired, error) {
			return lifecycle.Desired{Spec: o.Spec}, nil
		},
		func(o *owner) *topology.Status { return &o.Status })
	// Unlike reconciler.For, this leaves the process's metrics alone, so several suites can run at once.
	b := builder.ControllerManagedBy(mgr).For(&owner{}).Named(s.Namespace).WithOptions(controller.Options{
		RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](50*time.Millisecond, 30*time.Second),
	})
	err = r.Watch(mgr, b).Complete(reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		result, err := step.Reconcile(ctx, request)
		if err != nil {
			s.journal.note("the reconcile failed: %v", err)
		}
		return result, err
	}))
	if err != nil {
		return err
	}
	s.running.Go(func() { s.journal.note("the manager has ended: %v", mgr.Start(ctx)) })
	return nil
}

// dial is the reconciler's way to the members. It follows the unreachable member from pod to pod.
func (s *system) dial(ctx context.Context, network, address string) (net.Conn, error) {
	if member := s.unreachable.Load(); member != nil {
		var pod corev1.Pod
		if err := s.live.Get(ctx, client.ObjectKey{Name: *member}, &pod); client.IgnoreNotFound(err) != nil {
			return nil, err
		}
		if leadsTo(address, *member, pod.Status.PodIPs) {
			return nil, fmt.Errorf("dial %s %s: the contract suite has cut the connection", network, address)
		}
	}
	return new(net.Dialer).DialContext(ctx, network, address)
}

func leadsTo(address, member string, ips []corev1.PodIP) bool {
	host, _, _ := net.SplitHostPort(address) // the dialer reports a bad address
	return strings.HasPrefix(host, member+".") || slices.Contains(ips, corev1.PodIP{IP: host})
}

// remove deletes the namespace. It waits for the pods to go, or a connection that Suite.Write has kept
// could carry the next cluster's writes to this one.
func (s *system) remove(ctx context.Context) error {
	s.stop()
	s.running.Wait()
	err := errors.Join(
		client.IgnoreNotFound(s.patch(ctx, s.owner(), fields{"metadata": fields{"finalizers": nil}})),
		s.server.live.Delete(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.Namespace}}))
	if err != nil {
		return err
	}
	return s.await(ctx, "the pods to go", func(ctx context.Context) error {
		var pods corev1.PodList
		if err := s.live.List(ctx, &pods); err != nil || len(pods.Items) == 0 {
			return err
		}
		return fmt.Errorf("%s is still there", pods.Items[0].Name)
	})
}

func (s *system) owner() *owner {
	return &owner{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: clusterName}}
}

func (s *system) sicknessConfigMap() *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: sicknessConfigMap}}
}

type fields = map[string]any

func (s *system) patch(ctx context.Context, object client.Object, merge fields) error {
	text, err := json.Marshal(merge)
	if err != nil {
		return err
	}
	return s.live.Patch(ctx, object, client.RawPatch(types.MergePatchType, text))
}

// edit changes the spec.
func (s *system) edit(ctx context.Context, what string, change func(*topology.Spec, *topology.Component)) error {
	s.journal.note("the suite edits the spec: %s", what)
	change(&s.suite.Spec, s.suite.component())
	o := s.owner()
	err := s.patch(ctx, o, fields{"spec": fields{"stopped": s.suite.Spec.Stopped, "components": s.suite.Spec.Components}})
	s.generation = max(s.generation, o.Generation)
	return err
}

// tellHelpers sets a key of the ConfigMap that the suite's containers read when they start.
func (s *system) tellHelpers(ctx context.Context, key, value string) error {
	return s.patch(ctx, s.sicknessConfigMap(), fields{"data": fields{key: value}})
}

// touch creates a file in one of the suite's containers.
func (s *system) touch(ctx context.Context, member, container, file string) error {
	_, err := s.execIn(ctx, member, container, "sh", "-c", `: >"$0"`, file)
	return err
}

func (s *system) await(ctx context.Context, what string, check func(context.Context) error) error {
	s.journal.note("the suite waits for %s", what)
	return await(ctx, s.suite.Patience, what, check)
}

// drive waits for a step to finish.
func (s *system) drive(ctx context.Context, what string, next step) error {
	return s.await(ctx, what, s.viewing(next))
}

// viewing gives a step a new view each time.
func (s *system) viewing(next step) func(context.Context) error {
	return func(ctx context.Context) error {
		v, err := s.view(ctx)
		if err != nil {
			return err
		}
		return next(ctx, v)
	}
}

// until waits for a view that passes a check.
func (s *system) until(ctx context.Context, what string, check func(view) error) error {
	return s.drive(ctx, what, func(_ context.Context, v view) error { return check(v) })
}
