package apiserver_test

import (
	"errors"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/kubernetes/scheme"
	clienttesting "k8s.io/client-go/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/ballast-k8s/ballast/internal/sim/apiserver"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newClient(t testing.TB) *apiserver.Client {
	c := &apiserver.Client{Server: apiserver.New(scheme.Scheme, time.Unix(1e9, 0))}
	must(t, c.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "ns"}}))
	return c
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "ns", Name: name} }

func statefulSet() *appsv1.StatefulSet {
	labels := map[string]string{"app": "db"}
	return &appsv1.StatefulSet{ObjectMeta: named("db"), Spec: appsv1.StatefulSetSpec{
		Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "db", Image: "db:1"}}},
		},
	}}
}

func merge(patch string) client.Patch { return client.RawPatch(types.MergePatchType, []byte(patch)) }

func TestCreateGivesIdentityAndDefaults(t *testing.T) {
	c, first, second := newClient(t), statefulSet(), statefulSet()
	must(t, c.Create(t.Context(), first))
	must(t, c.Delete(t.Context(), first))
	must(t, c.Create(t.Context(), second))
	if first.UID == "" || first.UID == second.UID {
		t.Errorf("two objects of one name have the UIDs %q and %q", first.UID, second.UID)
	}
	if second.Generation != 1 || *second.Spec.Replicas != 1 || second.Spec.Template.Spec.Containers[0].ImagePullPolicy != corev1.PullIfNotPresent {
		t.Errorf("no generation or defaults: %+v", second)
	}
}

func TestWritesMoveVersionsOnlyAsFarAsTheyMust(t *testing.T) {
	for _, tc := range []struct {
		name, patch string
		status      bool
		version     bool
		generation  int64
	}{
		{name: "nothing", patch: `{"spec":{"replicas":1}}`, generation: 1},
		{name: "a default removed", patch: `{"spec":{"revisionHistoryLimit":null}}`, generation: 1},
		{name: "a label", patch: `{"metadata":{"labels":{"a":"b"}}}`, version: true, generation: 1},
		{name: "the spec", patch: `{"spec":{"replicas":2}}`, version: true, generation: 2},
		{name: "status on the object", patch: `{"status":{"replicas":2}}`, generation: 1},
		{name: "status on its subresource", patch: `{"status":{"replicas":2}}`, status: true, version: true, generation: 1},
		{name: "the spec on the subresource", patch: `{"spec":{"replicas":2}}`, status: true, generation: 1},
	} {
		t.Run(tc.name, func(t *testing.T) {
			c, set := newClient(t), statefulSet()
			must(t, c.Create(t.Context(), set))
			before := set.ResourceVersion
			if tc.status {
				must(t, c.Status().Patch(t.Context(), set, merge(tc.patch)))
			} else {
				must(t, c.Patch(t.Context(), set, merge(tc.patch)))
			}
			if moved := set.ResourceVersion != before; moved != tc.version || set.Generation != tc.generation {
				t.Errorf("new version: %t, generation %d; want %t, %d", moved, set.Generation, tc.version, tc.generation)
			}
		})
	}
}

func TestRefusals(t *testing.T) {
	ctx, c := t.Context(), newClient(t)
	must(t, c.Create(ctx, statefulSet()))
	stale := statefulSet()
	stale.ResourceVersion = "1"
	closed := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "closed"}}
	must(t, errors.Join(c.Create(ctx, closed), c.Delete(ctx, closed)))
	in := func(namespace string) client.Object {
		return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "a"}}
	}
	for _, tc := range []struct {
		name string
		err  error
		is   func(error) bool
	}{
		{"a name that is taken", c.Create(ctx, statefulSet()), apierrors.IsAlreadyExists},
		{"a bad name", c.Create(ctx, &corev1.Secret{ObjectMeta: named("No")}), apierrors.IsInvalid},
		{"no such namespace", c.Create(ctx, in("nowhere")), apierrors.IsNotFound},
		{"a terminating namespace", c.Create(ctx, in("closed")), apierrors.IsForbidden},
		{"a stale update", c.Update(ctx, stale), apierrors.IsConflict},
		{"a stale patch", c.Patch(ctx, statefulSet(), merge(`{"metadata":{"resourceVersion":"1"}}`)), apierrors.IsConflict},
		{"a patch for another UID", c.Patch(ctx, statefulSet(), merge(`{"metadata":{"uid":"x"}}`)), apierrors.IsInvalid},
		{"a deletion of another UID", c.Delete(ctx, statefulSet(), client.Preconditions{UID: new(types.UID("x"))}), apierrors.IsConflict},
		{"an immutable field", c.Patch(ctx, statefulSet(), merge(`{"spec":{"serviceName":"x"}}`)), apierrors.IsInvalid},
	} {
		if !tc.is(tc.err) {
			t.Errorf("%s: got %v", tc.name, tc.err)
		}
	}
}

