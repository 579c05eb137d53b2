package harness

import (
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var clusterKind = schema.GroupVersionKind{Group: "ballast.dev", Version: "v1alpha1", Kind: "Cluster"}

// childKinds is every kind that Ballast, an engine, or Kubernetes on their behalf puts in a namespace.
var childKinds = []schema.GroupVersionKind{
	{Version: "v1", Kind: "ConfigMap"},
	{Version: "v1", Kind: "Endpoints"},
	{Version: "v1", Kind: "PersistentVolumeClaim"},
	{Version: "v1", Kind: "Pod"},
	{Version: "v1", Kind: "Secret"},
	{Version: "v1", Kind: "Service"},
	{Version: "v1", Kind: "ServiceAccount"},
	{Group: "apps", Version: "v1", Kind: "ControllerRevision"},
	{Group: "apps", Version: "v1", Kind: "StatefulSet"},
	{Group: "batch", Version: "v1", Kind: "Job"},
	{Group: "discovery.k8s.io", Version: "v1", Kind: "EndpointSlice"},
	{Group: "policy", Version: "v1", Kind: "PodDisruptionBudget"},
	{Group: "rbac.authorization.k8s.io", Version: "v1", Kind: "Role"},
	{Group: "rbac.authorization.k8s.io", Version: "v1", Kind: "RoleBinding"},
}

func listOf(kind schema.GroupVersionKind) *unstructured.UnstructuredList {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	return list
}

func mergePatch(patch string) client.Patch {
	return client.RawPatch(types.MergePatchType, []byte(patch))
}

// Get reads the named object into obj.
func (e *Env) Get(name string, obj client.Object) error {
	return e.Client.Get(e.Context(), client.ObjectKey{Name: name}, obj)
}

// WaitGone waits until the named object, of obj's kind, does not exist.
func (e *Env) WaitGone(name string, obj client.Object) {
	e.Helper()
	e.Eventually(name+" to go", func() error {
		err := e.Get(name, obj)
		if err == nil {
			return fmt.Errorf("it exists, with finalizers %v", obj.GetFinalizers())
		}
		if apierrors.IsNotFound(err) {
			return nil
		}
		return err
	})
}

// Objects returns the namespace's contents by "Kind/name", but for Clusters and what every namespace has.
// It uses no label, so that it also finds what has leaked without one.
func (e *Env) Objects() map[string]*unstructured.Unstructured {
	e.Helper()
	objects := map[string]*unstructured.Unstructured{}
	for _, kind := range childKinds {
		list := listOf(kind)
		e.Must(e.Client.List(e.Context(), list))
		for i, item := range list.Items {
			objects[kind.Kind+"/"+item.GetName()] = &list.Items[i]
		}
	}
	delete(objects, "ConfigMap/kube-root-ca.crt")
	delete(objects, "ServiceAccount/default")
	return objects
}

// UIDs returns the UID of each of Objects. One that is being deleted counts as gone.
func (e *Env) UIDs() map[string]types.UID {
	e.Helper()
	uids := map[string]types.UID{}
	for name, obj := range e.Objects() {
		if obj.GetDeletionTimestamp() == nil {
			uids[name] = obj.GetUID()
		}
	}
	return uids
}

// WaitOnly waits until the namespace holds the given "Kind/name" objects and no others.
func (e *Env) WaitOnly(want ...string) {
	e.Helper()
	want = slices.Sorted(slices.Values(want))
	e.Eventually(fmt.Sprintf("the namespace to hold only %v", want), func() error {
		var got []string
		for name, obj := range e.Objects() {
			if obj.GetDeletionTimestamp() != nil {
				name += " (terminating)"
			}
			got = append(got, name)
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			return fmt.Errorf("it holds %v", got)
		}
		return nil
	})
}

// Names lists the objects of a kind of the core group. It does not end the test, so an Interceptor may call it.
func (e *Env) Names(kind string) ([]string, error) {
	list := listOf(schema.GroupVersionKind{Version: "v1", Kind: kind})
	err := e.Client.List(e.Context(), list)
	var names []string
	for _, item := range list.Items {
		names = append(names, item.GetName())
	}
	return names, err
}
