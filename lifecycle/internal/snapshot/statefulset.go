package snapshot

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
)

// Range is the range of ordinals that a StatefulSet runs: spec.ordinals.start and spec.replicas.
// Changing it leaves the pods that stay inside it untouched.
type Range struct{ Start, Replicas int32 }

// Only returns the range in which one member runs alone.
func Only(ordinal int32) Range { return Range{Start: ordinal, Replicas: 1} }

// End is one more than the highest ordinal.
func (r Range) End() int32 { return r.Start + r.Replicas }

// Contains reports whether the member with this ordinal runs.
func (r Range) Contains(ordinal int32) bool { return r.Start <= ordinal && ordinal < r.End() }

// Drops reports whether scaling to next takes a pod down.
func (r Range) Drops(next Range) bool {
	return r.Replicas > 0 && (r.Start < next.Start || r.End() > next.End())
}

// StatefulSet is a StatefulSet that can only be read. The zero value is one that does not exist.
type StatefulSet struct {
	Object
	set *appsv1.StatefulSet
}

// StatefulSetOf wraps a StatefulSet, which may be nil.
func StatefulSetOf(set *appsv1.StatefulSet) StatefulSet {
	if set == nil {
		return StatefulSet{}
	}
	return StatefulSet{Object{set}, set}
}

// Copy returns a deep copy of the StatefulSet, or nil.
func (s StatefulSet) Copy() *appsv1.StatefulSet { return s.set.DeepCopy() }

// Range returns the ordinals that it is told to run. It is empty if the StatefulSet does not exist.
func (s StatefulSet) Range() Range {
	if s.set == nil {
		return Range{}
	}
	r := Range{Replicas: 1}
	if s.set.Spec.Replicas != nil {
		r.Replicas = *s.set.Spec.Replicas
	}
	if s.HasOrdinals() {
		r.Start = s.set.Spec.Ordinals.Start
	}
	return r
}

// HasOrdinals reports whether spec.ordinals is there, which shows that the API server keeps it.
func (s StatefulSet) HasOrdinals() bool { return s.set != nil && s.set.Spec.Ordinals != nil }

// Observed reports whether the StatefulSet controller has acted on the present generation.
func (s StatefulSet) Observed() bool {
	return s.set != nil && s.set.Status.ObservedGeneration >= s.set.Generation
}

// DeletesPVCsWhenScaled reports whether Kubernetes deletes the PVCs of the pods that scaling takes down.
func (s StatefulSet) DeletesPVCsWhenScaled() bool {
	if s.set == nil {
		return false
	}
	policy := s.set.Spec.PersistentVolumeClaimRetentionPolicy
	return policy != nil && policy.WhenScaled == appsv1.DeletePersistentVolumeClaimRetentionPolicyType
}

// TemplateAnnotation returns an annotation of the pod template.
func (s StatefulSet) TemplateAnnotation(key string) string {
	if s.set == nil {
		return ""
	}
	return s.set.Spec.Template.Annotations[key]
}

// pvcTemplate returns the volumeClaimTemplate of a volume, or nil.
func (s StatefulSet) pvcTemplate(volume string) *corev1.PersistentVolumeClaim {
	if s.set == nil {
		return nil
	}
	for i, t := range s.set.Spec.VolumeClaimTemplates {
		if t.Name == volume {
			return &s.set.Spec.VolumeClaimTemplates[i]
		}
	}
	return nil
}
