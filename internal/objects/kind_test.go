package objects_test

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/plan"
)

func TestKindOfAgreesWithTheScheme(t *testing.T) {
	for _, kind := range []objects.Kind{
		objects.Budget, objects.Claim, objects.ConfigMap, objects.Deployment, objects.Endpoints, objects.Job, objects.Namespace, objects.Node,
		objects.Pod, objects.Role, objects.RoleBinding, objects.Secret, objects.Service, objects.ServiceAccount, objects.StatefulSet,
	} {
		ref := kind.Ref("", "")
		empty, err := scheme.Scheme.New(ref.GroupVersionKind())
		if err != nil {
			t.Fatal(err)
		}
		if got := objects.KindOf(empty.(plan.Object)); got != kind || objects.KindAt(ref) != kind {
			t.Errorf("%T is %q, and %v is %q; want %q", empty, got, ref, objects.KindAt(ref), kind)
		}
	}
}

func TestOtherKindsMustNameThemselves(t *testing.T) {
	backup := parseUnstructured(t, `{"apiVersion":"example.com/v1","kind":"Backup","metadata":{"namespace":"a","name":"b"}}`)
	if got, want := objects.RefOf(backup), (plan.Ref{APIVersion: "example.com/v1", Kind: "Backup", Namespace: "a", Name: "b"}); got != want {
		t.Errorf("got %#v, want %#v", got, want)
	}
	if got := objects.KindOf(&corev1.LimitRange{}); got != "" {
		t.Errorf("an object without TypeMeta is a %q", got)
	}
}

func TestCompareOrdersByKindThenName(t *testing.T) {
	want := []plan.Ref{objects.Pod.Ref("a", "y"), objects.Pod.Ref("a", "z"), objects.Pod.Ref("b", "a"), objects.StatefulSet.Ref("a", "a")}
	if got := slices.SortedFunc(slices.Values([]plan.Ref{want[3], want[1], want[2], want[0]}), objects.Compare); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
