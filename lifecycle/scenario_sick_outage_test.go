package lifecycle_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// These scenarios have a sickness that loses no data, and check that we neither cause nor leave an outage.

// expectLabelled expects that the main Service of a sentinel component selects just this member.
func (s *scenario) expectLabelled(primary string) {
	s.Helper()
	var names []string
	for _, pod := range s.pods(map[string]string{"role": "leader"}) {
		names = append(names, pod.Name)
	}
	s.expectEqual("the pods that are labelled as the primary", names, []string{primary})
}

func TestThePrimaryMovesAwayFromACrashingSidecar(t *testing.T) {
	t.Parallel()
	s := running(t, with("sidecar"))
	done := s.disruptions()
	s.run("crash-sidecar shop-pg-0")
	s.Advance(time.Minute)
	s.expectEqual("the primary", s.pg.Primary(), "shop-pg-1")
	s.expectWaiting("shop-pg-0", "metrics")
	s.run("recover")
	s.expectReady("shop-pg-1")
	s.expectEqual("disruptions", done(), []string{"switchover 0"})
}

func TestThePrimaryStaysIfEverySidecarCrashes(t *testing.T) {
	t.Parallel()
	s := running(t, with("sidecar"))
	s.expectUntouched(func() { s.run("crash-sidecar shop-pg-0", "crash-sidecar shop-pg-1", "crash-sidecar shop-pg-2") })
}

func TestNobodyIsRestartedWhileTheEngineIsPaused(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"set image=patroni:5", "request restart shop-pg-1", "request rebuild shop-pg-1@IDENTITY", "drain node-1"} {
		t.Run(command, func(t *testing.T) {
			s := running(t)
			s.run("pause")
			s.Advance(0)
			replaced := s.replaced()
			s.expectUntouched(func() { s.run(command) })
			if strings.HasPrefix(command, "drain") { // the spec asks for nothing that is held up
				s.expectWarning(plan.EnginePaused, "simctl resume")
			} else {
				s.expectBlocked(plan.EnginePaused, "simctl resume")
			}
			s.run("resume")
			s.expect(topology.ConditionReady)
			s.expectEqual("shop-pg-1 is replaced", slices.Contains(replaced(), "shop-pg-1"), true)
			s.expectNoLoss()
		})
	}
}

func TestAStartWhilePausedAdvisesToResume(t *testing.T) {
	t.Parallel()
	s := running(t)
	s.run("pause")
	s.stop()
	s.setStopped(false)
	if remedy := s.expectBlocked(plan.EnginePaused, "simctl resume"); strings.Contains(remedy, topology.StartFromAnnotation) {
		s.Fatalf("the remedy is: %s", remedy)
	}
	s.run("resume")
	s.expectReady("shop-pg-0")
}

func TestReplicasThatLagAreNeitherDrainedNorHealed(t *testing.T) {
	t.Parallel()
	for _, commands := range [][]string{{"drain node-1", "drain node-2"}, {"set image=patroni:5"}} {
		t.Run(commands[0], func(t *testing.T) {
			s := running(t)
			s.run("delay-replay shop-pg-1", "delay-replay shop-pg-2")
			s.Advance(time.Second)
			s.expectEqual("ready pods", s.readyPods(), 1)
			s.expectUntouched(func() { s.run(commands...) })
			s.expectBlocked(plan.MemberLagging, "shop-pg-1", "catches up by itself")
			s.run("recover", "uncordon node-1", "uncordon node-2")
			s.expect(topology.ConditionReady)
			s.expectNoLoss()
		})
	}
}

func TestAStrandedReplicaBesideOneThatLagsStillGetsTheRebuildRemedy(t *testing.T) {
	t.Parallel()
	s := running(t)
	s.run("delay-replay shop-pg-1", "strand shop-pg-2")
	s.Advance(11 * time.Minute)
	s.expectMentions(s.condition(topology.ConditionBlocked), "True", []string{topology.RebuildAnnotation + "=shop-pg-2@"})
}

func TestAnEngineThatLearnsRolesByProbingIsCreatedAndFailsOver(t *testing.T) {
	t.Parallel()
	s := running(t, with("engine=sentinel"))
	s.expectLabelled("shop-pg-0")
	s.CrashLoop("default", "shop-pg-0")
	s.Advance(20 * time.Second)
	s.expectEqual("the primary", s.pg.Primary(), "shop-pg-1")
	s.expectLabelled("shop-pg-1")
}

func TestProbingGoesOnWhileTwoMembersReportPrimary(t *testing.T) {
	t.Parallel()
	s := running(t, with("engine=sentinel"))
	reconnect := s.CutOffNode("node-0")
	s.Advance(6 * time.Second)
	s.expectEqual("the primary", s.pg.Primary(), "shop-pg-1")
	reconnect() // shop-pg-0 reports primary for ten more seconds, and no object shows when that ends
	s.Advance(25 * time.Second)
	s.expectLabelled("shop-pg-1")
	s.expectLeader("shop-pg-1")
}

func TestAQuorumThatIsStartingDoesNotShrinkToAMemberThatLags(t *testing.T) {
	t.Parallel()
	s := running(t, with("engine=quorum"))
	s.run("lead shop-pg-2")
	heal := s.pg.Stall("shop-pg-0")
	s.pg.Write(5)
	s.stop()
	heal()
	s.run("set stopped=false replicas=1")
	s.expectReady("shop-pg-0")
	s.expectNoLoss()
}

func TestNoDrainTakesLaggingReplicasWhileThePrimaryCannotBeAsked(t *testing.T) {
	t.Parallel()
	s := running(t)
	s.run("delay-replay shop-pg-1")
	s.run("delay-replay shop-pg-2")
	s.pg.Firewall("shop-pg-0")
	s.Advance(time.Minute)
	s.expectUntouched(func() {
		s.run("drain node-1")
		s.run("drain node-2")
	})
}

func TestACreateThatTheCacheHasMissedLeadsToNoSecondPlan(t *testing.T) {
	t.Parallel()
	s, plans := running(t), 0
	s.startEmbedder(func(*lifecycle.Desired) { plans = 0 }, func(o *reconciler.Options) {
		o.OnPlan = func(client.Object, plan.Plan) {
			if plans++; plans > 1 {
				t.Error("one reconcile has made two plans")
			}
		}
	})
	s.Settle()
	catchUp := s.Lag(&corev1.Service{})
	s.edit(withService(topology.Service{Name: "public"}))
	s.Advance(5 * time.Second)
	catchUp()
	s.expectReady("shop-pg-0")
}
