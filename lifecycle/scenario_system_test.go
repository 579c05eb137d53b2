package lifecycle_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/ballast-k8s/ballast/lifecycle/lifecycletest"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// anyGraph has no cycle, and lists its components in any order.
var anyGraph = rapid.Custom(func(t *rapid.T) []topology.Component {
	components := make([]topology.Component, rapid.IntRange(2, 6).Draw(t, "components"))
	for i := range components {
		components[i] = topology.Component{Name: fmt.Sprint("c", i), Image: "app:1"}
		for _, earlier := range components[:i] {
			if rapid.Bool().Draw(t, "edge") {
				components[i].DependsOn = append(components[i].DependsOn, earlier.Name)
			}
		}
	}
	return rapid.Permutation(components).Draw(t, "order")
})

// holdOrder settles, and after every reconcile holds each dependency to a rule.
func (s *scenario) holdOrder(phase string, holds func(dependant, dependency *corev1.Pod) bool, done func() bool) {
	s.Helper()
	s.RunUntil(func() bool {
		for _, c := range s.spec.Components {
			for _, name := range c.DependsOn {
				if !holds(fetch[corev1.Pod](s, "shop-"+c.Name+"-0"), fetch[corev1.Pod](s, "shop-"+name+"-0")) {
					s.Fatalf("%s: %s and its dependency %s are out of order", phase, c.Name, name)
				}
			}
		}
		return done()
	})
}

func TestAnyGraphStartsAndRollsInOrderAndStopsAndGoesInReverse(t *testing.T) {
	t.Parallel()
	supported := func(dependant, dependency *corev1.Pod) bool {
		return dependant == nil || dependency != nil && isReady(dependency)
	}
	updatedAfter := func(dependant, dependency *corev1.Pod) bool {
		updated := func(pod *corev1.Pod) bool { return pod != nil && pod.Spec.Containers[0].Image == "app:2" }
		return dependant != nil && dependant.DeletionTimestamp == nil && !updated(dependant) || updated(dependency) && isReady(dependency)
	}
	for seed := range 12 {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			s := newScenario(t, lifecycletest.Options{Seed: uint64(seed)})
			s.spec.Components = anyGraph.Example(seed)
			s.spec.TerminationPolicy = []topology.TerminationPolicy{topology.Delete, topology.Halt}[seed%2]
			is := func(name string) func() bool {
				return func() bool {
					c := s.condition(name)
					return c.Status == "True" && c.ObservedGeneration == s.shop().Generation
				}
			}
			s.create()
			s.holdOrder("creating", supported, is(topology.ConditionReady))
			s.edit(func(spec *topology.Spec) {
				for i := range spec.Components {
					spec.Components[i].Image = "app:2"
				}
			})
			s.holdOrder("updating", updatedAfter, is(topology.ConditionReady))
			s.setStopped(true)
			s.holdOrder("stopping", supported, is(topology.ConditionStopped))
			s.setStopped(false)
			s.holdOrder("starting", supported, is(topology.ConditionReady))
			s.remove(s.shop())
			s.holdOrder("deleting", supported, func() bool { return s.shop() == nil })
			s.expectPods()
		})
	}
}

func TestIndependentComponentsStartAtOnce(t *testing.T) {
	t.Parallel()
	s := newScenario(t, lifecycletest.Options{})
	s.spec.Components = []topology.Component{{Name: "a", Image: "app:1"}, {Name: "b", Image: "app:1", DependsOn: []string{"s3"}}}
	s.spec.External = []topology.External{{Name: "s3", Address: "s3.example.com:443"}}
	s.create()
	s.Advance(0)
	s.expectPods("shop-a-0", "shop-b-0")
	s.expectEqual("the external address", fetch[corev1.ConfigMap](s, "shop-b-wiring").Data["BALLAST_S3_HOST"], "s3.example.com")
}

func TestADependencyThatFallsIllStopsNothingAndTakesTheBlame(t *testing.T) {
	t.Parallel()
	s := running(t, with("system"))
	disruptions := s.disruptions()
	s.CrashLoop("default", "shop-proxy-0")
	s.CrashImage("broker:1")
	message := s.expectBlocked(plan.CrashLoop, "shop-broker-0")
	if strings.Contains(message, "proxy") {
		t.Errorf("a victim is named beside the cause: %s", message)
	}
	s.expectEqual("the disruptions", disruptions(), []string{})
	s.expectEqual("the pods", len(s.pods(nil)), 9)
}

func TestARemovedComponentsDataFollowsThePolicy(t *testing.T) {
	t.Parallel()
	for policy, kept := range map[topology.TerminationPolicy]bool{topology.Halt: true, topology.DoNotTerminate: true, topology.Delete: false} {
		s := running(t, withPolicy(policy))
		replaced := s.replaced()
		add := func(spec *topology.Spec) {
			spec.Components = append(spec.Components, topology.Component{Name: "zk", Engine: "quorum", Image: "zk:1", Storage: spec.Components[0].Storage})
		}
		s.edit(add)
		s.expectReady("shop-pg-0")
		s.run("set without=zk")
		s.expectReady("shop-pg-0")
		s.expectPods("shop-pg-0", "shop-pg-1", "shop-pg-2")
		s.expectEqual("whether the claim is kept under "+string(policy), fetch[corev1.PersistentVolumeClaim](s, "data-shop-zk-0") != nil, kept)

		s.edit(add)
		s.expectReady("shop-pg-0")
		_, lost := s.System("default", "shop-zk").Writes()
		s.expectEqual("whether it came back with its writes", lost == 0, kept)
		s.expectEqual("the replaced pods", replaced(), []string{})
	}
}

func TestAnInitializeHookThatDidNothingCanBeRunAgain(t *testing.T) {
	t.Parallel()
	s := newScenario(t, lifecycletest.Options{})
	with("system")(&s.spec)
	initialized := s.CrashLoop("default", "shop-broker-0")
	s.create()
	remedy := s.expectBlocked(plan.CrashLoop, "shop-broker-0", "Initialize hook of broker")
	if last := s.plans[len(s.plans)-1]; !strings.Contains(last, "proxy starts once broker is ready") {
		t.Errorf("the dependant does not say what it waits for:\n%s", last)
	}
	s.follow(remedy, topology.RerunHookAnnotation)
	expectHooks(s, "initialize initialize")
	initialized()
	s.expect(topology.ConditionReady)
}

func TestHooksSurviveACrashAndNeverRunTwice(t *testing.T) {
	t.Parallel()
	crashAtEachWrite(t, func(t *testing.T, arm func(*scenario)) {
		s := hooked(t, topology.Initialize, topology.BeforeJoin, topology.AfterJoin)
		arm(s)
		s.Settle()
		s.run("set replicas=3")
		s.RunUntil(func() bool {
			if running := slices.DeleteFunc(s.pods(nil), func(pod corev1.Pod) bool {
				return pod.Labels[batchv1.JobNameLabel] == "" || pod.Status.Phase == corev1.PodSucceeded
			}); len(running) > 1 {
				t.Fatalf("%d hooks run at once", len(running))
			}
			return s.shop().Status.Components[0].Ready == 3 && s.condition(topology.ConditionReady).Status == "True"
		})
		expectHooks(s, "initialize beforejoin afterjoin")
	})
}
