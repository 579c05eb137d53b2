package lifecycle_test

import (
	"slices"
	"testing"
	"time"

	"github.com/samber/lo"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/ballast-k8s/ballast/lifecycle/lifecycletest"

	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// These scenarios have a member that is sick while its pod runs, and check that no good copy is given up.

// expectUntouched lets an hour pass, and expects that no pod has been replaced and that the primary has stayed.
func (s *scenario) expectUntouched(do func()) {
	s.Helper()
	replaced, primary := s.replaced(), s.pg.Primary()
	do()
	s.Advance(time.Hour)
	s.expectEqual("replaced", replaced(), []string{})
	s.expectEqual("the primary", s.pg.Primary(), primary)
	s.expectNoLoss()
}

func TestASwitchoverPassesOverAStalledReplica(t *testing.T) {
	t.Parallel()
	for _, stalledFor := range []time.Duration{0, time.Second, time.Minute} {
		t.Run(stalledFor.String(), func(t *testing.T) {
			s := running(t)
			s.run("stall shop-pg-1")
			s.Advance(stalledFor)
			s.pg.Write(20)
			s.run("request switchover pg")
			s.Advance(3 * time.Second)
			s.expectEqual("the primary", s.pg.Primary(), "shop-pg-2")
			s.pg.Write(1) // commits do not wait for the stalled one
			s.expectBlocked(plan.MemberNotReplicating, "shop-pg-1")
			s.run("recover")
			s.expectReady("shop-pg-2")
		})
	}
}

func TestAReplicaThatStallsAtAnyRequestOfASwitchoverLosesNothing(t *testing.T) {
	t.Parallel()
	for n, reached := 0, true; reached; n++ {
		s := running(t)
		seen := 0
		reached = false
		s.Intercept(func(_ lifecycletest.Request, send func() error) error {
			if seen++; seen == n+1 && s.pg.Primary() == "shop-pg-0" {
				reached = true
				s.pg.Stall("shop-pg-1")
				s.Advance(time.Second) // the client writes, if it can
			}
			return send()
		})
		s.run("request switchover pg")
		s.Advance(3 * time.Minute)
		if s.pg.Primary() == "shop-pg-0" {
			s.Fatalf("with a stall at request %d, the primary has not changed", n)
		}
		s.pg.Write(1)
		s.expectNoLoss()
	}
}

func TestThePrimaryStaysWhileEveryReplicaIsStalled(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"request switchover pg", "request switchover shop-pg-1", "request restart shop-pg-0", "cordon node-0"} {
		t.Run(command, func(t *testing.T) {
			s := running(t, with("cordonPolicy=Switchover"))
			s.run("stall shop-pg-1", "stall shop-pg-2")
			s.pg.Write(20)
			s.expectUntouched(func() {
				s.run(command)
				s.Advance(5 * time.Second)
				s.expectWaiting("shop-pg-1", "not replicating")
			})
			s.pg.Write(1)
		})
	}
}

func TestASwitchoverToAStalledReplicaDoesNotTakeAnotherInstead(t *testing.T) {
	t.Parallel()
	s := running(t)
	s.run("stall shop-pg-1")
	s.pg.Write(20)
	s.expectUntouched(func() { s.run("request switchover shop-pg-1") })
	s.expectWarning(plan.RequestRefused, "shop-pg-1: not replicating")
}

func TestThePDBClosesWithinOneProbeIntervalOfTheLastReplicaFailing(t *testing.T) {
	t.Parallel()
	for _, sickness := range []string{"stall", "strand"} {
		t.Run(sickness, func(t *testing.T) {
			s := running(t)
			s.run(sickness+" shop-pg-1", sickness+" shop-pg-2")
			s.Advance(10 * time.Second)
			s.expectUntouched(func() { s.Drain("node-0") })

			s.run("recover", "request rebuild shop-pg-1@IDENTITY")
			s.Settle()
			s.run("request rebuild shop-pg-2@IDENTITY")
			s.expectDrained("node-0")
			s.expectNoLoss()
		})
	}
}

func TestNothingIsEvictedWhileTheOperatorCannotReachTheMembers(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"set image=patroni:5", "drain node-1", "request restart shop-pg-1", "request rebuild shop-pg-1@IDENTITY", "set replicas=1"} {
		t.Run(command, func(t *testing.T) {
			s := running(t)
			s.run("firewall shop-pg-0", "firewall shop-pg-1", "firewall shop-pg-2", "stall shop-pg-2")
			s.Advance(15 * time.Second)
			s.expectWaiting("cannot ask shop-pg-0")
			s.expectEqual("the phase", s.condition(topology.ConditionReady).Reason, string(plan.Degraded))
			s.expectUntouched(func() { s.run(command) })
			s.expectBlocked(plan.ProbeFailed, "timeout")

			s.run("recover")
			s.expect(topology.ConditionReady)
			s.expectNoLoss()
		})
	}
}

