package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/yaml"

	"github.com/ballast-k8s/ballast/examples/addon/internal/etcd"
	"github.com/ballast-k8s/ballast/examples/addon/internal/v1alpha1"
	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/lifecycle/lifecycletest"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler"
	"github.com/ballast-k8s/ballast/topology"
)

func options() lifecycletest.Options {
	scheme := runtime.NewScheme()
	utilruntime.Must(clientgoscheme.AddToScheme(scheme))
	utilruntime.Must(v1alpha1.AddToScheme(scheme))
	return lifecycletest.Options{Scheme: scheme}
}

// operator is the addon with its real engine. The kit's model runs in the pods, and g answers for them.
func operator(env *lifecycletest.Env, g *gateway) lifecycletest.Operator {
	engine := etcd.Engine()
	engine.Preset = env.Simulate(engine).Preset
	return lifecycletest.Operator{
		For: &v1alpha1.Etcd{},
		New: func(p lifecycletest.Process) (reconcile.Reconciler, error) {
			ballast, err := reconciler.New(p.Client, reconciler.Options{
				Planner: lifecycle.Planner{Engines: []ha.Engine{engine}}, LiveReader: p.LiveReader, Now: p.Now, Parallelism: 1, Dial: g.dial,
			})
			return &EtcdReconciler{Client: p.Client, Ballast: ballast, Home: "etcd-system"}, err
		},
		Spec:       func(o client.Object) (topology.Spec, error) { return desired(o.(*v1alpha1.Etcd), "").Spec, nil },
		Conditions: func(o client.Object) []metav1.Condition { return o.(*v1alpha1.Etcd).Status.Conditions },
	}
}

func kv() *v1alpha1.Etcd {
	return &v1alpha1.Etcd{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "kv"}}
}

var create = lifecycletest.Step{Name: "create", Do: func(env *lifecycletest.Env) error {
	text, err := os.ReadFile("config/sample.yaml")
	e := kv()
	if err == nil {
		err = yaml.UnmarshalStrict(text, e)
	}
	if err != nil {
		return err
	}
	return env.Client().Create(context.Background(), e)
}}

func patch(name, text string) lifecycletest.Step {
	return lifecycletest.Step{Name: name, Do: func(env *lifecycletest.Env) error {
		return env.Client().Patch(context.Background(), kv(), client.RawPatch(types.MergePatchType, []byte(text)))
	}}
}

func scale(members int) lifecycletest.Step {
	return patch(fmt.Sprint("scale-to-", members), fmt.Sprintf(`{"spec":{"members":%d}}`, members))
}

// fixture is the sample, once it is ready.
type fixture struct {
	*testing.T
	env     *lifecycletest.Env
	gateway *gateway
}

func newFixture(t *testing.T) fixture {
	env := lifecycletest.New(t, options())
	f := fixture{t, env, &gateway{env: env}}
	env.Start(operator(env, f.gateway))
	f.play(create, topology.ConditionReady)
	return f
}

func (f fixture) must(err error) {
	if f.Helper(); err != nil {
		f.Fatal(err)
	}
}

func (f fixture) owner() *v1alpha1.Etcd {
	e := kv()
	f.must(f.env.Client().Get(f.Context(), client.ObjectKeyFromObject(e), e))
	return e
}

// play takes a step, and requires the condition, and that etcd was told just these changes.
func (f fixture) play(step lifecycletest.Step, condition string, changes ...string) {
	f.Helper()
	f.gateway.changes = nil
	f.must(step.Do(f.env))
	f.env.Settle()
	f.must(f.gateway.err)
	if conditions := f.owner().Status.Conditions; !meta.IsStatusConditionTrue(conditions, condition) {
		f.Fatalf("%s: not %s: %+v", step.Name, condition, conditions)
	}
	if diff := cmp.Diff(changes, f.gateway.changes); diff != "" {
		f.Errorf("%s: changes (-want +got):\n%s", step.Name, diff)
	}
}

func (f fixture) pods() map[string]types.UID {
	var pods corev1.PodList
	f.must(f.env.Client().List(f.Context(), &pods))
	uids := map[string]types.UID{}
	for _, pod := range pods.Items {
		uids[pod.Name] = pod.UID
	}
	return uids
}

