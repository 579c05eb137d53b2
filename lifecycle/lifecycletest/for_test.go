package lifecycletest_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/ha/patroni"
	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/lifecycle/lifecycletest"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler"
	"github.com/ballast-k8s/ballast/topology"
)

// Postgres, its scheme, desired and status are what an operator has before it has a test.
type Postgres struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Asleep bool            `json:"asleep"`
	Status topology.Status `json:"status"`
}

func (p *Postgres) DeepCopyObject() runtime.Object {
	return &Postgres{p.TypeMeta, *p.ObjectMeta.DeepCopy(), p.Asleep, *p.Status.DeepCopy()}
}

var scheme = func() *runtime.Scheme {
	s := runtime.NewScheme()
	utilruntime.Must(clientgoscheme.AddToScheme(s))
	s.AddKnownTypes(schema.GroupVersion{Group: "example.com", Version: "v1"}, &Postgres{})
	return s
}()

func desired(_ context.Context, p *Postgres) (lifecycle.Desired, error) {
	return lifecycle.Desired{Spec: topology.Spec{Stopped: p.Asleep, Components: []topology.Component{{
		Name: "pg", Engine: "patroni", Image: "patroni:4", Replicas: new(int32(3)), Storage: new(resource.MustParse("1Gi")),
	}}}}, nil
}

func status(p *Postgres) *topology.Status { return &p.Status }

func TestAFirstTest(t *testing.T) {
	env := lifecycletest.New(t, lifecycletest.Options{Scheme: scheme})
	planner := lifecycle.Planner{Engines: []ha.Engine{env.Simulate(patroni.Engine(patroni.Options{}))}}
	env.Start(lifecycletest.For(desired, status, reconciler.Options{Planner: planner}))

	shop := &Postgres{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "shop"}}
	must(t, env.Client().Create(t.Context(), shop))
	env.Settle()
	for _, patch := range []string{`{"asleep":true}`, `{"asleep":false}`} {
		must(t, env.Client().Patch(t.Context(), shop, client.RawPatch(types.MergePatchType, []byte(patch))))
		env.Settle()
	}
	pg := env.System("default", "shop-pg")
	if _, lost := pg.Writes(); lost > 0 || pg.Primary() != "shop-pg-0" {
		t.Errorf("%q leads, and %d writes are lost", pg.Primary(), lost)
	}
}

// life creates, stops, starts and deletes a Postgres, and returns the operator's requests.
func life(t testing.TB) (requests []string) {
	env := lifecycletest.New(t, lifecycletest.Options{Scheme: scheme})
	planner := lifecycle.Planner{Engines: []ha.Engine{env.Simulate(patroni.Engine(patroni.Options{}))}}
	env.Start(lifecycletest.For(desired, status, reconciler.Options{Planner: planner}))
	shop := &Postgres{ObjectMeta: named("shop")}
	must(t, env.Client().Create(t.Context(), shop))
	for _, patch := range []string{`{}`, `{"asleep":true}`, `{"asleep":false}`} {
		must(t, env.Client().Patch(t.Context(), shop, client.RawPatch(types.MergePatchType, []byte(patch))))
		env.Settle()
	}
	must(t, env.Client().Delete(t.Context(), shop))
	env.Settle()
	for _, r := range env.Requests() {
		requests = append(requests, fmt.Sprint(r.At.Unix(), r))
	}
	return requests
}

func TestEveryRunSendsTheSameRequests(t *testing.T) {
	first := life(t)
	for range 3 {
		if again := life(t); len(first) == 0 || !slices.Equal(first, again) {
			t.Fatalf("one run sent\n%v\nand another\n%v", first, again)
		}
	}
}

func BenchmarkLife(b *testing.B) {
	for b.Loop() {
		life(b)
	}
}
