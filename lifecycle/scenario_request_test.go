package lifecycle_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

func TestEachRequestIsActedOnOnceAndAgainWithANewValue(t *testing.T) {
	t.Parallel()
	crashAtEachWrite(t, func(t *testing.T, arm func(*scenario)) {
		s := running(t)
		done := s.disruptions()
		arm(s)
		s.run("request restart shop-pg-2")
		s.expectReady("shop-pg-0")
		s.run("request switchover shop-pg-2")
		s.expectReady("shop-pg-2")
		s.lead("shop-pg-1")
		s.run("request restart shop-pg-2#again")
		s.expectReady("shop-pg-1")
		s.run("request switchover pg")
		s.expectReady("shop-pg-0")
		s.expectEqual("disruptions", done(), []string{"evict 2", "switchover 0", "evict 2", "switchover 1"})
	})
}

func TestRequestsThatCannotBeCarriedOutSayWhy(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ spec, request, why string }{
		{"replicas=3", "restart typo", "names no member"},
		{"replicas=3", "switchover shop-pg-7", "names no member"},
		{"replicas=1", "switchover pg", "only one member"},
		{"replicas=3", "rebuild shop-pg-1", "MEMBER@IDENTITY"},
		{"replicas=3", "rebuild shop-pg-1@0123456789", "identity"},
		{"replicas=3", "rebuild shop-pg-7@IDENTITY", "not one of the 3"},
		{"replicas=3", "rebuild shop-pg-0@IDENTITY", "switch over first"},
		{"replicas=1", "rebuild shop-pg-0@IDENTITY", "is the primary"},
	} {
		t.Run(test.spec+" "+test.request, func(t *testing.T) {
			s := running(t, with(test.spec))
			before := s.uids()
			s.run("request " + test.request)
			s.expectWarning(plan.RequestRefused, test.why)
			s.expectReady("shop-pg-0")
			s.expectEqual("objects", s.uids(), before)
		})
	}
}

func TestAStrandedReplicaIsReportedWithTheRequestThatRebuildsIt(t *testing.T) {
	t.Parallel()
	crashAtEachWrite(t, func(t *testing.T, arm func(*scenario)) {
		s := running(t)
		s.pg.Strand("shop-pg-2")
		s.Advance(11 * time.Minute)
		s.expectEqual("ready pods", s.readyPods(), 3)
		remedy := s.expectBlocked(plan.MemberNotReplicating, "shop-pg-2")

		replaced := s.replaced()
		arm(s)
		s.follow(remedy, topology.RebuildAnnotation)
		s.expectReady("shop-pg-0")
		s.expectEqual("replaced", replaced(), []string{"shop-pg-2"})
		s.expectSilence("after the rebuild", func() { s.Intercept(nil); s.startOperator() })
	})
}

func TestTheLeadNeverMovesToAStrandedReplica(t *testing.T) {
	t.Parallel()
	s := running(t)
	s.run("strand shop-pg-1", "taint node-0")
	s.Advance(time.Minute)
	s.expectEqual("the primary", s.pg.Primary(), "shop-pg-2")
	s.expectNoLoss()
}

func TestAReplicaThatCrashesOnItsVolumeIsRebuilt(t *testing.T) {
	t.Parallel()
	s := running(t)
	heal := s.CrashLoop("default", "shop-pg-1")
	claim := func() *corev1.PersistentVolumeClaim { return fetch[corev1.PersistentVolumeClaim](s, "data-shop-pg-1") }
	corrupt := claim().UID
	s.run("request rebuild shop-pg-1@IDENTITY")
	s.RunUntil(func() bool { return claim() != nil && claim().UID != corrupt })
	heal()
	s.expectReady("shop-pg-0")
}

func TestTheLastCopyIsNeverRebuilt(t *testing.T) {
	t.Parallel()
	s := running(t, with("replicas=2"))
	s.CrashLoop("default", "shop-pg-0")
	s.CrashLoop("default", "shop-pg-1")
	s.Advance(time.Minute)
	before := s.uids()
	s.run("request rebuild shop-pg-1@IDENTITY")
	s.expectWarning(plan.RequestRefused, "may have the newest data")
	s.expectEqual("objects", s.uids(), before)
}

func TestAQuorumThatWouldBeMostlyBlankStartsOnlyOnRequest(t *testing.T) {
	t.Parallel()
	s := running(t, func(spec *topology.Spec) { spec.Components[0].Engine = "quorum" })
	s.stop()
	s.run("lose-claim shop-pg-1", "lose-claim shop-pg-2", "set stopped=false")
	remedy := s.expectBlocked(plan.PrimaryVolumeMissing, "only 1 of the 3")
	s.expectPods()
	s.follow(remedy, topology.StartFromAnnotation)
	s.expectReady("shop-pg-0")
}