func TestMembersComeAndGoOneAtATime(t *testing.T) {
	f := newFixture(t)
	founders := f.pods()
	f.play(scale(5), topology.ConditionReady, "add kv-etcd-3", "promote kv-etcd-3", "add kv-etcd-4", "promote kv-etcd-4")
	if got := f.owner().Status.Members; got != 5 {
		t.Errorf("status.members = %d, want 5", got)
	}
	f.play(patch("switch over", `{"metadata":{"annotations":{"ballast.dev/switchover":"kv-etcd-3"}}}`), topology.ConditionReady, "transfer-leadership kv-etcd-3")
	f.play(scale(3), topology.ConditionReady, "remove kv-etcd-4", "transfer-leadership kv-etcd-0", "remove kv-etcd-3")
	if diff := cmp.Diff(founders, f.pods()); diff != "" {
		t.Errorf("scaling restarted a member (-before +after):\n%s", diff)
	}
}

func TestRollStopAndStart(t *testing.T) {
	f := newFixture(t)
	f.play(patch("roll", `{"spec":{"image":"etcd:next"}}`), topology.ConditionReady, "transfer-leadership kv-etcd-1")
	f.play(patch("stop", `{"spec":{"stopped":true}}`), topology.ConditionStopped)
	f.play(patch("start smaller", `{"spec":{"stopped":false,"members":2}}`), topology.ConditionReady, "remove kv-etcd-2")
	if acknowledged, lost := f.env.System("default", "kv-etcd").Writes(); acknowledged == 0 || lost > 0 {
		t.Errorf("%d of %d writes are lost", lost, acknowledged)
	}
}

func TestARebuiltMemberIsANewOne(t *testing.T) {
	f := newFixture(t)
	request := fmt.Sprintf(`{"metadata":{"annotations":{"ballast.dev/rebuild":"kv-etcd-1@%s"}}}`, f.owner().Status.Components[0].Identity)
	f.play(patch("rebuild", request), topology.ConditionReady, "remove kv-etcd-1", "add kv-etcd-1", "promote kv-etcd-1")
}

func TestTheNetworkPolicyIsRepairedAndTornDown(t *testing.T) {
	f := newFixture(t)
	c, policy := f.env.Client(), &networkingv1.NetworkPolicy{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "kv-etcd"}}
	f.must(c.Delete(t.Context(), policy))
	f.env.Settle()
	f.must(c.Get(t.Context(), client.ObjectKeyFromObject(policy), policy))

	f.must(c.Delete(t.Context(), kv()))
	f.env.Settle()
	for _, o := range []client.Object{policy, kv()} {
		if err := c.Get(t.Context(), client.ObjectKeyFromObject(o), o); !apierrors.IsNotFound(err) {
			t.Errorf("%T after the deletion: %v", o, err)
		}
	}
}

func TestScalingUnderFaults(t *testing.T) {
	var gateways sync.Map // several Envs run at once
	search := lifecycletest.Search{Sample: 10, Combinations: 2}
	n := lifecycletest.Explore(t, lifecycletest.Scenario{
		Options: options(),
		Operator: func(env *lifecycletest.Env) lifecycletest.Operator {
			g, _ := gateways.LoadOrStore(env, &gateway{env: env})
			return operator(env, g.(*gateway))
		},
		Setup:   []lifecycletest.Step{create},
		Steps:   []lifecycletest.Step{scale(5), scale(3)},
		Changes: []lifecycletest.Step{scale(3), scale(5)},
		Check: func(env *lifecycletest.Env) error {
			g, _ := gateways.LoadAndDelete(env)
			return g.(*gateway).check()
		},
	}, search)
	t.Logf("%d schedules", n)
}

func TestTheWiringFitsInSixtyLines(t *testing.T) {
	text, err := os.ReadFile("controller.go")
	if lines := strings.Count(string(text), "\n"); err != nil || lines > 60 {
		t.Errorf("controller.go has %d lines: %v", lines, err)
	}
}
