package objects

import (
	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/ballast-k8s/ballast/plan"
)

// referenceKinds maps the JSON keys by which a pod spec names another object to the kind of
// that object. The value is the name, an object with a name, or a list of those.
func referenceKinds() map[string]string {
	return map[string]string{
		"secret": "Secret", "secretName": "Secret", "secretRef": "Secret", "secretKeyRef": "Secret",
		"nodePublishSecretRef": "Secret", "imagePullSecrets": "Secret",
		"configMap": "ConfigMap", "configMapRef": "ConfigMap", "configMapKeyRef": "ConfigMap",
		"serviceAccountName": "ServiceAccount", "subdomain": "Service",
		"resourceClaimName": "ResourceClaim", "resourceClaimTemplateName": "ResourceClaimTemplate",
		"secretProviderClass": "SecretProviderClass",
	}
}

// Named is an object that another in its namespace refers to. Kind has no group.
type Named struct{ Kind, Name string }

// References returns what the pod specs in an object refer to, wherever in the object they are.
func References(o plan.Object) []Named {
	content, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(o) // it came from the API, or is going there
	kinds := referenceKinds()
	var found []Named
	var walk func(key string, value any)
	walk = func(key string, value any) {
		switch value := value.(type) {
		case string:
			if kinds[key] != "" {
				found = append(found, Named{kinds[key], value})
			}
		case []any:
			for _, item := range value {
				walk(key, item)
			}
		case map[string]any:
			for inner, item := range value {
				walk(lo.Ternary(inner == "name", key, inner), item)
			}
		}
	}
	walk("", content["spec"])
	return found
}
