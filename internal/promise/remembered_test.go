package promise_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/ha/patroni"
	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler"
	"github.com/ballast-k8s/ballast/plan"
)

// After each change to a real Patroni's objects, a reconciler that remembers the settled plan must
// plan as a fresh one does. For the changes that members make all day, it must not render.
func TestRememberingASettledPlanChangesNoPlan(t *testing.T) {
	named := func(o client.Object, name string) client.Object { o.SetNamespace("shop"); o.SetName(name); return o }
	lock, config := named(&corev1.ConfigMap{}, "shop-postgres-leader"), named(&corev1.ConfigMap{}, "shop-postgres-config")
	primary, replica := named(&corev1.Pod{}, "shop-postgres-0"), named(&corev1.Pod{}, "shop-postgres-1")
	annotation := func(key, value string) string { return fmt.Sprintf(`{"metadata":{"annotations":{%q:%q}}}`, key, value) }
	s, seen := stored(t, "testdata/stored/v1-postgres.jsonl")
	published := func(key, value string) string {
		var status map[string]json.RawMessage
		must(t, json.Unmarshal([]byte(annotationOf(s.Objects, replica.GetName(), "status")), &status))
		status[key] = json.RawMessage(value)
		text, _ := json.Marshal(status)
		return annotation("status", string(text))
	}
	var position struct {
		At int64 `json:"xlog_location"`
	}
	must(t, json.Unmarshal([]byte(annotationOf(s.Objects, primary.GetName(), "status")), &position))

	for name, change := range map[string]struct {
		object client.Object
		patch  string
	}{
		"routine: the lock is renewed":   {lock, annotation("renewTime", seen.Now.Format(time.RFC3339))},
		"a replica lags a bit":           {replica, published("xlog_location", fmt.Sprint(position.At-4096))},
		"routine: another's annotation":  {replica, annotation("example.com/seen", "yes")},
		"the lock is stale":              {lock, annotation("renewTime", "2000-01-01T00:00:00Z")},
		"the lock moves":                 {lock, annotation("leader", replica.GetName())},
		"the lock loses its label":       {lock, `{"metadata":{"labels":{"ballast.dev/component":null}}}`},
		"the lock is deleted":            {lock, ""},
		"the settings drift":             {config, annotation("config", "{}")},
		"the data is another":            {config, annotation("initialize", "42")},
		"a replica lags far":             {replica, published("xlog_location", "1")},
		"a replica diverges":             {replica, published("timeline", "7")},
		"a replica needs a restart":      {replica, published("pending_restart", "true")},
		"a replica has a stale label":    {replica, `{"metadata":{"labels":{"role":"master"}}}`},
		"a replica has another revision": {replica, annotation("ballast.dev/revision", "0")},
		"a replica is deleted":           {replica, ""},
		"the primary turns unready":      {primary, `{"status":{"conditions":[]}}`},
		"the set is scaled":              {named(&appsv1.StatefulSet{}, "shop-postgres"), `{"spec":{"replicas":4}}`},
		"a Service drifts":               {named(&corev1.Service{}, "shop-postgres"), `{"spec":{"selector":{"role":"x"}}}`},
		"a Secret is deleted":            {named(&corev1.Secret{}, "shop-postgres-credentials"), ""},
		"the spec changes":               {},
	} {
		t.Run(name, func(t *testing.T) {
			owner := &unstructured.Unstructured{}
			owner.SetGroupVersionKind(s.Owner.GroupVersionKind())
			owner.SetUID(s.Owner.UID)
			owner.SetGeneration(s.Owner.Generation)
			owner.SetFinalizers(s.Owner.Finalizers)
			owner.SetAnnotations(s.Owner.Annotations)
			objects := []client.Object{named(owner, s.Owner.Name)}
			for _, o := range s.Objects {
				objects = append(objects, o.DeepCopyObject().(client.Object))
			}
			c := fake.NewClientBuilder().WithObjects(objects...).Build()

			engine, renders := patroni.Engine(patroni.Options{}), 0
			preset := engine.Preset
			engine.Preset = func(site ha.Site) ha.Preset { renders++; return preset(site) }
			engine.Probe = func(context.Context, ha.Conn, string) (ha.Report, error) { return ha.Report{}, errors.ErrUnsupported }
			var got plan.Plan
			o := reconciler.Options{
				LiveReader: c, Planner: lifecycle.Planner{Engines: []ha.Engine{engine}}, Now: func() time.Time { return seen.Now },
				OnPlan: func(_ client.Object, p plan.Plan) { got = p },
			}
			r, err := reconciler.New(client.NewDryRunClient(c), o)
			must(t, err)
			want := lifecycle.Desired{Spec: *s.Spec.DeepCopy()}
			_, err = r.Reconcile(t.Context(), owner, want)
			must(t, err)
			settled := got.String()

			switch patch := client.RawPatch(types.MergePatchType, []byte(change.patch)); {
			case change.object == nil:
				want.Spec.Stopped = true
			case change.patch == "":
				must(t, c.Delete(t.Context(), change.object))
			case strings.HasPrefix(change.patch, `{"status"`):
				must(t, c.Status().Patch(t.Context(), change.object.DeepCopyObject().(client.Object), patch))
			default:
				must(t, c.Patch(t.Context(), change.object.DeepCopyObject().(client.Object), patch))
			}
			fresh, err := reconciler.New(c, o)
			must(t, err)
			observed, err := fresh.Observe(t.Context(), owner, want)
			must(t, err)
			observed.Last = &plan.Plan{} // as after the settled plan, which has no waits
			afresh := o.Planner.Plan(want, observed)

			renders = 0
			_, err = r.Reconcile(t.Context(), owner, want)
			must(t, err)
			if routine := strings.HasPrefix(name, "routine"); routine != (renders == 0) || routine && got.String() != settled {
				t.Errorf("%d renders, and the plan is\n%s", renders, got)
			}
			if diff := cmp.Diff(afresh.String(), got.String()); diff != "" {
				t.Errorf("-fresh +remembering:\n%s", diff)
			}
		})
	}
}

func annotationOf(objects []plan.Object, name, key string) string {
	for _, o := range objects {
		if o.GetName() == name && o.GetAnnotations()[key] != "" {
			return o.GetAnnotations()[key]
		}
	}
	return ""
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
