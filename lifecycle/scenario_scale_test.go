package lifecycle_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/ballast-k8s/ballast/lifecycle/lifecycletest"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

func (s *scenario) claim(volume string, ordinal int) *corev1.PersistentVolumeClaim {
	return fetch[corev1.PersistentVolumeClaim](s, fmt.Sprintf("%s-shop-pg-%d", volume, ordinal))
}

func (s *scenario) expectCapacity(volume string, members int, want string) {
	s.Helper()
	for ordinal := range members {
		claim := s.claim(volume, ordinal)
		s.expectEqual("the capacity of "+claim.Name, claim.Status.Capacity.Storage().String(), want)
	}
}

func TestScalingWithThePrimaryOnTheHighestOrdinalRestartsNoSurvivor(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"synchronous_mode=false", "synchronous_mode=true"} {
		t.Run(mode, func(t *testing.T) {
			s := running(t, with(mode))
			replaced := s.replaced()
			s.run("set replicas=5")
			s.expectReady("shop-pg-0")
			s.expectEqual("replaced", replaced(), []string{})
			s.lead(map[string]string{"synchronous_mode=false": "shop-pg-4", "synchronous_mode=true": "shop-pg-2"}[mode])
			for _, n := range []int{1, 3} {
				s.run(fmt.Sprint("set replicas=", n))
				s.expectReady("shop-pg-0")
				s.expectEqual("pods", len(s.pods(nil)), n)
			}
			s.expectEqual("replaced", replaced(), []string{"shop-pg-1", "shop-pg-2"})
		})
	}
}

func TestNoNewMemberStartsOnRetiredData(t *testing.T) {
	t.Parallel()
	for pause := range 4 {
		t.Run(fmt.Sprint("after ", pause, "s"), func(t *testing.T) {
			s := running(t, with("replicas=5"))
			retired := []string{s.claim("data", 3).Spec.VolumeName, s.claim("data", 4).Spec.VolumeName}
			s.run("set replicas=3")
			s.Advance(time.Duration(pause) * time.Second)
			s.run("set replicas=5")
			s.expectReady("shop-pg-0")
			for i, volume := range retired {
				s.expectEqual("a member is on its retired volume", s.claim("data", 3+i).Spec.VolumeName == volume, false)
			}
		})
	}
}

func TestEmptyMembersDoNotOutvoteOneThatIsDown(t *testing.T) {
	t.Parallel()
	s := running(t, with("engine=quorum"), with("replicas=1"))
	mend := s.CrashLoop("default", "shop-pg-0")
	s.Settle()
	s.run("set replicas=3")
	s.Settle()
	s.expectPods("shop-pg-0")
	mend()
	s.expectReady("shop-pg-0")
	s.expectPods("shop-pg-0", "shop-pg-1", "shop-pg-2")
}

func TestAScaleOutTakesNoReadyPodOnADeadNodeForAMember(t *testing.T) {
	t.Parallel()
	for _, engine := range []string{"patroni", "quorum"} {
		t.Run(engine, func(t *testing.T) {
			s := running(t, with("engine="+engine))
			s.run("set replicas=1")
			s.expectReady("shop-pg-0")
			retired := s.claim("data", 2).UID
			restart := s.KillNode(fetch[corev1.Pod](s, "shop-pg-0").Spec.NodeName)
			s.run("set replicas=3")
			s.Settle()
			s.expectEqual("the retired PVC", s.claim("data", 2).UID, retired)
			restart()
			s.expectReady("shop-pg-0")
			s.expectPods("shop-pg-0", "shop-pg-1", "shop-pg-2")
		})
	}
}

func TestAScaleInRemovesMembersThatNeverCameUp(t *testing.T) {
	t.Parallel()
	for _, engine := range []string{"patroni", "quorum"} {
		t.Run(engine, func(t *testing.T) {
			s := running(t, with("replicas=1"), func(spec *topology.Spec) { spec.Components[0].Engine = engine })
			s.CrashLoop("default", "shop-pg-1")
			s.CrashLoop("default", "shop-pg-2")
			s.run("set replicas=3")
			s.Advance(time.Minute)
			s.run("set replicas=1")
			s.expectReady("shop-pg-0")
		})
	}
}

