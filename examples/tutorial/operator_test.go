package main

import (
	"context"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/ha/patroni"
	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/lifecycle/lifecycletest"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler"
	"github.com/ballast-k8s/ballast/topology"
)

// operator is what main runs, with a model of Patroni in place of the real one.
func operator(env *lifecycletest.Env) lifecycletest.Operator {
	engine := env.Simulate(patroni.Engine(patroni.Options{}))
	return lifecycletest.For(desired, status, reconciler.Options{
		Planner: lifecycle.Planner{Engines: []ha.Engine{engine}},
	})
}

func options(t *testing.T) lifecycletest.Options {
	scheme := runtime.NewScheme()
	if err := addToScheme(scheme); err != nil {
		t.Fatal(err)
	}
	return lifecycletest.Options{Scheme: scheme}
}

func shop() *Database {
	return &Database{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "shop"},
		Spec:       DatabaseSpec{Image: "patroni:1", Instances: 3, StorageGiB: 1},
	}
}

// A Step is something that a user does.
var (
	create = lifecycletest.Step{Name: "create", Do: func(env *lifecycletest.Env) error {
		return env.Client().Create(context.Background(), shop())
	}}
	upgrade = patch("upgrade", `{"spec":{"image":"patroni:2"}}`)
	stop    = patch("stop", `{"spec":{"stopped":true}}`)
	start   = patch("start", `{"spec":{"stopped":false}}`)
)

func patch(name, body string) lifecycletest.Step {
	return lifecycletest.Step{Name: name, Do: func(env *lifecycletest.Env) error {
		return env.Client().Patch(context.Background(), shop(), client.RawPatch(types.MergePatchType, []byte(body)))
	}}
}

func TestLifecycle(t *testing.T) {
	env := lifecycletest.New(t, options(t))
	env.Start(operator(env))
	postgres := env.System("default", "shop-postgres")

	for _, tc := range []struct {
		step      lifecycletest.Step
		condition string
		primary   string
	}{
		{create, topology.ConditionReady, "shop-postgres-0"},
		{upgrade, topology.ConditionReady, "shop-postgres-1"}, // after one switchover
		{stop, topology.ConditionStopped, ""},
		{start, topology.ConditionReady, "shop-postgres-1"}, // the last primary starts first
	} {
		if err := tc.step.Do(env); err != nil {
			t.Fatal(err)
		}
		env.Settle()

		db := shop()
		if err := env.Client().Get(t.Context(), client.ObjectKeyFromObject(db), db); err != nil {
			t.Fatal(err)
		}
		if !meta.IsStatusConditionTrue(db.Status.Conditions, tc.condition) {
			t.Fatalf("after %s: not %s: %+v", tc.step.Name, tc.condition, db.Status.Conditions)
		}
		if got := postgres.Primary(); got != tc.primary {
			t.Errorf("after %s: the primary is %q, want %q", tc.step.Name, got, tc.primary)
		}
	}
	if acknowledged, lost := postgres.Writes(); acknowledged == 0 || lost > 0 {
		t.Errorf("%d of %d acknowledged writes are lost", lost, acknowledged)
	}
}
