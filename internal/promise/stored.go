package promise

import (
	"bytes"
	"encoding/json"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// Stored is a settled cluster, as a real API server held it.
type Stored struct {
	Owner   metav1.PartialObjectMetadata
	Spec    topology.Spec
	Status  topology.Status
	Objects []plan.Object
}

// Decode reads one object from each line. The first is the owner.
func Decode(text []byte) (Stored, error) {
	var s Stored
	first, rest, _ := bytes.Cut(text, []byte("\n"))
	owner := struct {
		*metav1.PartialObjectMetadata
		Spec   *topology.Spec   `json:"spec"`
		Status *topology.Status `json:"status"`
	}{&s.Owner, &s.Spec, &s.Status}
	strict := json.NewDecoder(bytes.NewReader(first))
	strict.DisallowUnknownFields()
	if err := strict.Decode(&owner); err != nil {
		return s, fmt.Errorf("the owner: %w", err)
	}
	for line := range bytes.Lines(rest) {
		object, _, err := scheme.Codecs.UniversalDeserializer().Decode(line, nil, nil)
		if err != nil {
			return s, fmt.Errorf("line %d: %w", len(s.Objects)+2, err)
		}
		s.Objects = append(s.Objects, object.(plan.Object))
	}
	return s, nil
}
