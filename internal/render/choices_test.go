package render

import (
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"
)

func TestMisspeltValuesAreFoundAtAnyDepth(t *testing.T) {
	var pod corev1.PodSpec
	if err := yaml.UnmarshalStrict([]byte(`
volumes:
- {name: a, hostPath: {path: /a, type: Dir}}
- {name: b, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}}
containers:
- name: web
  resources: {limits: {memroy: 1Gi, cpu: 1, hugepages-2Mi: 2Mi, example.com/gpu: 1}}
  readinessProbe: {httpGet: {port: 80, scheme: http}}
nodeSelector: {operator: anything}
tolerations: [{operator: Exists}, {effect: NoShedule}]
topologySpreadConstraints: [{whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchExpressions: [{key: a, operator: in}]}}]
`), &pod); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, err := range validateEnums(reflect.ValueOf(pod), field.NewPath("spec")) {
		got = append(got, err.Field)
	}
	want := []string{
		"spec.volumes[0].hostPath.type", "spec.containers[web].resources.limits[memroy]", "spec.containers[web].readinessProbe.httpGet.scheme",
		"spec.tolerations[1].effect", "spec.topologySpreadConstraints[0].labelSelector.matchExpressions[0].operator",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
