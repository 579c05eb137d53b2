package lifecycle_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/lifecycle/lifecycletest"
	"github.com/ballast-k8s/ballast/topology"
)

// flap makes an image's containers crash, except for a few seconds in every five minutes.
func (s *scenario) flap(image string, total time.Duration) {
	for range total / (5 * time.Minute) {
		heal := s.CrashImage(image)
		s.Advance(5 * time.Minute)
		heal()
		s.Advance(4 * time.Second)
	}
	s.CrashImage(image)
	s.Advance(time.Minute)
}

func TestAMemberThatIsReadyOnlyForMomentsIsRolledBack(t *testing.T) {
	t.Parallel()
	for replicas, want := range map[string]string{"1": "4", "3": "4 4 4"} {
		for _, firstMoment := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s members, ready at first: %t", replicas, firstMoment), func(t *testing.T) {
				s := running(t, with("autoRollback=true", "replicas="+replicas))
				s.run("set image=patroni:flaky")
				if firstMoment {
					s.RunUntil(func() bool {
						return slices.ContainsFunc(s.pods(nil), func(pod corev1.Pod) bool {
							return pod.Spec.Containers[0].Name == "pg" && pod.Spec.Containers[0].Image == "patroni:flaky" && isReady(&pod)
						})
					})
					s.Advance(time.Second)
				}
				s.flap("patroni:flaky", 5*time.Minute)
				s.startOperator()
				s.flap("patroni:flaky", 5*time.Minute)
				s.expectTags(want)
				s.expectMentions(s.condition(topology.ConditionBlocked), metav1.ConditionTrue, []string{"went back to the last template that worked"})
			})
		}
	}
}

func TestOneCrashOnANewTemplateRollsNothingBack(t *testing.T) {
	t.Parallel()
	s := running(t, with("autoRollback=true"), withWindow)
	s.after("set image=patroni:5", "request restart shop-pg-2")
	for range 3 {
		heal := s.CrashImage("patroni:5")
		s.Advance(time.Minute)
		heal()
		s.Advance(pastTheDeadline)
	}
	s.expectTags("4 4 5")
}

// reached lists the clusters of the fleet that have had a pod replaced.
func reached(replaced []string) []string {
	return lo.Uniq(lo.Map(replaced, func(pod string, _ int) string { return pod[:1] }))
}

func (s *scenario) editNamed(name string, change func(*topology.Spec)) {
	d := fetch[Database](s, name)
	change(&d.Spec)
	s.must(s.Client().Update(s.Context(), d))
}

func TestAHaltedClusterKeepsItsSlotWhileItsSpecIsInvalid(t *testing.T) {
	t.Parallel()
	s, setImage := fleet(t)
	s.CrashImage("patroni:bad")
	replaced := s.replaced()
	setImage("patroni:bad")
	s.Advance(time.Minute)
	halted := reached(replaced())
	s.expectEqual("the number of clusters reached", len(halted), 1)

	s.editNamed(halted[0], with("replicas=0"))
	s.Advance(time.Minute)
	s.startOperator()
	s.Advance(time.Minute)
	s.editNamed(halted[0], with("replicas=3"))
	s.Advance(time.Minute)
	s.expectEqual("the clusters reached", reached(replaced()), halted)
}

func TestAClusterThatRolledBackKeepsItsSlot(t *testing.T) {
	t.Parallel()
	s, setImage := fleet(t)
	for _, name := range fleetNames {
		s.editNamed(name, with("autoRollback=true"))
	}
	s.CrashImage("patroni:bad")
	replaced := s.replaced()
	setImage("patroni:bad")
	s.Advance(pastTheDeadline)
	s.startOperator()
	s.Advance(pastTheDeadline)
	s.expectEqual("ready pods, and the number of clusters reached", []int{s.readyPods(), len(reached(replaced()))}, []int{9, 1})

	setImage("patroni:5")
	s.Advance(pastTheDeadline)
	s.expectEqual("ready pods, and replaced ones", []int{s.readyPods(), len(replaced())}, []int{9, 9})
}

func TestEveryDisruptionFollowsAWriteOfTheRecord(t *testing.T) {
	t.Parallel()
	s := running(t, with("postgresql.max_connections=200"))
	from := len(s.plans)
	s.after("set image=patroni:5", "set postgresql.max_connections=100", "request switchover pg", "request restart pg", "set replicas=1")
	disruption, previous := regexp.MustCompile(`\d\. (\w+ \S+) .*\(disruptive\)`), ""
	for _, p := range s.plans[from:] {
		step := disruption.FindStringSubmatch(p)
		if step == nil || step[1] == previous { // a step that is sent again is in the record already
			continue
		}
		if previous = step[1]; !strings.Contains(p, "1. update ConfigMap/shop-ballast") {
			t.Errorf("this plan does not write the record first:\n%s", p)
		}
	}
	s.expectEqual("the last disruption", previous, "patch StatefulSet/shop-pg")
}

func TestAScaleOutDuringCreationRunsOneHookAtATime(t *testing.T) {
	t.Parallel()
	s := hooked(t, topology.AfterCreate, topology.BeforeJoin, topology.AfterJoin)
	s.RunUntil(func() bool { return s.readyPods() > 0 })
	s.run("set replicas=3")
	s.RunUntil(func() bool {
		var jobs batchv1.JobList
		s.must(s.Client().List(s.Context(), &jobs))
		if n := lo.CountBy(jobs.Items, func(job batchv1.Job) bool { return job.Status.Succeeded == 0 }); n > 1 {
			t.Fatalf("%d hook Jobs run at once", n)
		}
		return s.shop().Status.Components[0].Ready == 3 && s.condition(topology.ConditionReady).Status == metav1.ConditionTrue
	})
	s.expectEqual("the hooks that ran", lo.CountBy(s.Requests(), func(r lifecycletest.Request) bool { return r.Verb == "create" && r.Kind == "Job" }), 3)
}
