package lifecycle_test

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/lifecycle/lifecycletest"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler"
	"github.com/ballast-k8s/ballast/topology"
)

// saturdayNight first opens on 5 January 2030 at 01:00 UTC. The clock starts on the Tuesday before.
var saturdayNight = []topology.MaintenanceWindow{{Days: []string{"Sat"}, Start: "02:00", TimeZone: "Europe/Berlin", Duration: metav1.Duration{Duration: time.Hour}}}

var opening = time.Date(2030, time.January, 5, 1, 0, 0, 0, time.UTC)

func withWindow(spec *topology.Spec) { spec.MaintenanceWindows = saturdayNight }

func TestARolloutWaitsForItsWindow(t *testing.T) {
	t.Parallel()
	s := running(t, withWindow)
	done := s.disruptions()
	s.edit(with("image=patroni:5"))
	s.Advance(opening.Sub(s.Now()) - time.Second)
	s.expectWaiting("maintenance window", "2030-01-05T02:00:00+01:00")
	s.expectEqual("Blocked", s.condition(topology.ConditionBlocked).Status, metav1.ConditionFalse)
	s.expectEqual("disruptions", done(), []string{})
	s.Advance(time.Minute)
	s.expectEqual("disruptions", done(), rollout)
}

func TestARolloutPausesWhenItsWindowCloses(t *testing.T) {
	t.Parallel()
	s := running(t, withWindow)
	s.Advance(opening.Add(time.Hour - time.Second).Sub(s.Now()))
	done := s.disruptions()
	s.edit(func(spec *topology.Spec) { spec.Components[0].Env = []corev1.EnvVar{{Name: "TZ", Value: "UTC"}} })
	s.Advance(24 * time.Hour)
	s.expectEqual("disruptions", done(), rollout[:1])
	s.expectEqual("ready pods", s.readyPods(), 3)
	s.Advance(7 * 24 * time.Hour)
	s.expectEqual("disruptions", done(), rollout)
}

func TestRequestsDrainsScalingAndStopsWaitForNoWindowAndNoGate(t *testing.T) {
	t.Parallel()
	s := newScenario(t, lifecycletest.Options{})
	s.configure = func(o *reconciler.Options) { o.Gate = reconciler.AtMost(0) }
	s.startOperator()
	withWindow(&s.spec)
	s.create()
	s.expectReady("shop-pg-0")
	done := s.disruptions()
	for _, command := range []string{"request restart pg", "taint node-1", "set replicas=2", "set stopped=true"} {
		s.run(command)
		s.Advance(time.Minute)
	}
	s.expectEqual("disruptions", done(), []string{"evict 2", "evict 1", "switchover 0", "evict 0", "switchover 1"})
	s.expectPods()
}

func TestARequestForOneMemberRollsNoOtherOutsideTheWindow(t *testing.T) {
	t.Parallel()
	s := running(t, withWindow)
	s.edit(with("image=patroni:5"))
	s.Advance(time.Minute)
	done := s.disruptions()
	s.run("request restart shop-pg-1")
	s.Advance(time.Hour)
	s.expectEqual("disruptions", done(), []string{"evict 1"})
}

// fleet is three ready Databases behind a gate that admits one.
func fleet(t *testing.T) (s *scenario, setImage func(string)) {
	s = newScenario(t, lifecycletest.Options{})
	s.configure = func(o *reconciler.Options) { o.Gate = reconciler.AtMost(1) }
	s.startOperator()
	for _, name := range fleetNames {
		s.add(&Database{ObjectMeta: objectNamed(name), Spec: s.spec})
	}
	s.Advance(time.Minute)
	return s, func(image string) {
		for _, name := range fleetNames {
			d := fetch[Database](s, name)
			d.Spec.Components[0].Image = image
			s.must(s.Client().Update(s.Context(), d))
		}
	}
}

var fleetNames = []string{"a", "b", "c"}

func TestTheGateLetsOneClusterRollAtATimeAlsoAcrossRestarts(t *testing.T) {
	t.Parallel()
	for name, restartAfter := range map[string]time.Duration{"early": time.Second, "midway": 7 * time.Second, "never": 0} {
		t.Run(name, func(t *testing.T) {
			s, setImage := fleet(t)
			done := s.disruptions()
			setImage("patroni:5")
			if s.Advance(restartAfter); restartAfter > 0 {
				s.startOperator()
			}
			s.Advance(10 * time.Minute)

			var turns []string
			for _, disruption := range done() {
				_, member, _ := strings.Cut(disruption, " ")
				if cluster := member[:1]; len(turns) == 0 || turns[len(turns)-1] != cluster {
					turns = append(turns, cluster)
				}
			}
			s.expectEqual("turns in "+strings.Join(done(), ", "), len(turns), len(fleetNames))
			for _, name := range fleetNames {
				s.expectEqual(name+" is ready", meta.IsStatusConditionTrue(fetch[Database](s, name).Status.Conditions, topology.ConditionReady), true)
			}
		})
	}
}

func TestABadChangeReachesOneClusterOfTheFleet(t *testing.T) {
	t.Parallel()
	s, setImage := fleet(t)
	s.CrashImage("patroni:bad")
	replaced := s.replaced()
	setImage("patroni:bad")
	s.Advance(11 * time.Minute)
	s.startOperator()
	s.Advance(time.Minute)
	s.expectEqual("replaced", replaced(), []string{"a-pg-2"})

	setImage("patroni:4")
	s.Advance(time.Minute)
	s.expectEqual("ready pods", s.readyPods(), 9)
	s.expectEqual("replaced", replaced(), []string{"a-pg-2"})
}
