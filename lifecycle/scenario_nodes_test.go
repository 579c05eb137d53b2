package lifecycle_test

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/lifecycle/lifecycletest"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

func (s *scenario) expectDrained(node string) {
	s.Helper()
	s.Settle()
	for _, pod := range s.pods(nil) {
		if pod.Spec.NodeName == node {
			s.Fatalf("%s is still on %s", pod.Name, node)
		}
	}
}

func TestByDefaultACordonOfEveryNodeChangesNothing(t *testing.T) {
	t.Parallel()
	s := running(t)
	s.expectSilence("after the cordons", func() { s.run("cordon node-0", "cordon node-1", "cordon node-2") })
	s.expectReady("shop-pg-0")
}

func TestARetiringNodeLosesTheLeadOnce(t *testing.T) {
	t.Parallel()
	for _, test := range [][2]string{{"Switchover", "cordon"}, {"Switchover", "taint"}, {"Ignore", "taint"}} {
		t.Run(test[0]+"/"+test[1], func(t *testing.T) {
			s := running(t, with("cordonPolicy="+test[0]))
			done := s.disruptions()
			s.run(test[1] + " node-0")
			s.Advance(time.Hour)
			s.expectReady("shop-pg-1")
			s.expectEqual("disruptions", done(), []string{"switchover 0"})
		})
	}
}

func TestEachNodeInTurnIsDrainedWithNeverTwoMembersDown(t *testing.T) {
	t.Parallel()
	for _, rolling := range []bool{false, true} {
		t.Run(fmt.Sprint("rolling=", rolling), func(t *testing.T) {
			s := running(t)
			for i, node := range []string{"node-0", "node-1", "node-2"} {
				if rolling {
					s.edit(with(fmt.Sprint("image=patroni:", 5+i)))
					s.Advance(time.Duration(i) * time.Second)
				}
				s.Drain(node) // the Env fails the test if two are down
				s.expectDrained(node)
				s.run("uncordon " + node)
			}
			s.expect(topology.ConditionReady)
			s.expectNoLoss()
		})
	}
}

func TestTheOnlyMemberIsDrainedUnlessTheSpecBlocksThat(t *testing.T) {
	t.Parallel()
	s := running(t, with("replicas=1"))
	s.Drain("node-0")
	s.expectDrained("node-0")
	s.expectReady("shop-pg-0")

	s.edit(func(spec *topology.Spec) { spec.Components[0].BlockDrains = true })
	s.expectReady("shop-pg-0")
	replaced := s.replaced()
	s.Drain("node-1")
	s.expectWarning(plan.DrainBlocked, "shop-pg-0", "node-1")
	s.expectEqual("replaced", replaced(), []string{})

	s.edit(func(spec *topology.Spec) { spec.Components[0].BlockDrains = false })
	s.expectDrained("node-1")
	s.expectReady("shop-pg-0")
}

func TestAnEvictionAfterEveryStepOfASwitchoverNeverTakesASecondMember(t *testing.T) {
	t.Parallel()
	for victim := range 3 {
		for n, tried := 1, true; tried; n++ {
			tried = false
			t.Run(fmt.Sprintf("member %d after write %d", victim, n), func(t *testing.T) {
				s, writes := running(t), 0
				s.Intercept(func(r lifecycletest.Request, send func() error) error {
					err := send()
					if r.Writes() {
						if writes++; writes == n {
							tried = true
							s.Drain(fmt.Sprint("node-", victim))
						}
					}
					s.expectOneBudgetForEachPod()
					return err
				})
				s.run("request switchover shop-pg-1")
				s.RunUntil(func() bool {
					if s.readyPods() < 2 {
						s.Fatal("two members are down")
					}
					return s.Now().Minute() > 0 || writes > 0 && s.pg.Primary() == "shop-pg-1" && s.readyPods() == 3
				})
				s.expect(topology.ConditionReady)
				s.expectNoLoss()
			})
		}
	}
}

