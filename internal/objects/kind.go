// Package objects identifies, hashes and compares Kubernetes objects, without a client or a scheme.
//
// Its main job is to decide whether a live object must be written. Comparing it with the desired
// object for equality does not work, because the API server, webhooks and users all add to it.
// Instead, [Stamp] annotates each desired object with a hash of its content, and [ChangeFor] checks
// two things. A different hash means that the spec has changed. With the same hash, a desired value
// that the live object lacks means that it has drifted. [Change.Apply] then builds the update,
// which keeps the labels and annotations that others have added.
package objects

import (
	"cmp"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/ballast-k8s/ballast/plan"
)

// Kind is an API version and a kind, joined by a slash.
type Kind string

// The kinds that are recognized by their Go type, because typed clients leave TypeMeta empty.
const (
	Budget         Kind = "policy/v1/PodDisruptionBudget"
	Claim          Kind = "v1/PersistentVolumeClaim"
	ConfigMap      Kind = "v1/ConfigMap"
	Deployment     Kind = "apps/v1/Deployment"
	Endpoints      Kind = "v1/Endpoints"
	Job            Kind = "batch/v1/Job"
	Namespace      Kind = "v1/Namespace"
	Node           Kind = "v1/Node"
	Pod            Kind = "v1/Pod"
	Role           Kind = "rbac.authorization.k8s.io/v1/Role"
	RoleBinding    Kind = "rbac.authorization.k8s.io/v1/RoleBinding"
	Secret         Kind = "v1/Secret"
	Service        Kind = "v1/Service"
	ServiceAccount Kind = "v1/ServiceAccount"
	StatefulSet    Kind = "apps/v1/StatefulSet"
)

// KindOf returns an object's kind, or "" if neither its Go type nor its TypeMeta identifies it.
func KindOf(o plan.Object) Kind {
	switch o.(type) {
	case *policyv1.PodDisruptionBudget:
		return Budget
	case *corev1.PersistentVolumeClaim:
		return Claim
	case *corev1.ConfigMap:
		return ConfigMap
	case *appsv1.Deployment:
		return Deployment
	case *corev1.Endpoints: //nolint:staticcheck // engines still keep state in them
		return Endpoints
	case *batchv1.Job:
		return Job
	case *corev1.Namespace:
		return Namespace
	case *corev1.Node:
		return Node
	case *corev1.Pod:
		return Pod
	case *rbacv1.Role:
		return Role
	case *rbacv1.RoleBinding:
		return RoleBinding
	case *corev1.Secret:
		return Secret
	case *corev1.Service:
		return Service
	case *corev1.ServiceAccount:
		return ServiceAccount
	case *appsv1.StatefulSet:
		return StatefulSet
	}
	apiVersion, kind := o.GetObjectKind().GroupVersionKind().ToAPIVersionAndKind()
	if kind == "" {
		return ""
	}
	return Kind(apiVersion + "/" + kind)
}

// KindAt returns the kind that a reference names.
func KindAt(r plan.Ref) Kind { return Kind(r.APIVersion + "/" + r.Kind) }

// Ref returns a reference to the named object of this kind. With an empty name, it refers to all of
// a cluster's objects of this kind.
func (k Kind) Ref(namespace, name string) plan.Ref {
	i := strings.LastIndexByte(string(k), '/')
	return plan.Ref{APIVersion: string(k[:max(i, 0)]), Kind: string(k[i+1:]), Namespace: namespace, Name: name}
}

// RefOf returns a reference to an object.
func RefOf(o plan.Object) plan.Ref { return KindOf(o).Ref(o.GetNamespace(), o.GetName()) }

// Compare orders references by kind, then by name.
func Compare(a, b plan.Ref) int {
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.APIVersion, b.APIVersion),
		cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}

// Copy returns a deep copy of the same type.
func Copy[T plan.Object](o T) T { return o.DeepCopyObject().(T) }
