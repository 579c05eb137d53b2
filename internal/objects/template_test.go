package objects_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/ballast-k8s/ballast/internal/objects"
)

func TestTemplatesDifferOnlyInWhatSomeoneHasSet(t *testing.T) {
	parse := func(container string) (template corev1.PodTemplateSpec) {
		if err := yaml.UnmarshalStrict([]byte("spec: {containers: [{name: db, image: 'db:1', "+container+"}]}"), &template); err != nil {
			t.Fatal(err)
		}
		return template
	}
	for _, c := range []struct{ a, b, want string }{
		{"", "imagePullPolicy: IfNotPresent, terminationMessagePolicy: File", ""},
		{"ports: [{containerPort: 1}]", "ports: [{containerPort: 1, protocol: TCP}]", ""},
		{"", "imagePullPolicy: Always", "spec.containers[0].imagePullPolicy"},
		{"workingDir: /a", "", "spec.containers[0].workingDir"},
		{"readinessProbe: {periodSeconds: 10}", "readinessProbe: {periodSeconds: 1}", "spec.containers[0].readinessProbe.periodSeconds"},
	} {
		want := []string{c.want}[:min(len(c.want), 1)]
		if diff := cmp.Diff(want, objects.TemplateDifferences(parse(c.a), parse(c.b)), cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%q against %q:\n%s", c.a, c.b, diff)
		}
	}
}
