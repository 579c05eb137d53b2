package lifecycle_test

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/lifecycle/lifecycletest"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

func (s *scenario) removeClaims(members ...string) {
	s.Helper()
	for _, member := range members {
		s.remove(fetch[corev1.PersistentVolumeClaim](s, "data-"+member))
	}
	s.Settle()
}

// withoutVolumes returns a scenario that is blocked because all claims went during a stop, and
// the remedy that it prints.
func withoutVolumes(t *testing.T) (*scenario, string) {
	t.Helper()
	s := running(t)
	s.stop()
	s.removeClaims("shop-pg-0", "shop-pg-1", "shop-pg-2")
	s.setStopped(false)
	return s, s.expectBlocked(plan.DataMissing)
}

func TestLostVolumesBlockAndNoEmptyDatabaseStarts(t *testing.T) {
	t.Parallel()
	s, _ := withoutVolumes(t)
	s.Advance(time.Hour)
	s.startOperator()
	s.expectBlocked(plan.DataMissing)
	s.expectPods()
	s.expectNoLoss()
}

func TestReinitializeRecoversFromLostVolumesOnce(t *testing.T) {
	t.Parallel()
	crashAtEachWrite(t, func(t *testing.T, arm func(*scenario)) {
		s, remedy := withoutVolumes(t)
		arm(s)
		request := s.follow(remedy, topology.ReinitializeAnnotation)
		s.expectLeader("shop-pg-0")

		// The request is still on the owner, and a revert in Git may even add it afresh.
		before := s.uids()
		s.patch(s.shop(), `{"metadata":{"annotations":{%q:null}}}`, topology.ReinitializeAnnotation)
		s.Settle()
		s.annotate(topology.ReinitializeAnnotation, request)
		s.expectLeader("shop-pg-0")
		s.expectEqual("objects", s.uids(), before)
	})
}

func TestBlankVolumesUnderTheirClaimsBlockUntilReinitialized(t *testing.T) {
	t.Parallel()
	s := running(t)
	s.stop()
	for _, member := range []string{"shop-pg-0", "shop-pg-1", "shop-pg-2"} {
		s.pg.Wipe(member)
	}
	s.setStopped(false)
	remedy := s.expect(topology.ConditionBlocked).Message
	s.expectEqual("the primary", s.pg.Primary(), "")
	s.follow(remedy, topology.ReinitializeAnnotation)
	s.expectLeader("shop-pg-0")
}

func TestLosingTheEnginesStateWithTheVolumesStartsNoEmptyDatabase(t *testing.T) {
	t.Parallel()
	s := running(t)
	s.stop()
	s.pg.Wipe("shop-pg-0")
	s.remove(fetch[corev1.ConfigMap](s, "shop-pg-config"))
	s.remove(fetch[corev1.ConfigMap](s, "shop-pg-leader"))
	s.setStopped(false)
	s.expect(topology.ConditionBlocked)
	s.expectEqual("the primary", s.pg.Primary(), "")
}

func TestRequestsForOtherDataAreRefused(t *testing.T) {
	t.Parallel()
	for key, value := range map[string]string{topology.ReinitializeAnnotation: "0123abcd", topology.StartFromAnnotation: "shop-pg-1@0123abcd"} {
		t.Run(key, func(t *testing.T) {
			s := running(t)
			before := s.uids()
			s.annotate(key, value)
			s.expectReady("shop-pg-0")
			s.expectEqual("the warning", s.condition(topology.ConditionWarning).Reason, string(plan.RequestRefused))
			s.expectEqual("objects", s.uids(), before)
		})
	}
}

func TestThePrimarysLostDiskBlocksUntilAnotherMemberIsChosen(t *testing.T) {
	t.Parallel()
	crashAtEachWrite(t, func(t *testing.T, arm func(*scenario)) {
		s := running(t)
		s.lead("shop-pg-1")
		node := fetch[corev1.Pod](s, "shop-pg-1").Spec.NodeName
		s.setStopped(true)
		s.runUntilPods(1)
		s.pg.Write(5000) // more than a replica would skip by itself
		s.expectStopped()
		s.remove(fetch[corev1.Node](s, node))
		s.removeClaims("shop-pg-1")

		s.setStopped(false)
		remedy := s.expectBlocked(plan.PrimaryVolumeMissing, "shop-pg-1")
		s.expectPods()
		arm(s)
		s.follow(strings.Replace(remedy, "MEMBER@", "shop-pg-0@", 1), topology.StartFromAnnotation)
		s.expectLeader("shop-pg-0")
	})
}

func TestStartFromIsActedOnOnce(t *testing.T) {
	t.Parallel()
	s := running(t)
	s.stop()
	s.annotate(topology.StartFromAnnotation, "shop-pg-2@"+s.identity())
	s.setStopped(false)
	s.expectLeader("shop-pg-2")

	s.pg.Switchover("shop-pg-1")
	s.stop()
	s.setStopped(false)
	s.expectLeader("shop-pg-1")
}

