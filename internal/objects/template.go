package objects

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// TemplateDifferences returns the paths at which either of two pod templates sets what the other does not. Values
// that the API server would fill in do not count.
func TemplateDifferences(a, b corev1.PodTemplateSpec) []string {
	x, y := withoutDefaults(a), withoutDefaults(b)
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(Differences(x, y), Differences(y, x)))))
}

// serverDefaults are the values that the API server gives the fields of these names in a pod template.
func serverDefaults() map[string]string {
	return map[string]string{
		"dnsPolicy": "ClusterFirst", "schedulerName": "default-scheduler", "terminationGracePeriodSeconds": "30",
		"terminationMessagePath": "/dev/termination-log", "terminationMessagePolicy": "File", "protocol": "TCP",
		"timeoutSeconds": "1", "periodSeconds": "10", "successThreshold": "1", "failureThreshold": "3", "scheme": "HTTP", "path": "/",
		"apiVersion": "v1", "defaultMode": "420", "expirationSeconds": "3600", "divisor": "0", "volumeMode": "Filesystem",
	}
}

func withoutDefaults(t corev1.PodTemplateSpec) *unstructured.Unstructured {
	t = *t.DeepCopy()
	t.Spec.RestartPolicy, t.Spec.DeprecatedServiceAccount = "", ""
	for _, containers := range [][]corev1.Container{t.Spec.InitContainers, t.Spec.Containers} {
		for i, c := range containers {
			name := c.Image[strings.LastIndexByte(c.Image, '/')+1:]
			floating := !strings.Contains(name, ":") || strings.HasSuffix(name, ":latest")
			if floating && c.ImagePullPolicy == corev1.PullAlways || !floating && c.ImagePullPolicy == corev1.PullIfNotPresent {
				containers[i].ImagePullPolicy = ""
			}
		}
	}
	content, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(&t) // an API type
	dropDefaults(content["spec"], serverDefaults())
	return &unstructured.Unstructured{Object: content}
}

func dropDefaults(value any, defaults map[string]string) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			dropDefaults(item, defaults)
		}
	case map[string]any:
		for key, item := range value {
			if usual, has := defaults[key]; has && fmt.Sprint(item) == usual {
				delete(value, key)
			}
			dropDefaults(item, defaults)
		}
	}
}
