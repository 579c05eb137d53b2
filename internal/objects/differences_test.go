package objects_test

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	"pgregory.net/rapid"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/plan"
)

func decode[T any](t *testing.T, text string) *T {
	t.Helper()
	out := new(T)
	if err := json.Unmarshal([]byte(text), out); err != nil {
		t.Fatal(err)
	}
	return out
}

func parseUnstructured(t *testing.T, text string) *unstructured.Unstructured {
	t.Helper()
	return &unstructured.Unstructured{Object: *decode[map[string]any](t, text)}
}

func TestDifferences(t *testing.T) {
	containers := func(list string) string { return `{"spec":{"containers":[` + list + `]}}` }
	for _, tc := range []struct {
		name, want, live string
		paths            []string
	}{
		{"defaults", containers(`{"name":"db"}`), containers(`{"name":"db","imagePullPolicy":"Always"}`), nil},
		{"a sidecar in front", containers(`{"name":"db","image":"a"}`), containers(`{"name":"mesh"},{"name":"db","image":"a"}`), nil},
		{"an edit behind a sidecar", containers(`{"name":"db","image":"a"}`), containers(`{"name":"mesh"},{"name":"db","image":"b"}`), []string{"spec.containers[0].image"}},
		{"a missing item", containers(`{"name":"db"},{"name":"exporter"}`), containers(`{"name":"db"}`), []string{"spec.containers[1]"}},
		{"a longer command", containers(`{"name":"db","command":["a"]}`), containers(`{"name":"db","command":["a","b"]}`), []string{"spec.containers[0].command"}},
		{"labels", `{"metadata":{"labels":{"a":"1","b":"2","c":"3"}}}`, `{"metadata":{"labels":{"b":"0","c":"3","d":"4"}},"spec":{}}`, []string{"metadata.labels.a", "metadata.labels.b"}},
		{"status and kind", `{"kind":"Pod","status":{"phase":"Running"}}`, `{"spec":{}}`, nil},
		{"an empty list that was dropped", `{"spec":{"volumes":[]}}`, `{"spec":{}}`, nil},
		{"false made true", `{"spec":{"hostUsers":false}}`, `{"spec":{"hostUsers":true}}`, []string{"spec.hostUsers"}},
		{"a number", `{"spec":{"priority":1}}`, `{"spec":{"priority":2}}`, []string{"spec.priority"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			typed := func(text string) plan.Object { return decode[corev1.Pod](t, text) }
			for form, pair := range map[string][2]plan.Object{
				"typed":                      {typed(tc.want), typed(tc.live)},
				"unstructured":               {parseUnstructured(t, tc.want), parseUnstructured(t, tc.live)},
				"typed against unstructured": {typed(tc.want), parseUnstructured(t, tc.live)},
				"unstructured against typed": {parseUnstructured(t, tc.want), typed(tc.live)},
			} {
				if got := objects.Differences(pair[0], pair[1]); !slices.Equal(got, tc.paths) {
					t.Errorf("%s: got %q, want %q", form, got, tc.paths)
				}
			}
		})
	}
}

func TestRemovingAnExplicitFalseIsADifference(t *testing.T) {
	want := decode[corev1.Pod](t, `{"spec":{"automountServiceAccountToken":false,"securityContext":{"fsGroup":0}}}`)
	if got := objects.Differences(want, &corev1.Pod{}); !slices.Equal(got, []string{"spec.automountServiceAccountToken", "spec.securityContext.fsGroup"}) {
		t.Errorf("got %q", got)
	}
}

func TestAnAdditionToAServicesSelectorIsADifference(t *testing.T) {
	want, live := decode[corev1.Service](t, `{"spec":{"selector":{"a":"1"}}}`), decode[corev1.Service](t, `{"spec":{"selector":{"a":"1","b":"2"}}}`)
	if got := objects.Differences(want, live); !slices.Equal(got, []string{"spec.selector"}) {
		t.Errorf("got %q", got)
	}
}

// anyJSON draws from so few keys and values that two draws overlap.
func anyJSON(t *rapid.T, depth int) any {
	nested := rapid.Custom(func(t *rapid.T) any { return anyJSON(t, depth-1) })
	switch shape := rapid.IntRange(0, 2).Draw(t, "shape"); {
	case depth > 0 && shape == 0:
		return rapid.MapOfN(rapid.SampledFrom([]string{"name", "containers", "a"}), nested, 0, 3).Draw(t, "map")
	case depth > 0 && shape == 1:
		return rapid.SliceOfN(nested, 0, 3).Draw(t, "list")
	}
	return rapid.SampledFrom([]any{nil, "", "db", true, false, int64(0), int64(1), 1.5, []string{"a"}, map[string]string{"name": "db"}}).Draw(t, "value")
}

func TestDifferencesTakesAnyShapes(t *testing.T) {
	pod := decode[corev1.Pod](t, `{"spec":{"containers":[{"name":"db"}]}}`)
	rapid.Check(t, func(t *rapid.T) {
		a := &unstructured.Unstructured{Object: map[string]any{"spec": anyJSON(t, 4)}}
		b := &unstructured.Unstructured{Object: map[string]any{"spec": anyJSON(t, 4)}}
		if paths := objects.Differences(a, a); len(paths) > 0 {
			t.Errorf("it differs from itself at %q", paths)
		}
		for _, pair := range [][2]plan.Object{{a, b}, {a, pod}, {pod, a}} {
			if first, again := objects.Differences(pair[0], pair[1]), objects.Differences(pair[0], pair[1]); !slices.Equal(first, again) {
				t.Errorf("got %q, and then %q", first, again)
			}
		}
	})
}
