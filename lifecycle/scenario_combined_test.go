package lifecycle_test

import (
	"slices"
	"testing"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/topology"
)

func (s *scenario) resizeWithNewImage(replicas int32) {
	s.edit(func(spec *topology.Spec) {
		spec.Components[0].Replicas, spec.Components[0].Image = &replicas, "patroni:9"
	})
}

func TestNewMembersStartOnTheImageOfTheSameEdit(t *testing.T) {
	t.Parallel()
	s := running(t)
	s.resizeWithNewImage(4)
	s.RunUntil(func() bool { return fetch[corev1.Pod](s, "shop-pg-3") != nil })
	s.expectEqual("the new member's image", fetch[corev1.Pod](s, "shop-pg-3").Spec.Containers[0].Image, "patroni:9")
}

func TestAnImageThatDoesNotPullHoldsUpNoScaleOut(t *testing.T) {
	t.Parallel()
	s := running(t)
	s.WithholdImage("patroni:9")
	s.resizeWithNewImage(4)
	s.Advance(time.Minute)
	s.expectEqual("ready members", s.shop().Status.Components[0].Ready, int32(4))
}

// A leaver that still runs would find the lock free, and take the newest data with it.
func TestARolloutWaitsForTheLeavers(t *testing.T) {
	t.Parallel()
	s := running(t)
	s.edit(func(spec *topology.Spec) { spec.Images.SkipProof = true }) // or they are gone by the end of the proof
	s.resizeWithNewImage(1)
	s.RunUntil(func() bool { return fetch[corev1.Pod](s, "shop-pg-0").DeletionTimestamp != nil })
	names := lo.Map(s.pods(nil), func(pod corev1.Pod, _ int) string { return pod.Name })
	if slices.Contains(names, "shop-pg-1") || slices.Contains(names, "shop-pg-2") {
		t.Errorf("the primary goes down beside %v", names)
	}
}