func TestAQuorumDoesNotShrinkOntoAMemberThatIsDown(t *testing.T) {
	t.Parallel()
	s := running(t, func(spec *topology.Spec) { spec.Components[0].Engine = "quorum" })
	heal := s.CrashLoop("default", "shop-pg-0")
	s.Advance(time.Minute)
	s.run("set replicas=1")
	s.Advance(time.Minute)
	s.expectPods("shop-pg-0", "shop-pg-1", "shop-pg-2")
	heal()
	s.expectReady("shop-pg-0")
}

func TestEveryClaimGrowsUnderACrashLoopingMember(t *testing.T) {
	t.Parallel()
	volumes := func(data, wal string) func(*topology.Spec) {
		return func(spec *topology.Spec) {
			with("storage=" + data)(spec)
			spec.Components[0].Volumes = []topology.Volume{{Name: "wal", Size: resource.MustParse(wal)}}
		}
	}
	crashAtEachWrite(t, func(t *testing.T, arm func(*scenario)) {
		s := running(t, volumes("1Gi", "1Gi"))
		heal := s.CrashLoop("default", "shop-pg-1")
		s.Advance(time.Minute)
		replaced := s.replaced()
		arm(s)
		s.edit(volumes("2Gi", "3Gi"))
		s.Advance(time.Minute)
		s.expectCapacity("data", 3, "2Gi")
		s.expectCapacity("wal", 3, "3Gi")

		heal()
		s.run("set replicas=4")
		s.expectReady("shop-pg-0")
		s.expectCapacity("wal", 4, "3Gi")
		s.expectEqual("replaced", replaced(), []string{})
	})
}

func TestAShrinkIsRefusedWhileTheRestOfTheEditApplies(t *testing.T) {
	t.Parallel()
	s := running(t, with("storage=2Gi"))
	done := s.disruptions()
	s.edit(func(spec *topology.Spec) {
		with("storage=1Gi")(spec)
		spec.Components[0].Resources.Limits = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("1Gi")}
	})
	s.expectBlocked(plan.ShrinkRefused, "spec.components[0].storage", "2Gi")
	s.expectEqual("disruptions", done(), rollout)
	s.expectCapacity("data", 3, "2Gi")
	s.run("set storage=2Gi")
	s.expectReady("shop-pg-1")
}

func TestCapacityThatTheProviderRoundedUpIsNoShrink(t *testing.T) {
	t.Parallel()
	s := running(t)
	claim := s.claim("data", 0)
	claim.Status.Capacity = corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("4Gi")}
	s.expectSilence("after the rounding", func() { s.must(s.Client().Status().Update(s.Context(), claim)) })
	s.run("set storage=2Gi")
	s.expectReady("shop-pg-0")
	s.expectEqual("the claim template", fetch[appsv1.StatefulSet](s, "shop-pg").Spec.VolumeClaimTemplates[0].Spec.Resources.Requests.Storage().String(), "2Gi")
}

func TestADeletionThatOvertakesAGrowthLeavesNoRevision(t *testing.T) {
	t.Parallel()
	for _, stopped := range []bool{false, true} {
		t.Run(fmt.Sprint("stopped=", stopped), func(t *testing.T) {
			s := running(t)
			s.setStopped(stopped)
			s.Settle()
			s.run("set storage=2Gi")
			s.RunUntil(func() bool { return fetch[appsv1.StatefulSet](s, "shop-pg") == nil })
			s.remove(s.shop())
			s.expectGone()
			var revisions appsv1.ControllerRevisionList
			s.must(s.Client().List(s.Context(), &revisions))
			s.expectEqual("revisions", len(revisions.Items), 0)
		})
	}
}

func TestAShrinkThatACrashInterruptedIsDecidedAfresh(t *testing.T) {
	t.Parallel()
	s := running(t, withEngine("quorum"))
	s.Intercept(func(r lifecycletest.Request, send func() error) error {
		if r.Kind == "StatefulSet" && r.Writes() {
			s.Kill()
			return errors.New("it never arrived")
		}
		return send()
	})
	s.run("set replicas=1")
	s.Settle()
	s.Intercept(nil)
	heal := s.CrashLoop("default", "shop-pg-0")
	s.Advance(time.Minute)

	s.startOperator()
	s.Settle()
	s.expectPods("shop-pg-0", "shop-pg-1", "shop-pg-2")
	heal()
	s.Advance(time.Hour)
	s.expectReady("shop-pg-0")
	s.expectPods("shop-pg-0")
}
