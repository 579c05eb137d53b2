package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/ha/patroni"
	"github.com/ballast-k8s/ballast/internal/e2e/harness"
	"github.com/ballast-k8s/ballast/lifecycle"
)

// counted leaves out events and watches. The operator takes no lease here.
func counted(r harness.Request) bool { return !r.Watch && r.Resource != "events" }

// creation is how long a new cluster took to be ready, and to have both replicas streaming as well.
type creation struct{ ready, streaming time.Duration }

func (c creation) plus(d creation) creation {
	return creation{c.ready + d.ready, c.streaming + d.streaming}
}

func (c creation) String() string {
	return fmt.Sprintf("ready at %.1f s and streaming at %.1f s", c.ready.Seconds(), c.streaming.Seconds())
}

// BenchmarkCreate compares creating postgres.yaml with applying its objects directly. The one is
// ready when its status says so, the other when its three pods are. It also counts the operator's requests.
func BenchmarkCreate(b *testing.B) {
	var operated, direct creation
	var requests int
	createBothWays(b) // the nodes pull the image
	for b.Loop() {
		took, bare, sent := createBothWays(b)
		operated, direct, requests = operated.plus(took), direct.plus(bare), max(requests, sent)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(requests), "requests-at-most")
	b.ReportMetric(operated.ready.Seconds()/float64(b.N), "s-to-ready/operator")
	b.ReportMetric(operated.streaming.Seconds()/float64(b.N), "s-to-streaming/operator")
	b.ReportMetric(operated.ready.Seconds()/direct.ready.Seconds(), "ready-ratio")
	b.ReportMetric(operated.streaming.Seconds()/direct.streaming.Seconds(), "streaming-ratio")
}

// finish is called at the moment when the cluster is ready.
func finish(c *harness.Cluster, began time.Time) (took creation) {
	took.ready = time.Since(began)
	for _, pod := range c.Pods() {
		if pod.Labels["role"] == "master" {
			(&postgres{Cluster: c}).waitStreaming(pod.Name)
			took.streaming = time.Since(began)
			return took
		}
	}
	c.Fatal("the pods are ready, but none leads")
	return took
}

func createBothWays(b *testing.B) (operated, direct creation, requests int) {
	e := harness.New(b)
	operator := e.StartOperator()
	e.Eventually("the operator's watches", func() error {
		watches := operator.RequestsSince(0, func(r harness.Request) bool { return r.Watch && r.Accepted() })
		for _, resource := range []string{"clusters", "statefulsets", "pods", "configmaps", "rolebindings", "nodes"} {
			if !slices.ContainsFunc(watches, func(r harness.Request) bool { return r.Resource == resource }) {
				return fmt.Errorf("none is on %s", resource)
			}
		}
		return nil
	})
	first := len(operator.Requests())
	c := e.Apply("postgres.yaml")
	began := time.Now()
	c.Await("Ready")
	operated = finish(c, began)
	e.Consistently("Ready", 3*time.Second, func() error { return c.Is("Ready", "") })
	sent := operator.RequestsSince(first, counted)
	c.Delete("Background")
	c.WaitDeleted()
	operator.Kill()

	direct = applyDirectly(e, c)
	e.Step("the operator took %d requests, %v, and was %v; the bare objects were %v", len(sent), byKind(sent), operated, direct)
	return operated, direct, len(sent)
}

// applyDirectly creates the cluster's objects all at once, and removes the pods again.
func applyDirectly(e *harness.Env, c *harness.Cluster) creation {
	engine := patroni.Engine(patroni.Options{})
	objects, errs := lifecycle.Planner{Engines: []ha.Engine{engine}}.Render(e.Namespace, c.Name, lifecycle.Desired{Spec: c.Spec})
	e.Must(errs.ToAggregate())
	site := ha.Site{Namespace: e.Namespace, Cluster: c.Name, Component: c.Spec.Components[0], Members: 3}
	objects = append(engine.Amend(ha.Evidence{Site: site}), objects...)

	began := time.Now()
	for _, o := range objects {
		if secret, ok := o.(*corev1.Secret); ok {
			secret.StringData = map[string]string{"password": "a", "api-password": "b", "replication-password": "c"}
		}
		e.Must(e.Client.Create(e.Context(), o))
	}
	e.AwaitPods(func(pods map[string]*corev1.Pod) bool { return readyOf(pods) == 3 })
	took := finish(c, began)
	moveWindow(e, window{})
	e.AwaitPods(func(pods map[string]*corev1.Pod) bool { return len(pods) == 0 })
	return took
}

func readyOf(pods map[string]*corev1.Pod) (n int) {
	for _, pod := range pods {
		if ha.MemberOf(pod).Ready {
			n++
		}
	}
	return n
}

func moveWindow(e *harness.Env, to window) {
	set := &appsv1.StatefulSet{}
	set.Name = workload
	e.Must(e.Client.Patch(e.Context(), set, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"replicas":%d,"ordinals":{"start":%d}}}`, to.replicas, to.start))))
}

// BenchmarkRequests counts the operator's requests in a rollout, and in a stop with the start that follows it. It also
// counts the calls of the planner in the rollout.
func BenchmarkRequests(b *testing.B) {
	p := newLonePostgres(b)
	p.operator.Kill()
	address := p.FreeAddress()
	p.operator = p.StartOperator("--metrics-bind-address=" + address)
	p.Eventually("the new operator's first plans", func() error {
		if plansAt(p.Env, address) == 0 {
			return errors.New("it has made none")
		}
		return nil
	})
	p.Consistently("Ready", 3*time.Second, func() error { return p.Is("Ready", "") })
	count := func(what string, change func()) int {
		first := len(p.operator.Requests())
		change()
		p.Consistently("Ready", 3*time.Second, func() error { return p.Is("Ready", "") })
		sent := p.operator.RequestsSince(first, counted)
		p.Step("%s took %d requests: %v", what, len(sent), byKind(sent))
		return len(sent)
	}
	var rollout, restart, plans int
	for release := 2; b.Loop(); release++ {
		rollout = max(rollout, count("a rollout", func() {
			before := plansAt(p.Env, address)
			p.wantRollout(func() { p.release(strconv.Itoa(release)) })
			plans = max(plans, plansAt(p.Env, address)-before)
		}))
		primary := p.primary()
		restart = max(restart, count("a stop and a start", func() { p.stop(primary); p.start(primary) }))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(rollout), "rollout-at-most")
	b.ReportMetric(float64(restart), "stop-start-at-most")
	b.ReportMetric(float64(plans), "rollout-plans-at-most")
}

// plansAt returns how often the operator that serves its metrics there has called the planner.
func plansAt(e *harness.Env, address string) (plans int) {
	e.Eventually("the operator's metrics", func() (err error) { plans, err = counter(address, "ballast_plans_total"); return err })
	return plans
}

func byKind(sent []harness.Request) map[string]int {
	return lo.CountValuesBy(sent, func(r harness.Request) string { return lo.Ternary(r.Method == http.MethodGet, "reads", r.Resource) })
}
