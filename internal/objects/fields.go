package objects

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/ballast-k8s/ballast/plan"
)

// Ballast owns only the fields of a spec that it renders. A person may have given a Service an allow-list, or an
// autoscaler a Deployment its replicas, and an update keeps those. To tell them from a field that is no longer
// rendered, each write lists the rendered ones in an annotation. That is no part of the object's hash.

// serviceFields are ours on every Service, set or not.
func serviceFields() []string { return []string{"ports", "publishNotReadyAddresses", "selector"} }

// ForCreate returns the copy of a stamped object to send in a create.
func ForCreate(want plan.Object) plan.Object {
	out := Copy(want)
	if _, spec := sharedSpec(want); spec != nil {
		fields := slices.Sorted(maps.Keys(spec))
		if KindOf(want) == Service {
			fields = slices.DeleteFunc(fields, func(field string) bool { return slices.Contains(serviceFields(), field) })
		}
		if len(fields) > 0 {
			Annotate(out, fieldsAnnotation, strings.Join(fields, ","))
		}
	}
	return out
}

// sharedSpec returns a copy of an object's content, and the spec in it. Both are nil unless it has a spec that
// others may add to. Safety rests on every field of a StatefulSet's and of a PodDisruptionBudget's.
func sharedSpec(o plan.Object) (content, spec map[string]any) {
	if kind := KindOf(o); kind == StatefulSet || kind == Budget {
		return nil, nil
	}
	content, _ = runtime.DefaultUnstructuredConverter.ToUnstructured(Copy(o)) // it came from the API, or is going there
	spec, _ = content["spec"].(map[string]any)
	return content, spec
}

// withOthersFields returns a copy of want, with the fields of live's spec that were never rendered.
func withOthersFields(want, live plan.Object) plan.Object {
	out := ForCreate(want)
	listed, known := live.GetAnnotations()[fieldsAnnotation]
	ours := strings.Split(listed, ",")
	if KindOf(want) == Service {
		ours, known = append(ours, serviceFields()...), true
	}
	content, spec := sharedSpec(out)
	if spec == nil || !known { // without the list, any field may be one that is no longer rendered
		return out
	}
	_, theirs := sharedSpec(live)
	for field, value := range theirs {
		if _, rendered := spec[field]; !rendered && !slices.Contains(ours, field) {
			spec[field] = value
		}
	}
	merged := reflect.New(reflect.TypeOf(out).Elem()).Interface().(plan.Object)
	if runtime.DefaultUnstructuredConverter.FromUnstructured(content, merged) != nil {
		return out
	}
	// When a Service changes its type, the server drops the other fields that no longer apply, but refuses these.
	if service, ok := merged.(*corev1.Service); ok && service.Spec.Type != corev1.ServiceTypeLoadBalancer {
		service.Spec.LoadBalancerSourceRanges = nil
		if service.Spec.Type == corev1.ServiceTypeExternalName {
			service.Spec.ClusterIP, service.Spec.ClusterIPs = "", nil
		}
	}
	return merged
}
