package ruletest

import (
	corev1 "k8s.io/api/core/v1"
)

// VolumeCheck adds the trial PVC and the pod for the rebuild in the record. The PVC is in the given phase.
func (s *Scene) VolumeCheck(phase corev1.PersistentVolumeClaimPhase) *Scene {
	check, _ := s.Component().VolumeCheck()
	for _, want := range check.Want {
		o := want.Copy()
		if pvc, is := o.(*corev1.PersistentVolumeClaim); is {
			pvc.Status.Phase = phase
		}
		s.Add(o)
	}
	return s
}
