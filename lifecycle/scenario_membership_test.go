package lifecycle_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/lifecycle/lifecycletest"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

func withEngine(name string) func(*topology.Spec) {
	return func(spec *topology.Spec) { spec.Components[0].Engine = name }
}

func TestMembersJoinAndLeaveOneAtATime(t *testing.T) {
	t.Parallel()
	s := running(t, withEngine("roster"))
	replaced, calls := s.replaced(), s.disruptions()
	s.run("set replicas=5")
	s.expectReady("shop-pg-0")
	s.run("set replicas=3")
	s.expectReady("shop-pg-0")
	s.expectEqual("the calls", calls(), []string{"admit 3", "join 3", "admit 4", "join 4", "leave 4", "leave 3"})
	s.expectEqual("the replaced pods", replaced(), []string{})
	s.expectOnlyStatusWrites(s.startOperator)
}

func TestKilledQuorumMembersComeBackWithTheSameMembership(t *testing.T) {
	t.Parallel()
	s := running(t, withEngine("roster"))
	calls := s.disruptions()
	for _, victims := range [][]string{{"0", "1"}, {"0", "1", "2"}} {
		for _, ordinal := range victims {
			s.remove(fetch[corev1.Pod](s, "shop-pg-"+ordinal))
		}
		s.expect(topology.ConditionReady)
		s.expectNoLoss()
	}
	s.expectEqual("the calls", calls(), []string{})
}

func TestAJoinDoesNotHoldUpTheRepairOfALostLeader(t *testing.T) {
	t.Parallel()
	s := running(t, withEngine("roster"))
	s.run("set replicas=4")
	s.RunUntil(func() bool { return fetch[corev1.Pod](s, "shop-pg-3") != nil })
	heal := s.CrashLoop("default", "shop-pg-0")
	s.Settle()
	if leader := s.pg.Primary(); leader == "" || leader == "shop-pg-0" {
		t.Fatalf("%q leads", leader)
	}
	heal()
	s.expect(topology.ConditionReady)
	s.expectPods("shop-pg-0", "shop-pg-1", "shop-pg-2", "shop-pg-3")
	s.expectNoLoss()
}

func TestAMemberThatNeverJoinedIsTakenOffTheRosterAgain(t *testing.T) {
	t.Parallel()
	s := running(t, withEngine("roster"))
	s.CrashLoop("default", "shop-pg-3")
	s.run("set replicas=5")
	s.Advance(time.Hour)
	s.expectBlocked(plan.CrashLoop, "shop-pg-3")
	calls := s.disruptions()
	s.run("set replicas=3")
	s.expectReady("shop-pg-0")
	s.expectEqual("the calls", calls(), []string{"leave 3"})
}

func TestAnUpdateTogetherStatesItsOutage(t *testing.T) {
	t.Parallel()
	for _, edit := range []string{"set image=patroni:5", "set replicas=5"} {
		s := running(t, withEngine("pools"))
		disruptions := s.disruptions()
		s.run(edit)
		s.expect(topology.ConditionReady)
		s.expectNoLoss()
		s.expectEqual("the disruptions", disruptions(), []string{"delete 0", "delete 1", "delete 2"})
		if !slices.ContainsFunc(s.plans, func(text string) bool { return strings.Count(text, "pg is down until they are back") == 3 }) {
			t.Errorf("after %q, no plan takes all three down and says so", edit)
		}
	}
}

func TestAStorageComponentWhoseVolumesAreAllBlankIsBlockedAsDataLoss(t *testing.T) {
	t.Parallel()
	s := newScenario(t, lifecycletest.Options{})
	s.spec.Components[0].Engine = ""
	s.create()
	s.expect(topology.ConditionReady)
	for _, member := range []string{"shop-pg-0", "shop-pg-1", "shop-pg-2"} {
		s.run("lose-claim " + member)
		s.remove(fetch[corev1.Pod](s, member))
	}
	s.expectBlocked(plan.DataMissing, "replaced", topology.ReinitializeAnnotation)
	s.expectOnlyStatusWrites(s.startOperator)
}