func TestAFinalizerHoldsADeletedObject(t *testing.T) {
	ctx, c, set := t.Context(), newClient(t), statefulSet()
	set.Finalizers = []string{"example.com/hold"}
	must(t, errors.Join(c.Create(ctx, set), c.Delete(ctx, set), c.Get(ctx, client.ObjectKeyFromObject(set), set)))
	if err := c.Patch(ctx, set, merge(`{"metadata":{"finalizers":["example.com/late"]}}`)); !apierrors.IsInvalid(err) {
		t.Errorf("adding a finalizer after the deletion: %v", err)
	}
	must(t, c.Patch(ctx, set, merge(`{"metadata":{"finalizers":null}}`)))
	if err := c.Get(ctx, client.ObjectKeyFromObject(set), set); !apierrors.IsNotFound(err) {
		t.Errorf("after the last finalizer went: %v", err)
	}
}

func TestEveryTypeOfPatch(t *testing.T) {
	ctx, c := t.Context(), newClient(t)
	must(t, c.Apply(ctx, corev1apply.ConfigMap("a", "ns").WithData(map[string]string{"apply": "1"}), client.FieldOwner("one")))
	err := c.Apply(ctx, corev1apply.ConfigMap("a", "ns").WithData(map[string]string{"apply": "2"}), client.FieldOwner("two"))
	if !apierrors.IsConflict(err) {
		t.Errorf("applying another manager's field: %v", err)
	}
	obj := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"namespace": "ns", "name": "a"}}}
	must(t, c.Patch(ctx, obj, merge(`{"data":{"merge":"1"}}`)))
	must(t, c.Patch(ctx, obj, client.RawPatch(types.StrategicMergePatchType, []byte(`{"data":{"strategic":"1"}}`))))
	must(t, c.Patch(ctx, obj, client.RawPatch(types.JSONPatchType, []byte(`[{"op":"add","path":"/data/json","value":"1"}]`))))
	if data, _, _ := unstructured.NestedStringMap(obj.Object, "data"); len(data) != 4 || data["apply"] != "1" {
		t.Errorf("data is %v, want one key from each patch", data)
	}
}

func TestACacheMovesOnlyWhenSyncedAndKindByKind(t *testing.T) {
	ctx, live := t.Context(), newClient(t)
	cache := apiserver.NewCache(live.Server)
	cached := &apiserver.Client{Server: live.Server, Cache: cache}
	secret, set := &corev1.Secret{ObjectMeta: named("a")}, statefulSet()
	must(t, errors.Join(cached.Create(ctx, secret), cached.Create(ctx, set)))
	expect := func(when string, seesSecret, seesSet bool) {
		t.Helper()
		sees := func(obj client.Object) bool { return cached.Get(ctx, client.ObjectKeyFromObject(obj), obj) == nil }
		if a, b := sees(secret), sees(set); a != seesSecret || b != seesSet {
			t.Errorf("%s: sees the Secret: %t, the StatefulSet: %t", when, a, b)
		}
	}
	expect("before a sync", false, false)
	cache.Hold(apiserver.Secrets, true)
	cache.Sync(func(apiserver.Event) {})
	expect("with Secrets held", false, true)
	cache.Hold(apiserver.Secrets, false)
	cache.Sync(func(apiserver.Event) {})
	expect("caught up", true, true)
}

func TestALostReplyCommitsAndLeavesTheCallersObjectAlone(t *testing.T) {
	live, set, lost := newClient(t), statefulSet(), errors.New("lost")
	c := &apiserver.Client{Server: live.Server, Gate: func(_ apiserver.Request, send func() error) error { return errors.Join(send(), lost) }}
	if err := c.Create(t.Context(), set); !errors.Is(err, lost) || set.UID != "" {
		t.Errorf("got %v and the UID %q", err, set.UID)
	}
	must(t, live.Get(t.Context(), client.ObjectKeyFromObject(set), set))
}

// BenchmarkStore is why the objects are not kept in controller-runtime's fake client.
func BenchmarkStore(b *testing.B) {
	tracker := clienttesting.NewObjectTracker(scheme.Scheme, serializer.NewCodecFactory(scheme.Scheme).UniversalDecoder())
	for _, store := range []struct {
		name string
		client.Client
	}{
		{"simulation", newClient(b)},
		{"fake", fake.NewClientBuilder().Build()},
		{"fake-plain-tracker", fake.NewClientBuilder().WithObjectTracker(tracker).Build()},
	} {
		set := statefulSet()
		must(b, store.Create(b.Context(), set))
		b.Run("update/"+store.name, func(b *testing.B) {
			for i := int32(0); b.Loop(); i++ {
				set.Spec.Replicas = new(i)
				must(b, store.Update(b.Context(), set))
			}
		})
		b.Run("list/"+store.name, func(b *testing.B) {
			for b.Loop() {
				must(b, store.List(b.Context(), &appsv1.StatefulSetList{}, client.InNamespace("ns")))
			}
		})
	}
}