func (s *scenario) expectOneBudgetForEachPod() {
	var budgets policyv1.PodDisruptionBudgetList
	s.must(s.Client().List(s.Context(), &budgets))
	for _, pod := range s.pods(nil) {
		matches := 0
		for _, b := range budgets.Items {
			if selector, err := metav1.LabelSelectorAsSelector(b.Spec.Selector); err == nil && selector.Matches(labels.Set(pod.Labels)) {
				matches++
			}
		}
		if matches != 1 {
			s.Errorf("%s matches %d budgets", pod.Name, matches)
		}
	}
}

func TestWithBothNodesRetiringTheLeadMovesOnceAMemberIsOnAClearOne(t *testing.T) {
	t.Parallel()
	crashAtEachWrite(t, func(t *testing.T, arm func(*scenario)) {
		s := running(t, with("replicas=2"))
		done := s.disruptions()
		s.run("taint node-0", "taint node-1")
		s.expectWarning(plan.NoSuccessor, "node-0", "node-1")
		s.expectEqual("disruptions", done(), []string{})

		arm(s)
		s.startOperator()
		s.Drain("node-1")
		s.expectReady("shop-pg-1")
		s.expectEqual("disruptions", done(), []string{"switchover 0"})
	})
}

func TestAPrimaryOnALostNodeIsNeitherReplacedNorForced(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(*lifecycletest.Env, string) func(){
		"partition": (*lifecycletest.Env).CutOffNode, "power cut": (*lifecycletest.Env).KillNode,
	} {
		for _, synchronous := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s/synchronous=%t", name, synchronous), func(t *testing.T) {
				s := running(t, with(fmt.Sprint("synchronous_mode=", synchronous)))
				done, replaced := s.disruptions(), s.replaced()
				back := lose(s.Env, "node-0")
				s.Advance(time.Hour)
				s.expectBlocked(plan.NodeUnreachable, "node-0", "out-of-service")
				successor := s.pg.Primary()
				s.expectEqual("the primary in the status", s.shop().Status.Components[0].Primary, successor)
				s.expectEqual("disruptions and replaced pods", append(done(), replaced()...), []string{})

				back()
				s.expectLeader(successor)
				_, lost := s.pg.Writes()
				s.expectEqual("writes are lost", lost > 0, name == "partition" && !synchronous)
			})
		}
	}
}

func TestWithoutTheRightToReadNodesAllElseWorks(t *testing.T) {
	t.Parallel()
	s := newScenario(t, lifecycletest.Options{})
	s.forbidden = []client.Object{&corev1.Node{}}
	s.startOperator()
	s.create()
	s.expectWarning(plan.NodesUnreadable, "get, list and watch nodes")

	done := s.disruptions()
	s.run("taint node-0", "set image=patroni:5")
	s.expectReady("shop-pg-1")
	s.expectEqual("disruptions", done(), rollout)
	s.Drain("node-1")
	s.expectDrained("node-1")
	s.expect(topology.ConditionReady)
	s.expectNoLoss()
}

func TestNoDrainTakesThePrimaryWhileItHasTheOnlyCurrentCopy(t *testing.T) {
	t.Parallel()
	s := running(t)
	s.run("strand shop-pg-1", "strand shop-pg-2")
	s.Advance(time.Minute)
	replaced := s.replaced()
	s.Drain("node-0")
	s.Advance(time.Minute)
	s.expectEqual("replaced", replaced(), []string{})

	s.run("request rebuild shop-pg-1@IDENTITY")
	s.Advance(time.Minute)
	s.expectEqual("replaced while the other replica is ready and stranded", replaced(), []string{"shop-pg-1"})

	s.run("request rebuild shop-pg-2@IDENTITY")
	s.expectDrained("node-0")
	s.expectNoLoss()
}

// kubectl drain refuses a node with a pod that nothing controls, and a proof that fails stays for as long as it does.
func TestAPullProofHoldsUpNoDrain(t *testing.T) {
	t.Parallel()
	s := running(t)
	s.WithholdImage("patroni:5")
	s.edit(with("image=patroni:5"))
	s.expectBlocked(plan.ImagePullFailed)
	pods := s.pods(nil)
	s.expectEqual("pods, with the proof's", len(pods), 4)
	for _, pod := range pods {
		if metav1.GetControllerOf(&pod) == nil {
			t.Errorf("nothing controls %s", pod.Name)
		}
	}
}
