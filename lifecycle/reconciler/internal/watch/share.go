package watch

import (
	"reflect"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/internal/objects"
)

// sharing lets cached objects hold one copy of what they have in common. For example, the pods of a
// StatefulSet and its template all have the same environment variables. This is safe because nobody
// modifies a cached object. BenchmarkSharing measures the memory that it saves.
type sharing struct {
	mu        sync.Mutex
	labels    recent[map[string]string]
	commands  recent[[]string]
	env       recent[[]corev1.EnvVar]
	ports     recent[[]corev1.ContainerPort]
	resources recent[corev1.ResourceList]
	affinity  recent[*corev1.Affinity]
}

// transform prepares an object for the cache. It drops only the managed fields.
func (s *sharing) transform(object any) (any, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch o := object.(type) {
	case *corev1.Pod:
		s.pod(&o.Spec)
		for i := range o.Status.ContainerStatuses {
			status := &o.Status.ContainerStatuses[i]
			s.resources.share(&status.AllocatedResources)
			if status.Resources != nil {
				s.resources.share(&status.Resources.Limits, &status.Resources.Requests)
			}
		}
	case *appsv1.StatefulSet:
		s.pod(&o.Spec.Template.Spec)
	case *corev1.PersistentVolumeClaim:
		s.resources.share(&o.Spec.Resources.Requests, &o.Status.Capacity)
	}
	if o, ok := object.(metav1.ObjectMetaAccessor); ok {
		if meta, typed := o.GetObjectMeta().(*metav1.ObjectMeta); typed {
			s.labels.share(&meta.Labels)
		}
	}
	if o, ok := object.(metav1.Object); ok && o.GetManagedFields() != nil {
		o.SetManagedFields(nil)
	}
	return object, nil
}

func (s *sharing) pod(pod *corev1.PodSpec) {
	s.affinity.share(&pod.Affinity)
	for _, containers := range [][]corev1.Container{pod.InitContainers, pod.Containers} {
		for i := range containers {
			c := &containers[i]
			s.commands.share(&c.Command, &c.Args)
			s.env.share(&c.Env)
			s.ports.share(&c.Ports)
			s.resources.share(&c.Resources.Limits, &c.Resources.Requests)
		}
	}
}

// recent holds values by their hash. It is emptied when it is full, which bounds its size.
type recent[T any] map[string]T

// share replaces each value by an equal one that was seen before. The hash only finds the candidate:
// different values can have the same hash.
func (r *recent[T]) share(values ...*T) {
	const most = 1 << 12
	for _, value := range values {
		if reflect.ValueOf(*value).IsZero() {
			continue
		}
		hash := objects.Hash(*value)
		if known := (*r)[hash]; reflect.DeepEqual(known, *value) {
			*value = known
			continue
		}
		if *r == nil || len(*r) == most {
			*r = recent[T]{}
		}
		(*r)[hash] = *value
	}
}
