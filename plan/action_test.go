package plan_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ballast-k8s/ballast/plan"
)

func TestRef(t *testing.T) {
	for ref, want := range map[plan.Ref]struct {
		text string
		kind schema.GroupVersionKind
	}{
		{APIVersion: "v1", Kind: "Pod", Namespace: "prod", Name: "db-0"}: {
			"Pod/db-0", schema.GroupVersionKind{Version: "v1", Kind: "Pod"},
		},
		{APIVersion: "apps/v1", Kind: "StatefulSet"}: {
			"StatefulSet", schema.GroupVersionKind{Group: "apps", Version: "v1", Kind: "StatefulSet"},
		},
	} {
		if got := ref.String(); got != want.text {
			t.Errorf("String = %q, want %q", got, want.text)
		}
		if got := ref.GroupVersionKind(); got != want.kind {
			t.Errorf("GroupVersionKind = %v, want %v", got, want.kind)
		}
	}
}

// The API server compares a precondition that is set but empty, and refuses the request.
func TestPreconditionsSendOnlyWhatIsPinned(t *testing.T) {
	uid, version := types.UID("u"), "7"
	for pinned, want := range map[plan.Preconditions]metav1.Preconditions{
		{}:                                   {},
		{UID: uid}:                           {UID: &uid},
		{ResourceVersion: version}:           {ResourceVersion: &version},
		{UID: uid, ResourceVersion: version}: {UID: &uid, ResourceVersion: &version},
	} {
		if diff := cmp.Diff(&want, pinned.API()); diff != "" {
			t.Errorf("%+v (-want +got):\n%s", pinned, diff)
		}
	}
}
