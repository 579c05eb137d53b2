package lifecycle_test

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/ha/patroni"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/lifecycle/lifecycletest"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// moment is all that one call of Planner.Plan is given.
type moment struct {
	planner lifecycle.Planner
	want    lifecycle.Desired
	got     lifecycle.Observed
	// about is the plan that the operator made then.
	about string
}

func (m moment) plan() plan.Plan { return m.planner.Plan(m.want, m.got) }

func (m moment) clone() moment {
	m.want.Spec, m.got.Owner = *m.want.Spec.DeepCopy(), *m.got.Owner.DeepCopy()
	m.got.Read, m.got.Forbidden, m.got.Reports = maps.Clone(m.got.Read), maps.Clone(m.got.Forbidden), maps.Clone(m.got.Reports)
	m.got.Events = maps.Clone(m.got.Events)
	shared := m.got.Objects
	m.got.Objects = nil
	for _, o := range shared {
		m.got.Objects = append(m.got.Objects, objects.Copy(o))
	}
	return m
}

var corpus struct {
	sync.Once
	moments []moment
}

// moments returns one observation for each different plan of an eventful life.
func moments(t *testing.T) []moment {
	corpus.Do(func() { corpus.moments = captureALife(t) })
	if len(corpus.moments) == 0 {
		t.Fatal("the life could not be captured")
	}
	return corpus.moments
}

func captureALife(t *testing.T) (captured []moment) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	env := lifecycletest.New(t, lifecycletest.Options{Scheme: scenarioScheme})
	planner := lifecycle.Planner{Engines: []ha.Engine{env.Simulate(patroni.Engine(patroni.Options{}))}}
	observer, err := reconciler.New(env.Client(), reconciler.Options{Planner: planner, LiveReader: env.Client(), Now: env.Now})
	must(err)
	seen := map[string]bool{}
	capture := func(owner client.Object, p plan.Plan) {
		if m := (moment{planner: planner, want: lifecycle.Desired{Spec: owner.(*Database).Spec}, about: p.String()}); !seen[m.about] {
			if m.got, err = observer.Observe(t.Context(), objects.Copy(owner), m.want); err == nil { // or the owner has moved on
				seen[m.about], captured = true, append(captured, m.clone())
			}
		}
	}
	desired := func(_ context.Context, d *Database) (lifecycle.Desired, error) {
		return lifecycle.Desired{Spec: d.Spec}, nil
	}
	env.Start(lifecycletest.For(desired, func(d *Database) *topology.Status { return &d.Status }, reconciler.Options{Planner: planner, OnPlan: capture}))

	shop := &Database{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "shop"}, Spec: topology.Spec{
		TerminationPolicy: topology.Delete, CordonPolicy: topology.CordonSwitchover, AutoRollback: true,
		Components: []topology.Component{
			{Name: "pg", Engine: "patroni", Image: "patroni:4", Replicas: new(int32(3)), Storage: new(resource.MustParse("1Gi"))},
			{
				Name: "web", Image: "web:1", Replicas: new(int32(2)), DependsOn: []string{"pg"}, Ports: []topology.Port{{Name: "http", Port: 80}},
				Files: []topology.File{{Path: "/etc/web.conf"}}, RestartOn: []topology.Source{{Kind: "Secret", Name: "shop-pg-credentials"}},
			},
		},
	}}
	must(env.Client().Create(t.Context(), shop))
	env.Settle()
	patch := func(obj client.Object, op, path, value string) {
		t.Helper()
		must(env.Client().Patch(t.Context(), obj, client.RawPatch(types.JSONPatchType, fmt.Appendf(nil, `[{"op":%q,"path":%q,"value":%s}]`, op, path, value))))
		env.Settle()
	}
	set := func(path, value string) { patch(shop, "add", path, value) }
	primary := &corev1.Pod{}
	set("/spec/stopped", "true")
	set("/spec/stopped", "false")
	set("/spec/components/0/image", `"patroni:5"`)
	set("/spec/components/0/storage", `"2Gi"`)
	set("/spec/components/0/parameters", `{"ttl":40}`)
	set("/metadata/annotations/ballast.dev~1switchover", `"shop-pg-2"`)
	set("/metadata/annotations/ballast.dev~1rebuild", fmt.Sprintf(`"shop-pg-1@%s"`, shop.Status.Components[0].Identity))
	set("/metadata/annotations/ballast.dev~1restart", `"web"`)
	set("/spec/components/0/replicas", "2")
	must(env.Client().Get(t.Context(), client.ObjectKey{Namespace: "default", Name: env.System("default", "shop-pg").Primary()}, primary))
	patch(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: primary.Spec.NodeName}}, "add", "/spec/unschedulable", "true")
	set("/spec/maintenanceWindows", `[{"start":"03:00","duration":"1h"}]`)
	set("/spec/components/1/image", `"web:2"`)
	set("/spec/maintenanceWindows", "[]")
	heal := env.CrashLoop("default", "shop-web-1")
	set("/spec/components/1/image", `"web:3"`)
	env.Advance(11 * time.Minute)
	heal()
	patch(shop, "remove", "/spec/components/1", "null")
	must(env.Client().Delete(t.Context(), shop))
	env.Settle()
	return captured
}
