package oncall

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	lua "github.com/yuin/gopher-lua"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/ha/patroni"
	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/lifecycle/lifecycletest"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler"
	"github.com/ballast-k8s/ballast/topology"
)

type cluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec   topology.Spec   `json:"spec"`
	Status topology.Status `json:"status,omitzero"`
}

func (c *cluster) DeepCopyObject() runtime.Object {
	return &cluster{c.TypeMeta, *c.ObjectMeta.DeepCopy(), *c.Spec.DeepCopy(), *c.Status.DeepCopy()}
}

// served returns a Cluster as the API server would, with the CRD's default for a missing status.
func served(c *cluster) map[string]any {
	var crd, object map[string]any
	lo.Must0(yaml.Unmarshal(lo.Must(os.ReadFile(assets+"../config/crd/ballast.dev_clusters.yaml")), &crd))
	lo.Must0(utiljson.Unmarshal(lo.Must(utiljson.Marshal(c)), &object))
	versions, _, _ := unstructured.NestedSlice(crd, "spec", "versions")
	initial, found, _ := unstructured.NestedMap(versions[0].(map[string]any), "schema", "openAPIV3Schema", "properties", "status", "default")
	if found && object["status"] == nil {
		object["status"] = initial
	}
	object["apiVersion"], object["kind"] = "ballast.dev/v1alpha1", "Cluster"
	lo.Must0(utiljson.Unmarshal(lo.Must(utiljson.Marshal(object)), &object)) // whole numbers become integers
	return object
}

// argoHealth runs the script as Argo CD does, without the standard libraries that it leaves out.
func argoHealth(object map[string]any) (health, message string) {
	state := lua.NewState(lua.Options{SkipOpenLibs: true})
	defer state.Close()
	lua.OpenBase(state)
	state.SetGlobal("obj", luaValue(state, object))
	lo.Must0(state.DoFile(assets + "health.lua"))
	result := state.Get(-1)
	return state.GetField(result, "status").String(), state.GetField(result, "message").String()
}

func luaValue(state *lua.LState, value any) lua.LValue {
	table := state.NewTable()
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value {
			table.RawSetString(key, luaValue(state, item))
		}
	case []any:
		for _, item := range value {
			table.Append(luaValue(state, item))
		}
	case int64:
		return lua.LNumber(value)
	default:
		return lua.LString(fmt.Sprint(value))
	}
	return table
}

func TestGitOpsToolsReadEachStateRightly(t *testing.T) {
	scheme := runtime.NewScheme()
	lo.Must0(clientgoscheme.AddToScheme(scheme))
	scheme.AddKnownTypeWithName(schema.GroupVersionKind{Group: "ballast.dev", Version: "v1alpha1", Kind: "Cluster"}, &cluster{})
	env := lifecycletest.New(t, lifecycletest.Options{Scheme: scheme})
	env.Start(lifecycletest.For(
		func(_ context.Context, c *cluster) (lifecycle.Desired, error) {
			return lifecycle.Desired{Spec: c.Spec}, nil
		},
		func(c *cluster) *topology.Status { return &c.Status },
		reconciler.Options{Planner: lifecycle.Planner{Engines: []ha.Engine{env.Simulate(patroni.Engine(patroni.Options{}))}}}))
	shop := &cluster{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "shop"}, Spec: topology.Spec{Components: []topology.Component{
		{Name: "db", Engine: "patroni", Image: "patroni:4", Replicas: new(int32(3)), Storage: new(resource.MustParse("1Gi"))},
	}}}
	want := func(when string, kstatus status.Status, argo, saying string) {
		t.Helper()
		key := client.ObjectKeyFromObject(shop)
		shop = &cluster{}
		lo.Must0(env.Client().Get(t.Context(), key, shop))
		result := lo.Must(status.Compute(&unstructured.Unstructured{Object: served(shop)}))
		if health, message := argoHealth(served(shop)); result.Status != kstatus || health != argo || !strings.Contains(message, saying) {
			t.Errorf("%s, kstatus says %s and Argo CD %s (%s); want %s and %s (%s)", when, result.Status, health, message, kstatus, argo, saying)
		}
	}
	edit := func(change func(*topology.Spec)) {
		change(&shop.Spec)
		lo.Must0(env.Client().Update(t.Context(), shop))
	}

	lo.Must0(env.Client().Create(t.Context(), shop))
	want("with no status yet", status.InProgressStatus, "Progressing", "waiting for the operator")
	env.Advance(0)
	want("while it is created", status.InProgressStatus, "Progressing", "shop-db")
	env.Settle()
	want("when it runs", status.CurrentStatus, "Healthy", "ready")

	resume := env.System("default", "shop-db").Stall("shop-db-1")
	env.Advance(2 * time.Minute)
	want("with a stalled replica", status.InProgressStatus, "Degraded", "shop-db-1")
	resume()
	env.Settle()
	want("after that", status.CurrentStatus, "Healthy", "ready")

	edit(func(s *topology.Spec) { s.Components[0].Parameters = topology.Parameters{"ttl": "1"} })
	want("before an edit is seen", status.InProgressStatus, "Progressing", "waiting for the operator")
	env.Settle()
	want("when it is refused", status.FailedStatus, "Degraded", "parameters[ttl]")

	edit(func(s *topology.Spec) { s.Components[0].Parameters, s.Stopped = nil, true })
	env.Settle()
	want("when it is stopped", status.InProgressStatus, "Suspended", "")
}
