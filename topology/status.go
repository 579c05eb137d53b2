package topology

import (
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The types of a cluster's conditions.
const (
	// ConditionReady is true when the current spec is fully in effect and the system serves.
	// A stopped cluster is not Ready.
	ConditionReady = "Ready"
	// ConditionProgressing is true while there is work that the operator can do by itself.
	ConditionProgressing = "Progressing"
	// ConditionStopped is true when a stop was asked for and no pod is left.
	ConditionStopped = "Stopped"
	// ConditionBlocked is true when a person must act. Its message says how.
	ConditionBlocked = "Blocked"
	// ConditionStalled is the same as ConditionBlocked, under the name that kstatus knows.
	ConditionStalled = "Stalled"
	// ConditionWarning is true when something needs attention but does not block progress.
	ConditionWarning = "Warning"
)

// Status reports what a cluster is doing. It is recomputed on every reconcile, so it is safe to
// lose.
type Status struct {
	// ObservedGeneration is the generation of the spec that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions are Ready, Progressing, Stopped, Blocked, Stalled and Warning.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Components are in the order of the spec.
	// +optional
	// +listType=map
	// +listMapKey=name
	Components []ComponentStatus `json:"components,omitempty"`
}

// ComponentStatus is the state of one component.
type ComponentStatus struct {
	// Name is the component's name.
	Name string `json:"name"`

	// Primary is the name of the primary's pod. While the component is stopped or starting, it is the
	// last primary, which starts first.
	// +optional
	Primary string `json:"primary,omitempty"`

	// StandbyOf is the system elsewhere that the primary replicates from. While it is set, the component takes
	// no writes.
	// +optional
	StandbyOf string `json:"standbyOf,omitempty"`

	// Identity identifies this component's data. A request that destroys data must include it. It
	// changes when the data is reinitialized or restored, so an old request cannot apply to new data.
	// +optional
	Identity string `json:"identity,omitempty"`

	// Replicas is the number of members that the spec asks for.
	// +optional
	Replicas int32 `json:"replicas"`

	// Ready is the number of members whose pod is ready.
	// +optional
	Ready int32 `json:"ready"`

	// Updated is the number of members whose pod runs the current template.
	// +optional
	Updated int32 `json:"updated"`

	// TLS is set while the component has a certificate.
	// +optional
	TLS *TLSStatus `json:"tls,omitempty"`

	// Backup is set while the component is backed up.
	// +optional
	Backup *BackupStatus `json:"backup,omitempty"`

	// RestoredFrom is set if the component's data began with a backup.
	// +optional
	RestoredFrom *RestoreStatus `json:"restoredFrom,omitempty"`
}

// MergeInto writes s into dst, and reports whether that changed dst. A condition keeps its
// transition time while its status stays the same, and conditions of other types are left alone.
func (s Status) MergeInto(dst *Status) (changed bool) {
	changed = dst.ObservedGeneration != s.ObservedGeneration || !equality.Semantic.DeepEqual(dst.Components, s.Components)
	dst.ObservedGeneration = s.ObservedGeneration
	dst.Components = s.DeepCopy().Components
	for _, c := range s.Conditions {
		changed = meta.SetStatusCondition(&dst.Conditions, c) || changed
	}
	return changed
}
