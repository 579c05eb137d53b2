package watch

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/randfill"
)

func TestSharingChangesNothingButTheManagedFields(t *testing.T) {
	var s sharing
	for seed := range int64(50) {
		var want corev1.Pod
		randfill.NewWithSeed(seed).NilChance(0.1).NumElements(1, 2).Fill(&want)
		first, second := want.DeepCopy(), want.DeepCopy()
		want.ManagedFields = nil
		for _, pod := range []*corev1.Pod{first, second} {
			if _, err := s.transform(pod); err != nil || !cmp.Equal(&want, pod) {
				t.Fatalf("%v\n%s", err, cmp.Diff(&want, pod))
			}
		}
		if first.Spec.Affinity != second.Spec.Affinity {
			t.Fatal("two equal affinities are kept")
		}
	}
}
