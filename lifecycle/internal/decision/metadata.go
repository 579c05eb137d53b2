package decision

import (
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// Relabel patches an object's labels, annotations and ownerReferences to those in want. It returns no action if they are so.
func Relabel(stage int, o snapshot.Object, want *metav1.ObjectMeta, reason plan.Reason, message string) []plan.Action {
	metadata := MetadataChanges(o.Metadata(), want)
	if len(metadata) == 0 {
		return nil
	}
	return []plan.Action{Patch(stage, o, metadata, nil, reason, message)}
}

// MetadataChanges returns the patch that leads from one set of labels, annotations and ownerReferences to another.
func MetadataChanges(have, want *metav1.ObjectMeta) Fields {
	metadata := Fields{}
	if labels := entryChanges(have.Labels, want.Labels); len(labels) > 0 {
		metadata["labels"] = labels
	}
	if annotations := entryChanges(have.Annotations, want.Annotations); len(annotations) > 0 {
		metadata["annotations"] = annotations
	}
	if len(have.OwnerReferences)+len(want.OwnerReferences) > 0 && !reflect.DeepEqual(have.OwnerReferences, want.OwnerReferences) {
		metadata["ownerReferences"] = want.OwnerReferences
	}
	return metadata
}

func entryChanges(have, want map[string]string) Fields {
	changes := Fields{}
	for key := range have {
		if _, stays := want[key]; !stays {
			changes[key] = nil
		}
	}
	for key, value := range want {
		if was, has := have[key]; !has || was != value {
			changes[key] = value
		}
	}
	return changes
}