func TestRebuildsAndDrainsWaitForAMemberThatHeals(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"request rebuild shop-pg-2@IDENTITY", "drain node-2", "set image=patroni:5"} {
		t.Run(command, func(t *testing.T) {
			s := running(t, with("engine=healing", "replicas=4"))
			s.run("delay-copy shop-pg-1", "request rebuild shop-pg-1@IDENTITY")
			s.expectBlocked(plan.MemberCopying, "shop-pg-1")
			s.expectEqual("ready pods", s.readyPods(), 4)

			replaced := s.replaced()
			s.run(command)
			s.Advance(time.Hour)
			s.expectEqual("replaced, but for the one that heals", lo.Without(replaced(), "shop-pg-1"), []string{})

			s.run("recover")
			s.expect(topology.ConditionReady)
			s.expectEqual("shop-pg-2 is replaced", slices.Contains(replaced(), "shop-pg-2"), true)
			s.expectNoLoss()
		})
	}
}

func TestTheOnlyMemberStaysWhileItsPVCIsBeingDeleted(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"set image=patroni:5", "request restart shop-pg-0", "set stopped=true", "drain node-0"} {
		t.Run(command, func(t *testing.T) {
			s := running(t, with("replicas=1"))
			s.run("lose-claim shop-pg-0")
			s.Advance(0)
			s.expectUntouched(func() { s.run(command) })
			s.expectBlocked(plan.VolumeTerminating, "data-shop-pg-0")
		})
	}
}

func TestADeletionThatKeepsTheDataKeepsItsLastCopy(t *testing.T) {
	t.Parallel()
	s := running(t, with("replicas=1"), withPolicy(topology.Halt))
	s.run("lose-claim shop-pg-0")
	s.Advance(0)
	s.expectUntouched(func() { s.run("delete Background") })
	s.expectBlocked(plan.VolumeTerminating, "data-shop-pg-0")
	s.remove(fetch[corev1.Pod](s, "shop-pg-0"))
	s.Settle()
	s.expectEqual("the owner is gone", s.shop() == nil, true)
}

func TestThePrimaryMovesOffAPVCThatIsBeingDeleted(t *testing.T) {
	t.Parallel()
	s := running(t)
	s.run("lose-claim shop-pg-0")
	s.follow(s.expectBlocked(plan.VolumeTerminating, "data-shop-pg-0"), topology.RebuildAnnotation)
	s.expectReady("shop-pg-1")
}

func TestAStartSaysThatItCannotAskThePrimary(t *testing.T) {
	t.Parallel()
	s := running(t, with("engine=sentinel"))
	s.stop()
	heal := s.pg.Firewall("shop-pg-0")
	s.setStopped(false)
	s.Advance(11 * time.Minute)
	s.expectBlocked(plan.ProbeFailed, "cannot ask shop-pg-0")
	heal()
	s.Advance(time.Minute)
	s.expectReady("shop-pg-0")
}

func TestAFailoverThatOnlyAProbeShowsDecidesWhoStopsLast(t *testing.T) {
	t.Parallel()
	s := running(t, with("engine=sentinel"))
	s.Kill()
	heal := s.CrashLoop("default", "shop-pg-0")
	s.Advance(time.Minute)
	heal()
	s.Advance(time.Minute)
	s.expectEqual("the primary", s.pg.Primary(), "shop-pg-1")
	s.run("stall shop-pg-0")
	s.pg.Write(50)

	s.setStopped(true)
	s.startOperator()
	s.RunUntil(func() bool { return len(s.pods(nil)) == 1 })
	s.expectPods("shop-pg-1")
	s.expectStopped()

	s.run("recover", "set stopped=false")
	s.RunUntil(func() bool { return len(s.pods(nil)) > 0 })
	s.expectPods("shop-pg-1")
	s.expectReady("shop-pg-1")
}

func TestAStopThatCannotConfirmThePrimaryMakesTheNextStartAsk(t *testing.T) {
	t.Parallel()
	s := running(t, with("engine=sentinel"))
	s.run("firewall shop-pg-0", "firewall shop-pg-1", "firewall shop-pg-2", "lead shop-pg-2")
	s.stop()
	s.run("recover", "set stopped=false")
	s.expectBlocked(plan.PrimaryUnknown)
	s.expectPods()
}

func TestDataOnAHostPathKeepsItsStateAndItsPrimaryAcrossAStop(t *testing.T) {
	t.Parallel()
	s := running(t, func(spec *topology.Spec) {
		c := &spec.Components[0]
		c.Storage, c.Template = nil, &runtime.RawExtension{Raw: []byte(`{"spec":{"volumes":[{"name":"data","emptyDir":null,"hostPath":{"path":"/srv/pg"}}]}}`)}
	})
	s.run("lead shop-pg-2")
	s.expectReady("shop-pg-2")
	state := fetch[corev1.ConfigMap](s, "shop-pg-config").UID
	s.stop()
	s.expectEqual("the engine's state", s.uids()["ConfigMap/shop-pg-config"], state)

	s.setStopped(false)
	s.RunUntil(func() bool { return len(s.pods(nil)) > 0 })
	s.expectPods("shop-pg-2")
	s.expectReady("shop-pg-2")
}
