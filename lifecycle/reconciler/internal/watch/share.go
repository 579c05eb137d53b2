package watch

import (
	"reflect"
	"slices"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/internal/objects"
)

// sharing lets cached objects hold one copy of what they have in common. For example, the pods of a
// StatefulSet and its template all have the same environment variables. This is safe because nobody
// modifies a cached object. BenchmarkSharing measures the memory that it saves.
//
// An object may come by twice, so nothing is written into a value that is shared.
type sharing struct {
	mu           sync.Mutex
	texts        recent[string, string]
	entries      byHash[map[string]string]
	commands     byHash[[]string]
	env          byHash[[]corev1.EnvVar]
	envFrom      byHash[[]corev1.EnvFromSource]
	ports        byHash[[]corev1.ContainerPort]
	probes       byHash[*corev1.Probe]
	resources    byHash[corev1.ResourceList]
	security     byHash[*corev1.SecurityContext]
	podSecurity  byHash[*corev1.PodSecurityContext]
	affinity     byHash[*corev1.Affinity]
	tolerations  byHash[[]corev1.Toleration]
	projections  byHash[*corev1.ProjectedVolumeSource]
	servicePorts byHash[[]corev1.ServicePort]
}

// transform prepares an object for the cache. It drops only the managed fields.
func (s *sharing) transform(object any) (any, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch o := object.(type) {
	case *corev1.Pod:
		s.pod(&o.Spec)
		s.podStatus(&o.Status)
	case *appsv1.StatefulSet:
		s.pod(&o.Spec.Template.Spec)
		s.metadata(&o.Spec.Template.ObjectMeta)
		for i := range o.Spec.VolumeClaimTemplates {
			s.metadata(&o.Spec.VolumeClaimTemplates[i].ObjectMeta)
			s.resources.share(&o.Spec.VolumeClaimTemplates[i].Spec.Resources.Requests)
		}
	case *corev1.PersistentVolumeClaim:
		s.resources.share(&o.Spec.Resources.Requests, &o.Status.Capacity)
	case *corev1.Service:
		s.servicePorts.share(&o.Spec.Ports)
		s.stringMaps(&o.Spec.Selector)
	case *corev1.ConfigMap:
		s.stringMaps(&o.Data)
	}
	if o, ok := object.(metav1.ObjectMetaAccessor); ok {
		if meta, typed := o.GetObjectMeta().(*metav1.ObjectMeta); typed {
			s.metadata(meta)
		}
	}
	if o, ok := object.(metav1.Object); ok && o.GetManagedFields() != nil {
		o.SetManagedFields(nil)
	}
	return object, nil
}

func (s *sharing) metadata(meta *metav1.ObjectMeta) {
	s.strings(&meta.Namespace)
	s.stringMaps(&meta.Labels, &meta.Annotations)
}

func (s *sharing) pod(pod *corev1.PodSpec) {
	s.affinity.share(&pod.Affinity)
	s.podSecurity.share(&pod.SecurityContext)
	s.tolerations.share(&pod.Tolerations)
	pod.Volumes = slices.Clone(pod.Volumes) // without the room that decoding has left
	for i := range pod.Volumes {
		s.projections.share(&pod.Volumes[i].Projected)
	}
	for _, containers := range [][]corev1.Container{pod.InitContainers, pod.Containers} {
		for i := range containers {
			c := &containers[i]
			s.strings(&c.Image, &c.TerminationMessagePath)
			s.commands.share(&c.Command, &c.Args)
			s.env.shareOr(&c.Env, s.variables)
			s.envFrom.share(&c.EnvFrom)
			s.ports.share(&c.Ports)
			s.probes.share(&c.StartupProbe, &c.ReadinessProbe, &c.LivenessProbe)
			s.security.share(&c.SecurityContext)
			s.resources.share(&c.Resources.Limits, &c.Resources.Requests)
		}
	}
}

func (s *sharing) podStatus(status *corev1.PodStatus) {
	status.Conditions = slices.Clone(status.Conditions) // without the room that decoding has left
	for i := range status.ContainerStatuses {
		c := &status.ContainerStatuses[i]
		s.strings(&c.Image, &c.ImageID)
		s.resources.share(&c.AllocatedResources)
		if c.Resources != nil {
			s.resources.share(&c.Resources.Limits, &c.Resources.Requests)
		}
	}
}

func (s *sharing) variables(env []corev1.EnvVar) []corev1.EnvVar {
	env = slices.Clone(env)
	for i := range env {
		s.strings(&env[i].Name, &env[i].Value)
	}
	return env
}

// stringMaps shares each map, or else its keys and values.
func (s *sharing) stringMaps(all ...*map[string]string) {
	for _, entries := range all {
		s.entries.shareOr(entries, func(own map[string]string) map[string]string {
			shared := make(map[string]string, len(own))
			for key, value := range own {
				s.strings(&key, &value)
				shared[key] = value
			}
			return shared
		})
	}
}

func (s *sharing) strings(texts ...*string) {
	for _, text := range texts {
		if known, found := s.texts[*text]; found {
			*text = known
		} else {
			s.texts.add(*text, *text)
		}
	}
}

// recent is emptied when it is full, which bounds its size.
type recent[K comparable, V any] map[K]V

func (r *recent[K, V]) add(key K, value V) {
	const most = 1 << 12
	if *r == nil || len(*r) == most {
		*r = recent[K, V]{}
	}
	(*r)[key] = value
}

// byHash holds values by their hash. That only finds a candidate: different values can have the same hash.
type byHash[T any] struct{ recent[string, T] }

// share replaces each value by an equal one that was seen before.
func (r *byHash[T]) share(values ...*T) {
	for _, value := range values {
		r.shareOr(value, func(own T) T { return own })
	}
}

// shareOr replaces a value that is new by what reduce makes of it.
func (r *byHash[T]) shareOr(value *T, reduce func(T) T) {
	if reflect.ValueOf(*value).IsZero() {
		return
	}
	hash := objects.Hash(*value)
	if known := r.recent[hash]; reflect.DeepEqual(known, *value) {
		*value = known
		return
	}
	*value = reduce(*value)
	r.add(hash, *value)
}
