package lifecycle_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/ballast-k8s/ballast/lifecycle/lifecycletest"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

func TestInSynchronousModeOnlyTheSynchronousReplicaTakesOver(t *testing.T) {
	t.Parallel()
	s := running(t, with("synchronous_mode=true", "replicas=5"))
	s.pg.Stall("shop-pg-2")
	s.pg.Strand("shop-pg-3")
	s.pg.Write(5000)
	done := s.disruptions()
	s.run("request switchover shop-pg-1")
	s.Advance(20 * time.Second)
	for _, why := range []string{"shop-pg-1: the engine would not promote it", "shop-pg-2: not replicating", "shop-pg-3: not replicating"} {
		s.expectEqual("the plan says "+why, strings.Contains(s.plans[len(s.plans)-1], why), true)
	}
	s.Advance(20 * time.Second)
	s.expectWarning(plan.RequestRefused, "given up", "not synchronous")

	s.run("request switchover shop-pg-2") // it may yet catch up
	s.Advance(time.Hour)
	s.expectWarning(plan.RequestRefused, "given up at the progress deadline", "shop-pg-2: not replicating")
	s.expectEqual("disruptions", done(), []string{})

	s.run("request switchover pg")
	s.Advance(time.Minute)
	s.expectEqual("the primary", s.pg.Primary(), "shop-pg-4")
	s.expectNoLoss()
}

func TestASwitchoverToAMemberThatHasLeftIsGivenUp(t *testing.T) {
	t.Parallel()
	s := running(t, with("replicas=4"))
	s.pg.Stall("shop-pg-3")
	s.pg.Write(5000)
	s.run("request switchover shop-pg-3")
	s.Advance(10 * time.Second)
	s.edit(with("replicas=3"))
	s.Advance(time.Minute)
	s.expectWarning(plan.RequestRefused, "shop-pg-3 is no longer a member")
	s.expectReady("shop-pg-0")
}

func TestARolloutInSynchronousModeMakesOneSwitchover(t *testing.T) {
	t.Parallel()
	s := running(t, with("synchronous_mode=true"))
	done := s.disruptions()
	s.edit(with("image=patroni:5"))
	s.expectReady("shop-pg-1")
	s.expectEqual("disruptions", done(), []string{"evict 1", "evict 2", "switchover 0", "evict 0"})
}

func TestASwitchoverThatNeverTakesIsGivenUpAndTriedEverLessOften(t *testing.T) {
	t.Parallel()
	s := running(t)
	var rounds []time.Time
	last := s.Now().Add(-time.Hour)
	s.Intercept(func(r lifecycletest.Request, send func() error) error {
		if r.Verb != "switchover" {
			return send()
		}
		if r.At.Sub(last) > 10*time.Second {
			rounds = append(rounds, r.At)
		}
		last = r.At
		return errors.New("the candidate did not catch up in time")
	})
	s.edit(with("image=patroni:5"))
	s.Advance(15 * time.Minute)
	if len(rounds) < 4 || len(rounds) > 6 || rounds[3].Sub(rounds[2]) <= rounds[1].Sub(rounds[0]) {
		s.Fatalf("switchovers began at %v", rounds)
	}
	s.expectMentions(s.condition(topology.ConditionBlocked), "True", []string{"shop-pg-0 is still the primary"})
	s.pg.Write(1) // it still serves

	s.Intercept(nil)
	s.Advance(15 * time.Minute)
	s.expectReady("shop-pg-1")
}

func TestThePrimaryStaysWhileNoCandidateCatchesUp(t *testing.T) {
	t.Parallel()
	s := running(t, with("replicas=2"))
	resume := s.pg.Stall("shop-pg-1")
	s.edit(with("image=patroni:5"))
	s.Advance(time.Hour)
	s.expectMentions(s.expect(topology.ConditionBlocked), "True", []string{"shop-pg-1"})
	s.expectEqual("the primary", s.pg.Primary(), "shop-pg-0")
	resume()
	s.expectReady("shop-pg-1")
}

func TestAStaleRecordDoesNotCloseThePDBAgainAndAgain(t *testing.T) {
	t.Parallel()
	s := running(t)
	s.Intercept(func(r lifecycletest.Request, send func() error) error {
		if r.Writes() && r.Name == "shop-pg-config" {
			s.Intercept(nil)
			s.CrashLoop("default", "shop-pg-2")
		}
		return send()
	})
	s.annotate(topology.SwitchoverAnnotation, "shop-pg-2")
	s.Advance(time.Second)
	s.Lag(&corev1.ConfigMap{}) // the record says that the switchover is in progress, also after it has failed
	requests := s.requestsDuring(func() { s.Advance(20 * time.Second) })
	writes := lo.CountBy(requests, func(r lifecycletest.Request) bool { return r.Writes() && r.Kind == "PodDisruptionBudget" })
	if writes == 0 || writes > 2 {
		t.Errorf("the PodDisruptionBudget was written %d times", writes)
	}
	s.expectEqual("the primary", s.pg.Primary(), "shop-pg-0")
}

func TestSwitchoversThatKeepFailingDoNotPutOffAStalledMembersDeadline(t *testing.T) {
	t.Parallel()
	s := running(t)
	s.refuse("ConfigMap", "shop-pg-config", apierrors.NewInternalError(errors.New("a webhook is down")))
	s.pg.Stall("shop-pg-1")
	s.run("set cordonPolicy=Switchover")
	s.run("cordon node-0")
	s.expectBlocked(plan.MemberNotReplicating, "shop-pg-1")
}
