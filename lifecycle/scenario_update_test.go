package lifecycle_test

import (
	"slices"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/lifecycle/lifecycletest"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

func TestWhateverCallsForARolloutItMakesOneSwitchover(t *testing.T) {
	t.Parallel()
	file := func(content string) func(*topology.Spec) {
		return func(spec *topology.Spec) {
			spec.Components[0].Files = []topology.File{{Path: "/etc/shop.conf", Content: content}}
		}
	}
	for name, cause := range map[string]func(*scenario){
		"an image":  func(s *scenario) { s.edit(with("image=patroni:5")) },
		"a file":    func(s *scenario) { s.edit(file("two")) },
		"a setting": func(s *scenario) { s.edit(with("postgresql.shared_buffers=1GB")) },
		"both":      func(s *scenario) { s.edit(with("image=patroni:5", "postgresql.shared_buffers=1GB")) },
		"a request": func(s *scenario) { s.run("request restart pg") },
		"for all":   func(s *scenario) { s.annotate(topology.RestartAnnotation, "") },
		"restartOn": func(s *scenario) { s.patch(fetch[corev1.Secret](s, "tls"), `{"data":{"key":"bmV3"}}`) },
		"kubectl": func(s *scenario) {
			s.patch(fetch[appsv1.StatefulSet](s, "shop-pg"), `{"spec":{"template":{"metadata":{"annotations":{"kubectl.kubernetes.io/restartedAt":"2030-01-01T00:01:00Z"}}}}}`)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScenario(t, lifecycletest.Options{})
			s.add(&corev1.Secret{ObjectMeta: objectNamed("tls")})
			file("one")(&s.spec)
			s.spec.Components[0].RestartOn = []topology.Source{{Kind: "Secret", Name: "tls"}}
			s.create()
			s.expectReady("shop-pg-0")

			done := s.disruptions()
			cause(s)
			s.expectReady("shop-pg-1")
			s.expectSilence("after the rollout", s.startOperator)
			s.expectEqual("disruptions", done(), rollout)
		})
	}
}

func TestLiveFilesAndReloadableSettingsRestartNobody(t *testing.T) {
	t.Parallel()
	live := func(content string) func(*topology.Spec) {
		return func(spec *topology.Spec) {
			spec.Components[0].Files = []topology.File{{Path: "/etc/shop/rules", Content: content, Live: true}}
		}
	}
	s := running(t, live("one"))
	replaced := s.replaced()
	s.edit(live("two"))
	s.edit(with("postgresql.work_mem=8MB"))
	s.expectReady("shop-pg-0")
	s.expectEqual("replaced", replaced(), []string{})

	var mounted []string
	for _, v := range s.pods(nil)[0].Spec.Volumes {
		if v.ConfigMap != nil {
			for _, content := range fetch[corev1.ConfigMap](s, v.ConfigMap.Name).Data {
				mounted = append(mounted, content)
			}
		}
	}
	s.expectEqual("the new content is mounted", slices.Contains(mounted, "two"), true)
}

func TestAMissingRestartOnObjectBlocksAndRestartsNobody(t *testing.T) {
	t.Parallel()
	s := running(t)
	replaced := s.replaced()
	s.edit(func(spec *topology.Spec) {
		spec.Components[0].RestartOn = []topology.Source{{Kind: "ConfigMap", Name: "extra"}}
	})
	s.expectBlocked(plan.SourceMissing, "ConfigMap/extra")
	s.expectEqual("replaced", replaced(), []string{})
	s.add(&corev1.ConfigMap{ObjectMeta: objectNamed("extra")})
	s.expect(topology.ConditionReady)
}

func TestASettingThatReplicasCannotLowerFirstEndsInRestartsInPlace(t *testing.T) {
	t.Parallel()
	s := running(t, with("postgresql.max_connections=200"))
	done := s.disruptions()
	s.edit(with("postgresql.max_connections=100"))
	s.expectReady("shop-pg-1")
	s.expectEqual("disruptions", done(), append(slices.Clone(rollout), "restart 1", "restart 0", "restart 2"))
	s.expectEqual("Warning", s.condition(topology.ConditionWarning).Reason, string(plan.AsExpected))
}

func TestWithoutRestartsInPlaceALeftoverSettingIsAWarning(t *testing.T) {
	t.Parallel()
	s := newScenario(t, lifecycletest.Options{})
	s.configure = func(o *reconciler.Options) { o.Planner.Engines[0].Restart = nil }
	s.startOperator()
	with("postgresql.max_connections=200")(&s.spec)
	s.create()
	s.expectReady("shop-pg-0")
	done := s.disruptions()
	s.edit(with("postgresql.max_connections=100"))
	s.Advance(time.Hour)
	s.expectWarning(plan.RestartNeeded, "shop-pg-1")
	s.expectEqual("disruptions", done(), rollout)
}

