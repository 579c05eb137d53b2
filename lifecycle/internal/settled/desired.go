package settled

import (
	"maps"
	"reflect"
	"slices"

	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/plan"
)

// copyDesired returns a copy that shares nothing with want.
func copyDesired(want lifecycle.Desired) lifecycle.Desired {
	out := lifecycle.Desired{Spec: *want.Spec.DeepCopy(), Namespace: want.Namespace, Fields: maps.Clone(want.Fields)}
	out.Deployments = lo.MapValues(want.Deployments, func(list []*appsv1.Deployment, _ string) []*appsv1.Deployment {
		return lo.Map(list, func(d *appsv1.Deployment, _ int) *appsv1.Deployment { return d.DeepCopy() })
	})
	if len(want.Objects) > 0 {
		out.Objects = make(map[string][]plan.Object, len(want.Objects))
	}
	for component, list := range want.Objects {
		copies := make([]plan.Object, len(list))
		for i, object := range list {
			if object != nil { // a plan for a deleted owner can be settled although its spec is invalid
				copies[i], _ = object.DeepCopyObject().(plan.Object)
			}
		}
		out.Objects[component] = copies
	}
	return out
}

// sameDesired compares the values themselves. Their JSON would not do: typed objects usually leave
// their kind empty, so a Secret and a ConfigMap can look alike.
func sameDesired(was, is lifecycle.Desired) bool {
	sameObject := func(a, b plan.Object) bool { return reflect.DeepEqual(a, b) }
	sameList := func(a, b []plan.Object) bool { return slices.EqualFunc(a, b, sameObject) }
	sameDeployments := func(a, b []*appsv1.Deployment) bool { return len(a)+len(b) == 0 || reflect.DeepEqual(a, b) }
	return is.Err == nil && was.Namespace == is.Namespace && maps.Equal(was.Fields, is.Fields) &&
		maps.EqualFunc(was.Deployments, is.Deployments, sameDeployments) &&
		reflect.DeepEqual(&was.Spec, &is.Spec) && maps.EqualFunc(was.Objects, is.Objects, sameList)
}

// ownerMetadata leaves out the managed fields, which are large and which no rule reads.
func ownerMetadata(got lifecycle.Observed) *metav1.ObjectMeta {
	owner := got.Owner.ObjectMeta
	owner.ManagedFields, owner.ResourceVersion = nil, "" // the version only guards actions
	return &owner
}
