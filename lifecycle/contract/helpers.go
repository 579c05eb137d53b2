package contract

import (
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// The suite adds two containers to each member. When it starts, each reads from a ConfigMap whether it is
// to misbehave. While it runs, a file tells it to exit.
const (
	sicknessConfigMap = "contract-sickness"

	// gateContainer is an init container. It does not end in the pod whose name is in the key heldKey.
	gateContainer = "contract-gate"
	heldKey       = "CONTRACT_HELD"
	openFile      = "/dev/shm/contract-open"
	gateScript    = `trap 'exit 1' TERM
while [ "$` + heldKey + `" = "$CONTRACT_POD" ] && [ ! -e ` + openFile + ` ]; do sleep 1 & wait; done`

	// sidecarContainer keeps failing in the pod whose UID is in the key crashingKey.
	sidecarContainer = "contract-sidecar"
	crashingKey      = "CONTRACT_CRASHING"
	crashFile        = "/dev/shm/contract-crash"
	sidecarScript    = `trap 'exit 0' TERM
until [ "$` + crashingKey + `" = "$CONTRACT_POD" ] || [ -e ` + crashFile + ` ]; do sleep 2 & wait; done
rm -f ` + crashFile + `
exit 1`
)

// withHelpers adds the suite's containers to a component's template, and keeps all else in it.
func withHelpers(template *runtime.RawExtension, image string) (*runtime.RawExtension, error) {
	fields := map[string]any{}
	if template != nil {
		text, err := template.MarshalJSON()
		if err != nil {
			return nil, err
		}
		if err := json.Unmarshal(text, &fields); err != nil {
			return nil, fmt.Errorf("the component's template: %w", err)
		}
	}
	if fields == nil { // the template was null
		fields = map[string]any{}
	}
	for list, container := range map[string]corev1.Container{
		"initContainers": helper(gateContainer, image, gateScript, "metadata.name"),
		"containers":     helper(sidecarContainer, image, sidecarScript, "metadata.uid"),
	} {
		added, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&container)
		if err != nil {
			return nil, err
		}
		// A list that is absent or null is empty. The spec's validation has refused any other value.
		containers, _, _ := unstructured.NestedSlice(fields, "spec", list)
		if err := unstructured.SetNestedSlice(fields, append(containers, added), "spec", list); err != nil {
			return nil, fmt.Errorf("the component's template: %w", err)
		}
	}
	text, err := json.Marshal(fields)
	return &runtime.RawExtension{Raw: text}, err
}

// helper returns a container that knows its pod by the given field.
func helper(name, image, script, podField string) corev1.Container {
	return corev1.Container{
		Name: name, Image: image, Command: []string{"sh", "-c", script},
		Env: []corev1.EnvVar{{Name: "CONTRACT_POD", ValueFrom: &corev1.EnvVarSource{
			FieldRef: &corev1.ObjectFieldSelector{APIVersion: "v1", FieldPath: podField},
		}}},
		EnvFrom: []corev1.EnvFromSource{{ConfigMapRef: &corev1.ConfigMapEnvSource{
			LocalObjectReference: corev1.LocalObjectReference{Name: sicknessConfigMap},
		}}},
		// Without a request, a container starts slowly on a busy node, and the member waits for it.
		Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("20m")}},
		SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		},
	}
}