func TestABadRevisionCostsOneReplicaWhichTheRevertReplacesAtOnce(t *testing.T) {
	t.Parallel()
	for name, breakImage := range map[string]func(*lifecycletest.Env, string) func(){
		"crashing": (*lifecycletest.Env).CrashImage, "unpullable": (*lifecycletest.Env).WithholdImage,
	} {
		t.Run(name, func(t *testing.T) {
			s := running(t)
			breakImage(s.Env, "patroni:bad")
			replaced := s.replaced()
			s.edit(with("image=patroni:bad"))
			s.Advance(time.Hour)
			s.expect(topology.ConditionBlocked)

			s.edit(withWindow)
			s.edit(with("image=patroni:4"))
			s.Advance(5 * time.Second)
			s.expectEqual("ready pods", s.readyPods(), 3)
			s.expectReady("shop-pg-0")
			s.expectEqual("replaced, besides shop-pg-2", slices.DeleteFunc(replaced(), func(name string) bool { return name == "shop-pg-2" }), []string{})
		})
	}
}

func TestAutoRollbackBringsTheLastGoodTemplateBackAndStaysThere(t *testing.T) {
	t.Parallel()
	crashAtEachWrite(t, func(t *testing.T, arm func(*scenario)) {
		s := running(t, with("autoRollback=true"))
		replaced := s.replaced()
		arm(s)
		s.run("crash-image patroni:bad", "set image=patroni:bad")
		s.Advance(15 * time.Minute)
		s.expectBlocked(plan.RolledBack, "shop-pg-2")
		s.expectEqual("ready pods", s.readyPods(), 3)
		s.expectEqual("replaced", replaced(), []string{"shop-pg-2"})

		s.run("set image=patroni:5")
		s.expectReady("shop-pg-1")
	})
}

func TestAnIllMemberGoesFirstAndNoHealthyOneWithoutSlack(t *testing.T) {
	t.Parallel()
	s := running(t)
	heal := s.CrashLoop("default", "shop-pg-1")
	s.Advance(time.Minute)
	done := s.disruptions()
	s.edit(with("image=patroni:5"))
	s.Advance(time.Hour)
	s.expectEqual("disruptions", done(), []string{"delete 1"})

	heal()
	s.expectReady("shop-pg-1")
	s.expectEqual("disruptions", done(), []string{"delete 1", "evict 2", "switchover 0", "evict 0"})
}

func TestAMemberThatIsMerelyStartingIsSpared(t *testing.T) {
	t.Parallel()
	s := running(t)
	s.remove(fetch[corev1.Pod](s, "shop-pg-1"))
	s.Advance(time.Second)
	s.expectEqual("ready pods", s.readyPods(), 2)
	done := s.disruptions()
	s.edit(with("image=patroni:5"))
	s.RunUntil(func() bool { return s.readyPods() == 3 })
	s.expectEqual("disruptions", done(), []string{})
	s.expect(topology.ConditionReady)
}

func TestAChangeThatReachesThePrimaryFirstCostsNoSecondSwitchover(t *testing.T) {
	t.Parallel()
	s := running(t, withWindow)
	s.edit(with("image=patroni:5"))
	s.Advance(time.Minute)
	s.remove(fetch[corev1.Pod](s, "shop-pg-0"))
	s.Advance(time.Minute)
	old := s.pg.Primary()
	s.expectEqual("an outdated member leads", old != "shop-pg-0", true)

	var moves []string
	s.Intercept(func(r lifecycletest.Request, send func() error) error {
		err := send()
		if r.Verb == "switchover" {
			moves = append(moves, fetch[corev1.Pod](s, s.pg.Primary()).Spec.Containers[0].Image)
		}
		return err
	})
	s.edit(func(spec *topology.Spec) { spec.MaintenanceWindows = nil })
	s.expectReady("shop-pg-0")
	s.expectEqual("the images that the lead moved to", moves, []string{"patroni:5"})
}

func TestAQuorumRollsOneAtATimeWithItsLeaderLast(t *testing.T) {
	t.Parallel()
	s := running(t, func(spec *topology.Spec) { spec.Components[0].Engine = "quorum" })
	done := s.disruptions()
	s.edit(with("image=patroni:5"))
	s.expect(topology.ConditionReady)
	s.expectNoLoss()
	s.expectEqual("disruptions", done(), []string{"evict 2", "evict 1", "evict 0"})
}
