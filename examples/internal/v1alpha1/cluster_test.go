package v1alpha1_test

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"
)

// pattern returns the CRD's pattern for a field of the spec.
func pattern(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile("../../operator/config/crd/ballast.dev_clusters.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var crd apiextensionsv1.CustomResourceDefinition
	if err := yaml.UnmarshalStrict(text, &crd); err != nil {
		t.Fatal(err)
	}
	schema := crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"]
	for name := range strings.SplitSeq(path, ".") {
		if schema = schema.Properties[name]; schema.Items != nil {
			schema = *schema.Items.Schema
		}
	}
	if schema.Pattern == "" {
		t.Fatalf("%s has no pattern", path)
	}
	return schema.Pattern
}

// One stored object that does not decode stalls the informer that serves all the others.
func TestWhatTheCRDAdmitsDecodes(t *testing.T) {
	for path, into := range map[string]json.Unmarshaler{
		"progressDeadline":        &metav1.Duration{},
		"components.storage":      &resource.Quantity{},
		"components.volumes.size": &resource.Quantity{},
	} {
		admitted := rapid.StringMatching(pattern(t, path))
		t.Run(path, rapid.MakeCheck(func(t *rapid.T) {
			if err := into.UnmarshalJSON([]byte(`"` + admitted.Draw(t, "value") + `"`)); err != nil {
				t.Fatal(err)
			}
		}))
	}
}

func TestTheCRDAdmitsWhatAGoClientWrites(t *testing.T) {
	for path, values := range map[string][]string{
		"progressDeadline":   {(500 * time.Millisecond).String(), (90 * time.Second).String(), (48 * time.Hour).String()},
		"components.storage": {"1Gi", "1536Mi", "500M", "1e9", "1073741824"},
	} {
		admitted := regexp.MustCompile(pattern(t, path))
		for _, value := range values {
			if !admitted.MatchString(value) {
				t.Errorf("%s: %q is refused", path, value)
			}
		}
	}
}
