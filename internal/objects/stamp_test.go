package objects_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/plan"
)

func stamped[T plan.Object](o T, owner types.UID) T {
	o.SetName("db")
	objects.Stamp(o, owner)
	return o
}

func settings(value string) *corev1.ConfigMap {
	return &corev1.ConfigMap{Data: map[string]string{"a": value}}
}

func TestAPersonsCopyIsNotStamped(t *testing.T) {
	o := stamped(settings("1"), "owner")
	if !objects.Stamped(o) || objects.OwnerOf(o) != "owner" {
		t.Errorf("it is not stamped for its owner: %v", o.Annotations)
	}
	if o.Name = "d"; objects.Stamped(o) {
		t.Error("a copy under another name is stamped")
	}
}

func TestChangeFor(t *testing.T) {
	want := stamped(settings("1"), "owner")
	edited := want.DeepCopy()
	edited.Data["a"] = "2"
	for _, tc := range []struct {
		live    *corev1.ConfigMap
		reason  plan.Reason
		message string
	}{
		{want.DeepCopy(), "", ""},
		{stamped(settings("0"), "owner"), plan.UpdateObject, "apply the spec"},
		{stamped(settings("1"), "earlier"), plan.AdoptObject, "adopt it from an earlier owner of this name"},
		{edited, plan.RepairDrift, "restore data.a"},
	} {
		if got := objects.ChangeFor(want, tc.live); got.Reason != tc.reason || got.Message != tc.message {
			t.Errorf("got %+v, want %s: %s", got, tc.reason, tc.message)
		}
	}
}

// repair writes until nothing is left to change, through a webhook.
func repair(want, live *corev1.ConfigMap, webhook func(*corev1.ConfigMap)) (_ *corev1.ConfigMap, writes int) {
	for change := objects.ChangeFor(want, live); change.Reason != "" && writes < 10; change = objects.ChangeFor(want, live) {
		live = change.Apply(want, live).(*corev1.ConfigMap)
		webhook(live)
		writes++
	}
	return live, writes
}

func TestAWebhookWinsAfterOneRepair(t *testing.T) {
	want, webhook := stamped(settings("1"), "owner"), func(o *corev1.ConfigMap) { o.Data["a"] = "theirs" }
	live := want.DeepCopy()
	webhook(live)
	if _, writes := repair(want, live, webhook); writes != 1 {
		t.Errorf("it took %d writes", writes)
	}
}

func TestAPersonsEditIsRepairedEachTime(t *testing.T) {
	want := stamped(settings("1"), "owner")
	live := want.DeepCopy()
	for range 2 {
		live.Data["a"] = "edited"
		live, _ = repair(want, live, func(*corev1.ConfigMap) {})
		if diff := cmp.Diff(want, live, cmp.Transformer("", func(o *corev1.ConfigMap) [2]map[string]string { return [2]map[string]string{o.Data, o.Annotations} })); diff != "" {
			t.Fatal(diff)
		}
	}
}

func TestApplyTakesBackOurKeysAndKeepsOthers(t *testing.T) {
	live := stamped(decode[corev1.ConfigMap](t, `{"metadata":{"labels":{"old":"1"},"annotations":{"note":"1"}}}`), "owner")
	live.Labels["theirs"], live.UID, live.ResourceVersion, live.Finalizers = "1", "uid", "7", []string{"example.com/hold"}
	want := stamped(decode[corev1.ConfigMap](t, `{"metadata":{"labels":{"new":"1"}}}`), "owner")

	expected := want.DeepCopy()
	expected.Labels["theirs"], expected.UID, expected.ResourceVersion, expected.Finalizers = "1", "uid", "7", live.Finalizers
	if diff := cmp.Diff(plan.Object(expected), objects.ChangeFor(want, live).Apply(want, live)); diff != "" {
		t.Error(diff)
	}
}

func TestApplyKeepsWhatWasAllocated(t *testing.T) {
	live := decode[corev1.Service](t, `{"spec":{"type":"LoadBalancer","clusterIP":"10.0.0.1","ports":[{"name":"sql","port":1,"nodePort":30001},{"name":"old","port":2,"nodePort":30002}]}}`)
	for _, tc := range []struct{ want, sent string }{
		{
			`{"ports":[{"name":"sql","port":1},{"name":"new","port":3}]}`,
			`{"type":"LoadBalancer","clusterIP":"10.0.0.1","ports":[{"name":"sql","port":1},{"name":"new","port":3}]}`, // the server keeps node ports by name
		},
		{`{"type":"ClusterIP"}`, `{"type":"ClusterIP","clusterIP":"10.0.0.1"}`},
		{`{"type":"ExternalName"}`, `{"type":"ExternalName"}`},
	} {
		got := objects.Change{}.Apply(&corev1.Service{Spec: *decode[corev1.ServiceSpec](t, tc.want)}, live).(*corev1.Service)
		if diff := cmp.Diff(*decode[corev1.ServiceSpec](t, tc.sent), got.Spec); diff != "" {
			t.Errorf("%s: %s", tc.want, diff)
		}
	}

	account := decode[corev1.ServiceAccount](t, `{"imagePullSecrets":[{"name":"injected"}]}`)
	if got := (objects.Change{}).Apply(&corev1.ServiceAccount{}, account).(*corev1.ServiceAccount); !cmp.Equal(got.ImagePullSecrets, account.ImagePullSecrets) {
		t.Errorf("the pull secrets are %v", got.ImagePullSecrets)
	}
}
