package lifecycle_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/lifecycle/lifecycletest"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// lead makes a member the primary, and lets the operator see that.
func (s *scenario) lead(member string) {
	s.Helper()
	s.pg.Switchover(member)
	s.expectReady(member)
}

func (s *scenario) runUntilPods(n int) {
	s.Helper()
	s.RunUntil(func() bool { return len(s.pods(nil)) == n })
}

func TestStopAndStartKeepThePrimaryAndEveryWrite(t *testing.T) {
	t.Parallel()
	for store, change := range map[string]func(*topology.Spec){"ConfigMaps": func(*topology.Spec) {}, "Endpoints": withEndpoints} {
		for ordinal := range 3 {
			primary := fmt.Sprintf("shop-pg-%d", ordinal)
			t.Run(store+"/"+primary, func(t *testing.T) {
				s := running(t, change)
				s.lead(primary)
				password := fetch[corev1.Secret](s, "shop-pg-credentials").Data

				s.setStopped(true)
				s.runUntilPods(1)
				s.expectPods(primary)
				s.expectStopped()

				s.setStopped(false)
				s.RunUntil(func() bool { return s.pg.Primary() != "" })
				s.expectPods(primary)
				s.expectReady(primary)
				s.expectEqual("credentials", fetch[corev1.Secret](s, "shop-pg-credentials").Data, password)
			})
		}
	}
}

func TestCreateStopAndStartSurviveACrashAfterEachWrite(t *testing.T) {
	t.Parallel()
	crashAtEachWrite(t, func(t *testing.T, arm func(*scenario)) {
		s := newScenario(t, lifecycletest.Options{})
		arm(s)
		s.create()
		s.expectReady("shop-pg-0")
		s.lead("shop-pg-2")
		s.stop()
		s.setStopped(false)
		s.expectReady("shop-pg-2")
	})
}

func TestAStopThatIsTakenBackAtAnyMomentLosesNothing(t *testing.T) {
	t.Parallel()
	for delay := range 4 {
		t.Run(fmt.Sprintf("after %d s", delay), func(t *testing.T) {
			s := running(t)
			s.lead("shop-pg-1")
			for _, stopped := range []bool{true, false, true, false} {
				s.setStopped(stopped)
				s.Advance(time.Duration(delay) * time.Second)
			}
			s.expectReady("shop-pg-1")
		})
	}
}

func TestACrashLoopingPrimaryStopsAndStoppedMeansNoPod(t *testing.T) {
	t.Parallel()
	s := running(t)
	heal := s.CrashLoop("default", "shop-pg-0")
	s.Advance(time.Second)
	s.setStopped(true)
	s.RunUntil(func() bool { return s.condition(topology.ConditionStopped).Status == metav1.ConditionTrue })
	s.expectPods()

	heal()
	s.setStopped(false)
	s.expectReady("shop-pg-0")
}

func TestAFailoverAfterTheRecordIsWrittenLosesNothing(t *testing.T) {
	t.Parallel()
	s := running(t)
	s.Intercept(func(r lifecycletest.Request, send func() error) error {
		if r.Writes() && r.Kind == "StatefulSet" {
			s.Intercept(nil)
			s.pg.Switchover("shop-pg-2")
			s.pg.Write(500)
		}
		return send()
	})
	s.stop()
	s.setStopped(false)
	s.expectReady("shop-pg-2")
}

// The write leaves the old primary running alone, without the newest writes, for as long as the operator is held up.
func TestAFailoverAtAStopLosesNothingIfTheOperatorIsLate(t *testing.T) {
	t.Parallel()
	s := running(t)
	var (
		until  time.Time
		resume func()
	)
	s.Intercept(func(r lifecycletest.Request, send func() error) error {
		switch {
		case !r.Writes() || r.Kind != "StatefulSet":
		case until.IsZero():
			until = s.Now().Add(time.Minute)
			s.pg.Switchover("shop-pg-2")
			s.Advance(5 * time.Second) // the old primary follows onto the new timeline
			resume = s.pg.Stall("shop-pg-0")
			s.pg.Write(500)
		case s.Now().Before(until):
			return errors.New("the API server is slow")
		}
		return send()
	})
	s.setStopped(true)
	s.Advance(2 * time.Minute)
	s.stop()
	resume()
	s.setStopped(false)
	s.expectReady("shop-pg-2")
	s.expectNoLoss()
}

func TestAStaleCacheDoesNotChooseWhoStopsLast(t *testing.T) {
	t.Parallel()
	s := running(t)
	resume := s.Lag(&corev1.Pod{}, &corev1.ConfigMap{})
	s.pg.Switchover("shop-pg-1")
	s.Advance(5 * time.Second)
	s.setStopped(true)
	s.runUntilPods(1)
	s.expectPods("shop-pg-1")
	resume()
	s.expectStopped()
	s.setStopped(false)
	s.expectReady("shop-pg-1")
}

func TestScalingDuringTheWindowIsRepaired(t *testing.T) {
	t.Parallel()
	s := running(t)
	s.lead("shop-pg-2")
	s.stop()
	heal := s.CrashLoop("default", "shop-pg-2")
	s.setStopped(false)
	s.Advance(5 * time.Second)

	s.patch(fetch[appsv1.StatefulSet](s, "shop-pg"), `{"spec":{"replicas":3}}`)
	s.Advance(5 * time.Second)
	s.expectPods("shop-pg-2")
	heal()
	s.expectReady("shop-pg-2")
	s.expectPods("shop-pg-0", "shop-pg-1", "shop-pg-2")
}

func TestAStopWaitsForAPodOnADeadNodeAndForcesNothing(t *testing.T) {
	t.Parallel()
	s := running(t)
	node := fetch[corev1.Pod](s, "shop-pg-1").Spec.NodeName
	restart := s.KillNode(node)
	s.setStopped(true)
	s.expectBlocked(plan.NodeUnreachable, node, "out-of-service")
	if fetch[corev1.Pod](s, "shop-pg-1") == nil {
		t.Fatal("the pod was deleted by force")
	}
	restart()
	s.expectStopped()
	s.setStopped(false)
	s.expectReady("shop-pg-0")
}

func TestDependantsStartLastAndStopFirst(t *testing.T) {
	t.Parallel()
	s := newScenario(t, lifecycletest.Options{})
	s.spec.Components = append(s.spec.Components, topology.Component{Name: "web", Image: "web:1", DependsOn: []string{"pg"}})
	s.create()
	s.RunUntil(func() bool { return fetch[corev1.Pod](s, "shop-web-0") != nil })
	s.expectEqual("the primary when the dependant starts", s.pg.Primary(), "shop-pg-0")
	s.expectReady("shop-pg-0")

	s.setStopped(true)
	s.runUntilPods(3)
	s.expectPods("shop-pg-0", "shop-pg-1", "shop-pg-2")
	s.expectStopped()
}

func TestAClusterCreatedStoppedStartsLater(t *testing.T) {
	t.Parallel()
	s := newScenario(t, lifecycletest.Options{})
	s.spec.Stopped = true
	s.create()
	s.expectStopped()
	s.setStopped(false)
	s.expectReady("shop-pg-0")
}
