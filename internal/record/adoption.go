package record

import (
	"encoding/json"

	appsv1 "k8s.io/api/apps/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Adoption is about a StatefulSet that somebody else had made.
type Adoption struct {
	// Found is [Originals], as JSON.
	Found []byte `json:"found,omitempty"`
	// Marks are the annotations by which its template and its pods count as what the spec rendered then.
	Marks map[string]string `json:"marks,omitempty"`
	// Labelling is set until all of its objects carry the cluster's labels, and HandingBack until none does.
	Labelling   bool `json:"labelling,omitempty"`
	HandingBack bool `json:"handingBack,omitempty"`
}

// Originals is what an adoption has found, and a hand-back restores.
type Originals struct {
	Set appsv1.StatefulSet `json:"statefulSet"`
	// PDB is the spec of a PodDisruptionBudget that was taken over.
	PDB *policyv1.PodDisruptionBudgetSpec `json:"pdb,omitempty"`
	// Others are that and the embedder's objects which existed.
	Others []Object `json:"others,omitempty"`
	// Owners are the ownerReferences that were taken off, by Kind/name.
	Owners map[string][]metav1.OwnerReference `json:"owners,omitempty"`
}

// Begun reports whether the component has been adopted, or is being.
func (a Adoption) Begun() bool { return len(a.Found) > 0 }

// Originals decodes Found. It is zero if there was no adoption.
func (a Adoption) Originals() (o Originals) {
	_ = json.Unmarshal(a.Found, &o) // Decode refuses a record for which that leaves o empty
	return o
}

// Encode returns the value for [Adoption.Found].
func (o Originals) Encode() []byte {
	data, _ := json.Marshal(o) // API types
	return data
}
