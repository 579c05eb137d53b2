package objects

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/topology"
)

// commonAnnotation holds LABELS;ANNOTATIONS;HASH: the keys that came from the common metadata, so that they can be
// taken off again, and a hash of the annotations' values.
const commonAnnotation = "ballast.dev/common"

// SetCommon gives an object the common metadata in place of any that it had. A key that the object has for another
// reason is left alone, and so is an annotation that someone has given another value: members write those.
func SetCommon(o metav1.Object, common topology.Metadata) {
	labelKeys, rest, _ := strings.Cut(o.GetAnnotations()[commonAnnotation], ";")
	annotationKeys, hash, _ := strings.Cut(rest, ";")
	if hash == "" && len(common.Labels)+len(common.Annotations) == 0 {
		return
	}
	wantHash := Hash(common.Annotations)[:8]
	labels, ourLabels := replaceCommon(o.GetLabels(), labelKeys, common.Labels)
	annotations, ourAnnotations := replaceCommon(o.GetAnnotations(), annotationKeys, common.Annotations)
	if hash == wantHash {
		for key := range common.Annotations {
			if value, has := o.GetAnnotations()[key]; has {
				annotations[key] = value
			}
		}
	}
	delete(annotations, commonAnnotation)
	if ourLabels+ourAnnotations != "" {
		annotations[commonAnnotation] = ourLabels + ";" + ourAnnotations + ";" + wantHash
	}
	o.SetLabels(labels)
	o.SetAnnotations(annotations)
}

// HasCommon reports that [SetCommon] would change nothing. It may say no where that is so, but copies nothing.
func HasCommon(o metav1.Object, common topology.Metadata) bool {
	listed, labels := o.GetAnnotations()[commonAnnotation], o.GetLabels()
	if len(common.Labels)+len(common.Annotations) == 0 {
		return listed == ""
	}
	keys := func(m map[string]string) string { return strings.Join(slices.Sorted(maps.Keys(m)), ",") }
	for key, value := range common.Labels {
		if has, found := labels[key]; !found || has != value {
			return false
		}
	}
	for key := range common.Annotations {
		if _, found := o.GetAnnotations()[key]; !found {
			return false
		}
	}
	return listed == keys(common.Labels)+";"+keys(common.Annotations)+";"+Hash(common.Annotations)[:8]
}

// replaceCommon returns a copy of entries with want in place of the listed keys, and the new list.
func replaceCommon(entries map[string]string, listed string, want map[string]string) (map[string]string, string) {
	out := Merged(entries, nil)
	for key := range strings.SplitSeq(listed, ",") {
		delete(out, key)
	}
	var keys []string
	for _, key := range slices.Sorted(maps.Keys(want)) {
		if _, taken := out[key]; !taken {
			out[key], keys = want[key], append(keys, key)
		}
	}
	return out, strings.Join(keys, ",")
}

// Release takes all that Ballast has put on an object off again. labels are those of its component.
func Release(o metav1.Object, labels map[string]string) {
	SetCommon(o, topology.Metadata{})
	kept, annotations := maps.Clone(o.GetLabels()), maps.Clone(o.GetAnnotations())
	maps.DeleteFunc(kept, func(key, _ string) bool { return labels[key] != "" })
	maps.DeleteFunc(annotations, func(key, _ string) bool { return strings.HasPrefix(key, "ballast.dev/") })
	o.SetLabels(kept)
	o.SetAnnotations(annotations)
}
