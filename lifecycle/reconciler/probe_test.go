package reconciler_test

import (
	"context"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/sim/apiserver"
	"github.com/ballast-k8s/ballast/internal/sim/kube"
	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// One worker serves both clusters, and the probes of one ignore even their deadline.
func TestAHangingProbeDelaysNoOtherCluster(t *testing.T) {
	hanging := make(chan string, 100)
	engine := ha.Engine{
		Name: "probed",
		Interpret: func(e ha.Evidence) (g ha.Group) {
			for _, pod := range e.Pods {
				g.Members, g.Ask = append(g.Members, ha.MemberOf(pod)), append(g.Ask, pod.Name)
			}
			return g
		},
		Probe: func(_ context.Context, c ha.Conn, member string) (ha.Report, error) {
			if c.Site.Cluster == "stuck" {
				hanging <- member
				<-t.Context().Done()
			}
			return ha.Report{}, nil
		},
	}
	cluster := kube.New(apiserver.New(scheme.Scheme, time.Unix(1e9, 0)), "node")
	c := &apiserver.Client{Server: cluster.API}
	r, err := reconciler.New(c, reconciler.Options{LiveReader: c, Now: func() time.Time { return cluster.API.Now }, Planner: lifecycle.Planner{Engines: []ha.Engine{engine}}})
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	must(err)
	var owners []*corev1.ConfigMap
	for _, name := range []string{"stuck", "well"} {
		owners = append(owners, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}})
		must(c.Create(t.Context(), owners[len(owners)-1]))
	}

	want := lifecycle.Desired{Spec: topology.Spec{Components: []topology.Component{{Name: "db", Engine: "probed", Image: "db:1", Replicas: new(int32(3))}}}}
	for round, phase := 0, plan.Creating; phase != plan.Running || len(hanging) < 3; round++ {
		if round == 50 {
			t.Fatalf("the other cluster is still %s, and %d probes hang", phase, len(hanging))
		}
		for _, owner := range owners {
			result, err := r.Reconcile(t.Context(), owner, want)
			must(err)
			phase = result.Plan.Phase
		}
		must(cluster.Run())
		if next, due := cluster.NextAlarm(); due {
			cluster.Jump(next)
			must(cluster.Run())
		}
	}
	if result, err := r.Reconcile(t.Context(), owners[0], want); err != nil || result.RequeueAfter == 0 || len(hanging) != 3 {
		t.Errorf("got %v, another look after %v and %d probes; want one probe for each member, and another look", err, result.RequeueAfter, len(hanging))
	}
}