func TestABlankMemberIsNeverChosen(t *testing.T) {
	t.Parallel()
	s := running(t)
	s.stop()
	s.pg.Wipe("shop-pg-0")
	s.removeClaims("shop-pg-1")
	s.setStopped(false)
	remedy := s.expect(topology.ConditionBlocked).Message
	s.expectEqual("the primary", s.pg.Primary(), "")

	s.annotate(topology.StartFromAnnotation, "shop-pg-1@"+s.identity())
	s.expect(topology.ConditionBlocked)
	s.expectEqual("the warning", s.condition(topology.ConditionWarning).Reason, string(plan.RequestRefused))

	s.follow(remedy, topology.StartFromAnnotation)
	s.expectLeader("shop-pg-2")
}

func TestAReplicasLostVolumeNeedsNoRequest(t *testing.T) {
	t.Parallel()
	s := running(t)
	s.lead("shop-pg-1")
	s.stop()
	s.removeClaims("shop-pg-0")
	s.setStopped(false)
	s.expectReady("shop-pg-1")
}

func TestNoTimeoutStartsAReplicaFirst(t *testing.T) {
	t.Parallel()
	s := running(t)
	s.lead("shop-pg-1")
	s.stop()
	heal := s.CrashLoop("default", "shop-pg-1")
	s.setStopped(false)
	s.Advance(time.Hour)
	s.expect(topology.ConditionBlocked)
	s.expectPods("shop-pg-1")
	heal()
	s.expectReady("shop-pg-1")
}

func TestALockLeftByAnUncleanStopDoesNotLetTheReplicasStart(t *testing.T) {
	t.Parallel()
	s := running(t)
	s.setStopped(true)
	s.runUntilPods(1)
	s.pg.Write(500)
	heal := s.CrashLoop("default", "shop-pg-0")
	s.expectStopped()

	s.setStopped(false)
	s.Advance(5 * time.Minute)
	s.expectPods("shop-pg-0")
	heal()
	s.expectReady("shop-pg-0")
}

func TestScaledInWhileStoppedStartsFromTheLastPrimary(t *testing.T) {
	t.Parallel()
	s := running(t)
	s.lead("shop-pg-2")
	s.stop()
	s.edit(func(spec *topology.Spec) { spec.Stopped, spec.Components[0].Replicas = false, new(int32(1)) })
	s.RunUntil(func() bool { return s.pg.Primary() != "" })
	s.expectPods("shop-pg-2")
	s.Settle()
	s.expectNoLoss()
}

func TestTheOldPrimaryGetsNoTrafficAfterAFailover(t *testing.T) {
	t.Parallel()
	s := running(t)
	traffic := func() (pods []string) {
		for _, pod := range s.pods(fetch[corev1.Service](s, "shop-pg").Spec.Selector) {
			if ha.MemberOf(&pod).Ready {
				pods = append(pods, pod.Name)
			}
		}
		return pods
	}
	restart := s.KillNode(fetch[corev1.Pod](s, "shop-pg-0").Spec.NodeName)
	s.RunUntil(func() bool { return s.pg.Primary() == "shop-pg-1" })
	// Kubernetes has not noticed yet: both pods are ready, and both were labelled primary.
	s.Advance(time.Second)
	s.expectEqual("pods behind the Service", traffic(), []string{"shop-pg-1"})
	s.expectEqual("the status", s.shop().Status.Components[0].Primary, "shop-pg-1")

	restart()
	s.expectReady("shop-pg-1")
	s.expectEqual("pods behind the Service", traffic(), []string{"shop-pg-1"})
}

func TestAReplicaThatIsReadyButNotFollowingIsReported(t *testing.T) {
	t.Parallel()
	s := running(t)
	resume := s.pg.Stall("shop-pg-2")
	s.Advance(time.Minute)
	s.expectEqual("Ready", s.condition(topology.ConditionReady).Status, metav1.ConditionFalse)
	resume()
	s.expectReady("shop-pg-0")
}

func TestVolumesWithoutTheirRecordOrCredentialsBlock(t *testing.T) {
	t.Parallel()
	for reason, lost := range map[plan.Reason]client.Object{
		plan.RecordMissing:      &corev1.ConfigMap{ObjectMeta: objectNamed("shop-ballast")},
		plan.CredentialsMissing: &corev1.Secret{ObjectMeta: objectNamed("shop-pg-credentials")},
	} {
		t.Run(string(reason), func(t *testing.T) {
			s := running(t)
			s.stop()
			s.must(s.Client().Get(t.Context(), client.ObjectKeyFromObject(lost), lost))
			s.remove(lost)
			s.setStopped(false)
			s.expectBlocked(reason, lost.GetName())
			s.expectPods()

			lost.SetResourceVersion("")
			s.add(lost)
			s.expectReady("shop-pg-0")
		})
	}
}

func TestASingleMemberStopsAndStarts(t *testing.T) {
	t.Parallel()
	s := newScenario(t, lifecycletest.Options{})
	s.spec.Components[0].Replicas = nil
	s.create()
	s.expect(topology.ConditionReady)
	s.stop()
	s.setStopped(false)
	s.Advance(time.Minute)
	s.expectReady("shop-pg-0")
}

func TestAComponentWithoutVolumesStartsEmptyAfterAStop(t *testing.T) {
	t.Parallel()
	s := running(t, func(spec *topology.Spec) { spec.Components[0].Storage = nil })
	s.stop()
	s.setStopped(false)
	s.expectLeader("shop-pg-0")
}
