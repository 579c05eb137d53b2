package objects_test

import (
	"reflect"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/topology"
)

func TestHasCommonSaysYesOnlyIfNothingWouldChange(t *testing.T) {
	var all []topology.Metadata
	entries := []map[string]string{nil, {"a": "1"}, {"a": "2"}, {"a": ""}, {"a": "1", "b": "1"}}
	for _, labels := range entries {
		for _, annotations := range entries {
			all = append(all, topology.Metadata{Labels: labels, Annotations: annotations})
		}
	}
	edits := map[string]func(*metav1.ObjectMeta){
		"untouched":             func(*metav1.ObjectMeta) {},
		"a label removed":       func(o *metav1.ObjectMeta) { delete(o.Labels, "a") },
		"a label changed":       func(o *metav1.ObjectMeta) { metav1.SetMetaDataLabel(o, "a", "3") },
		"an annotation removed": func(o *metav1.ObjectMeta) { delete(o.Annotations, "a") },
		"an annotation changed": func(o *metav1.ObjectMeta) { metav1.SetMetaDataAnnotation(o, "a", "3") },
	}
	for i, had := range all {
		for j, want := range all {
			for name, edit := range edits {
				var o metav1.ObjectMeta
				objects.SetCommon(&o, had)
				edit(&o)
				set := o.DeepCopy()
				objects.SetCommon(set, want)
				if has := objects.HasCommon(&o, want); has && !reflect.DeepEqual(&o, set) || !has && i == j && name == "untouched" {
					t.Errorf("from %v, %s, to %v: it says %t, and the object becomes %v", had, name, want, has, set)
				}
			}
		}
	}
}
