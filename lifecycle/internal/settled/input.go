package settled

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/plan"
)

// input is one object that a plan was made from.
//
// For most objects, any new resource version calls for a new plan. The exceptions are those that
// members write all day: their pods, and the engine's state. The planner reads only a part of
// these, and that part is compared. The rest counts through the engine's answers.
type input struct {
	ref     plan.Ref
	version string
	// object is nil unless it is one of the exceptions.
	object plan.Object
}

// inputOf is told whether the planner reads the object's content only through an engine.
func inputOf(ref plan.Ref, object plan.Object, engineState bool) input {
	in := input{ref: ref, version: object.GetResourceVersion()}
	_, isPod := object.(*corev1.Pod)
	if (isPod || engineState) && !objects.Stamped(object) { // what Ballast rendered, it checks for drift
		in.object = object
	}
	return in
}

// isVersion reports whether the object is known to be the very version that was read.
func (in input) isVersion(object plan.Object) bool {
	return in.version != "" && in.version == object.GetResourceVersion()
}

// matches reports whether the planner itself would read the same in this version of the object.
func (in input) matches(object plan.Object) bool {
	if in.isVersion(object) {
		return true
	}
	if in.object == nil || objects.Stamped(object) || !sameMetadata(in.object, object) {
		return false
	}
	was, wasPod := in.object.(*corev1.Pod)
	is, isPod := object.(*corev1.Pod)
	if !wasPod || !isPod {
		return wasPod == isPod
	}
	return samePod(was, is)
}

// updatedTo returns the input for a version that matches.
func (in input) updatedTo(object plan.Object) input {
	in.version = object.GetResourceVersion()
	if in.object != nil {
		in.object = object
	}
	return in
}

// sameMetadata compares what the planner reads of any object, whatever its content.
func sameMetadata(a, b plan.Object) bool {
	return a.GetUID() == b.GetUID() &&
		a.GetGeneration() == b.GetGeneration() &&
		a.GetDeletionTimestamp().Equal(b.GetDeletionTimestamp()) &&
		maps.Equal(a.GetLabels(), b.GetLabels()) &&
		slices.Equal(a.GetFinalizers(), b.GetFinalizers()) &&
		reflect.DeepEqual(a.GetOwnerReferences(), b.GetOwnerReferences())
}

// samePod ignores the annotations that are neither Ballast's nor Kubernetes'. Members publish
// their positions in those.
func samePod(a, b *corev1.Pod) bool {
	return maps.Equal(plannerAnnotations(a), plannerAnnotations(b)) &&
		reflect.DeepEqual(&a.Status, &b.Status) &&
		reflect.DeepEqual(&a.Spec, &b.Spec)
}

func plannerAnnotations(pod *corev1.Pod) map[string]string {
	read := map[string]string{}
	for key, value := range pod.Annotations {
		if strings.HasPrefix(key, "ballast.dev/") || strings.Contains(key, "kubernetes.io/") {
			read[key] = value
		}
	}
	return read
}

func indexByRef(list []plan.Object) map[plan.Ref]plan.Object {
	byRef := make(map[plan.Ref]plan.Object, len(list))
	for _, object := range list {
		byRef[objects.RefOf(object)] = object
	}
	return byRef
}
