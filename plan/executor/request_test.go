package executor_test

import (
	"context"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/plan/executor"
)

func ref(kind, name string) plan.Ref {
	return plan.Ref{APIVersion: "v1", Kind: kind, Namespace: "prod", Name: name}
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "prod", Name: name} }

func configMap(name string) *corev1.ConfigMap { return &corev1.ConfigMap{ObjectMeta: named(name)} }

func cluster(objects ...client.Object) *fake.ClientBuilder {
	return fake.NewClientBuilder().WithObjects(objects...)
}

// exists reads the object into itself, and reports whether it was there.
func exists(t *testing.T, c client.Client, object client.Object) bool {
	t.Helper()
	err := c.Get(t.Context(), client.ObjectKeyFromObject(object), object)
	if client.IgnoreNotFound(err) != nil {
		t.Fatal(err)
	}
	return err == nil
}

// apply applies a plan of one action.
func apply(t *testing.T, c client.Client, a plan.Action) (executor.Outcome, error) {
	t.Helper()
	outcomes, err := executor.Executor{Client: c}.Apply(t.Context(), plan.Plan{Actions: []plan.Action{a}})
	return outcomes[0], err
}

func mustApply(t *testing.T, c client.Client, a plan.Action) executor.Outcome {
	t.Helper()
	outcome, err := apply(t, c, a)
	if err != nil || !outcome.Applied {
		t.Fatalf("applied = %t, error = %v", outcome.Applied, err)
	}
	return outcome
}

func TestWritesReturnTheAnswerAndLeaveThePlanAlone(t *testing.T) {
	c := cluster().Build()
	object := configMap("a")
	for _, verb := range []plan.Verb{plan.Create, plan.Update} {
		object.Data = map[string]string{"by": string(verb)}
		before := object.DeepCopy()
		answer := mustApply(t, c, plan.Action{Verb: verb, Object: object}).Object
		if diff := cmp.Diff(before, object); diff != "" {
			t.Errorf("%s changed the plan:\n%s", verb, diff)
		}
		if !exists(t, c, object) || object.Data["by"] != string(verb) {
			t.Errorf("after %s, the data is %v", verb, object.Data)
		}
		if got := answer.GetResourceVersion(); got != object.ResourceVersion {
			t.Errorf("%s answered version %q, want %q", verb, got, object.ResourceVersion)
		}
	}
}

func TestGenerateFillsEmptyKeysWithFreshValues(t *testing.T) {
	seen := map[string]bool{}
	for _, data := range []map[string][]byte{nil, {"password": nil}, {"username": []byte("app"), "key": []byte("kept")}} {
		c := cluster().Build()
		planned := &corev1.Secret{ObjectMeta: named("a"), Data: data}
		before := planned.DeepCopy()
		generate := []string{"password", "key"}
		mustApply(t, c, plan.Action{Verb: plan.Create, Object: planned, Generate: generate})
		if diff := cmp.Diff(before, planned); diff != "" {
			t.Errorf("the plan changed:\n%s", diff)
		}

		stored := &corev1.Secret{ObjectMeta: named("a")}
		exists(t, c, stored)
		for key, want := range data {
			if got := stored.Data[key]; want != nil && string(got) != string(want) {
				t.Errorf("%s = %q, want it left as %q", key, got, want)
			}
		}
		for _, key := range generate {
			value := string(stored.Data[key])
			if data[key] == nil && (len(value) < 26 || seen[value]) {
				t.Errorf("%s = %q, want a long value of its own", key, value)
			}
			seen[value] = true
		}
	}
}

func TestPatchMerges(t *testing.T) {
	object := configMap("a")
	object.Data = map[string]string{"kept": "1", "dropped": "1"}
	c := cluster(object).Build()
	answer := mustApply(t, c, plan.Action{
		Verb: plan.Patch, Target: ref("ConfigMap", "a"), Patch: []byte(`{"data":{"dropped":null,"added":"1"}}`),
	}).Object

	want := map[string]string{"kept": "1", "added": "1"}
	stored := configMap("a")
	exists(t, c, stored)
	answered, _, _ := unstructured.NestedStringMap(answer.(*unstructured.Unstructured).Object, "data")
	if !cmp.Equal(want, stored.Data) || !cmp.Equal(want, answered) {
		t.Errorf("stored %v and answered %v, want %v", stored.Data, answered, want)
	}
}

func TestDeleteSendsPreconditionsAndPropagation(t *testing.T) {
	for orphan, propagation := range map[bool]metav1.DeletionPropagation{
		false: metav1.DeletePropagationBackground,
		true:  metav1.DeletePropagationOrphan,
	} {
		var sent client.DeleteOptions
		object := configMap("a")
		c := cluster(object).WithInterceptorFuncs(interceptor.Funcs{
			Delete: func(ctx context.Context, c client.WithWatch, o client.Object, opts ...client.DeleteOption) error {
				sent.ApplyOptions(opts)
				return c.Delete(ctx, o, opts...)
			},
		}).Build()
		exists(t, c, object)
		pins := plan.Preconditions{UID: "u1", ResourceVersion: object.ResourceVersion}
		outcome := mustApply(t, c, plan.Action{Verb: plan.Delete, Target: ref("ConfigMap", "a"), Preconditions: pins, Orphan: orphan})

		want := client.DeleteOptions{Preconditions: pins.API(), PropagationPolicy: &propagation}
		if diff := cmp.Diff(want, sent); diff != "" {
			t.Errorf("options (-want +got):\n%s", diff)
		}
		if exists(t, c, object) || outcome.Object != nil {
			t.Errorf("the object is still there, or was returned as %v", outcome.Object)
		}
	}
}

func TestRemovingWhatIsGoneSucceeds(t *testing.T) {
	for _, verb := range []plan.Verb{plan.Delete, plan.Evict} {
		pod := &corev1.Pod{ObjectMeta: named("a")}
		c := cluster(pod).Build()
		for range 2 {
			mustApply(t, c, plan.Action{Verb: verb, Target: ref("Pod", "a")})
			if exists(t, c, pod) {
				t.Errorf("%s left the pod", verb)
			}
		}
	}
}
