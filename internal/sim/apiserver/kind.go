package apiserver

import (
	"reflect"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
)

// Kind is a type of object, and how the server treats it. Within a server, kinds compare by pointer.
type Kind struct {
	GVK        schema.GroupVersionKind
	Namespaced bool

	resource schema.GroupResource
	custom   bool
	typ      reflect.Type
	// status is the index of the Status field, or -1. Every kind that has one has the subresource.
	status int
	// content indexes the fields that are neither metadata nor status.
	content       []int
	hasGeneration bool
}

// The kinds that the simulation itself acts on.
var (
	Pods            = builtin(&corev1.Pod{})
	Claims          = builtin(&corev1.PersistentVolumeClaim{})
	ConfigMaps      = builtin(&corev1.ConfigMap{})
	Secrets         = builtin(&corev1.Secret{})
	Services        = builtin(&corev1.Service{})
	Endpoints       = builtin(&corev1.Endpoints{}) //nolint:staticcheck // engines still keep their state there
	ServiceAccounts = builtin(&corev1.ServiceAccount{})
	Namespaces      = builtin(&corev1.Namespace{})
	Nodes           = builtin(&corev1.Node{})
	StatefulSets    = builtin(&appsv1.StatefulSet{})
	Deployments     = builtin(&appsv1.Deployment{})
	Revisions       = builtin(&appsv1.ControllerRevision{})
	Jobs            = builtin(&batchv1.Job{})
	StorageClasses  = builtin(&storagev1.StorageClass{})
	Budgets         = builtin(&policyv1.PodDisruptionBudget{})
	Roles           = builtin(&rbacv1.Role{})
	RoleBindings    = builtin(&rbacv1.RoleBinding{})

	builtins = []*Kind{
		Pods, Claims, ConfigMaps, Secrets, Services, Endpoints, ServiceAccounts, Namespaces, Nodes,
		StatefulSets, Deployments, Revisions, Jobs, StorageClasses, Budgets, Roles, RoleBindings,
	}
)

func builtin(obj client.Object) *Kind {
	gvk, err := apiutil.GVKForObject(obj, clientgoscheme.Scheme)
	if err != nil {
		panic(err)
	}
	return newKind(gvk, obj)
}

func newKind(gvk schema.GroupVersionKind, obj runtime.Object) *Kind {
	plural, _ := meta.UnsafeGuessKindToResource(gvk)
	k := &Kind{
		GVK: gvk, Namespaced: true, resource: plural.GroupResource(), status: -1,
		custom: !clientgoscheme.Scheme.Recognizes(gvk), typ: reflect.TypeOf(obj).Elem(),
	}
	for i := range k.typ.NumField() {
		switch f := k.typ.Field(i); {
		case f.Name == "Status":
			k.status = i
		case f.Name != "TypeMeta" && f.Name != "ObjectMeta" && f.IsExported():
			k.content = append(k.content, i)
		}
	}
	switch gvk.Group {
	case "apps", "batch", "policy", "networking.k8s.io":
		k.hasGeneration = gvk.Kind != "ControllerRevision"
	default:
		k.hasGeneration = k.custom || gvk.Kind == "Pod"
	}
	switch gvk.Kind {
	case "Namespace", "Node", "PersistentVolume", "StorageClass", "ClusterRole", "ClusterRoleBinding", "PriorityClass":
		k.Namespaced = k.custom
	}
	return k
}

// New returns an empty object of the kind.
func (k *Kind) New() client.Object {
	return asObject(reflect.New(k.typ))
}

// shallow returns a copy of obj that shares its maps, slices and pointers.
func (k *Kind) shallow(obj client.Object) client.Object {
	out := k.New()
	structOf(out).Set(structOf(obj))
	return out
}

func (k *Kind) copyStatus(dst, src client.Object) {
	if k.status >= 0 {
		structOf(dst).Field(k.status).Set(structOf(src).Field(k.status))
	}
}

func (k *Kind) sameContent(a, b client.Object) bool {
	for _, i := range k.content {
		if !sameField(a, b, i) {
			return false
		}
	}
	return true
}

// sameField compares as the wire format would: an empty map or list equals a missing one.
func sameField(a, b client.Object, i int) bool {
	return equality.Semantic.DeepEqual(structOf(a).Field(i).Addr().Interface(), structOf(b).Field(i).Addr().Interface())
}

func structOf(obj runtime.Object) reflect.Value { return reflect.ValueOf(obj).Elem() }

func asObject(v reflect.Value) client.Object {
	obj, _ := reflect.TypeAssert[client.Object](v)
	return obj
}

// Copy returns a deep copy of obj.
func Copy[T runtime.Object](obj T) T {
	out, _ := obj.DeepCopyObject().(T)
	return out
}
