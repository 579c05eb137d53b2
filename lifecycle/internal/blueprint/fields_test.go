package blueprint_test

import (
	"testing"

	"github.com/ballast-k8s/ballast/lifecycle/internal/blueprint"
)

func TestTheLongestWholePathNamesAField(t *testing.T) {
	fields := blueprint.Fields{"spec.components[0]": "spec", "spec.components[0].image": "spec.version", "spec.components[0].parameters": "spec.config"}
	for path, want := range map[string]string{
		"spec.components[0].image":           "spec.version",
		"spec.components[0].images":          "spec.images",
		"spec.components[0].parameters[a.b]": "spec.config[a.b]",
		"spec.components[1].image":           "spec.components[1].image",
	} {
		if got := fields.Of(path); got != want {
			t.Errorf("%s is %s, want %s", path, got, want)
		}
	}
}
