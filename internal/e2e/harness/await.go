package harness

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// AwaitPods returns at the very event after which the namespace's pods, by name, satisfy holds.
func (e *Env) AwaitPods(holds func(map[string]*corev1.Pod) bool) {
	e.Helper()
	ctx, cancel := context.WithTimeout(e.Context(), e.Patience)
	defer cancel()
	var list corev1.PodList
	e.Must(e.Client.List(ctx, &list))
	pods := map[string]*corev1.Pod{}
	for i := range list.Items {
		pods[list.Items[i].Name] = &list.Items[i]
	}
	w, err := suite.client.Watch(ctx, &corev1.PodList{}, client.InNamespace(e.Namespace), &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: list.ResourceVersion}})
	e.Must(err)
	defer w.Stop()
	for !holds(pods) {
		event := <-w.ResultChan()
		pod, ok := event.Object.(*corev1.Pod)
		if !ok {
			e.Fatalf("the watch ended while the pods were %v", slices.Sorted(maps.Keys(pods)))
		}
		if pods[pod.Name] = pod; event.Type == watch.Deleted {
			delete(pods, pod.Name)
		}
	}
}

// Await returns at the very event after which the Cluster has the condition.
func (c *Cluster) Await(condition string) {
	c.Helper()
	ctx, cancel := context.WithTimeout(c.Context(), c.Patience)
	defer cancel()
	w, err := suite.client.Watch(ctx, listOf(clusterKind), client.InNamespace(c.Namespace), client.MatchingFields{"metadata.name": c.Name},
		&client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}})
	c.Must(err)
	defer w.Stop()
	for owner := (Owner{}); !meta.IsStatusConditionTrue(owner.Status.Conditions, condition); {
		object, ok := (<-w.ResultChan()).Object.(*unstructured.Unstructured)
		if !ok {
			c.Fatalf("the watch ended while the conditions were %v", owner.Status.Conditions)
		}
		c.Must(runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &owner))
	}
}
