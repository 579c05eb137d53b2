package lifecycle_test

import (
	"cmp"
	"slices"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/ha/patroni"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/lifecycle/lifecycletest"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// secondRevision returns the engine with one revision of its preset more than the first. It adds a pod
// annotation, and makes any other edits.
func secondRevision(e ha.Engine, edits ...func(*ha.Preset)) ha.Engine {
	first := e.Preset
	e.PresetChanges = []ha.PresetChange{{Summary: "keeps a lagging replica in its Service", Safety: true}}
	e.Preset = func(site ha.Site) ha.Preset {
		revision := site.PresetRevision
		site.PresetRevision = 1
		preset := first(site)
		if revision >= 2 {
			metav1.SetMetaDataAnnotation(&preset.Template.ObjectMeta, "preset", "2")
			for _, edit := range edits {
				edit(&preset)
			}
		}
		return preset
	}
	return e
}

// useEngines restarts the operator with other versions of its engines.
func (s *scenario) useEngines(version func(ha.Engine) ha.Engine) {
	s.configure = func(o *reconciler.Options) {
		for i, e := range o.Planner.Engines {
			o.Planner.Engines[i] = version(e)
		}
	}
	s.startOperator()
}

func firstRevision(e ha.Engine) ha.Engine {
	e.PresetChanges = nil
	return e
}

func (s *scenario) upgradeLibrary(edits ...func(*ha.Preset)) {
	s.useEngines(func(e ha.Engine) ha.Engine { return secondRevision(e, edits...) })
}

// onFirstPreset returns a ready Database whose engines have one revision.
func onFirstPreset(t *testing.T, changes ...func(*topology.Spec)) *scenario {
	s := newScenario(t, lifecycletest.Options{})
	s.useEngines(firstRevision)
	for _, change := range changes {
		change(&s.spec)
	}
	s.create()
	s.expect(topology.ConditionReady)
	s.pg.Write(1)
	return s
}

// expectPresets takes the revision in the record, and then that of each member.
func (s *scenario) expectPresets(recorded int, members string) {
	s.Helper()
	r, err := record.Decode(fetch[corev1.ConfigMap](s, "shop-ballast"))
	s.must(err)
	var got string
	for _, pod := range s.pods(map[string]string{topology.ComponentLabel: "pg"}) {
		got += cmp.Or(pod.Annotations["preset"], "1")
	}
	s.expectEqual("the presets in the record and of the members", []any{r.Components["pg"].Preset.Current(), got}, []any{recorded, members})
}

func TestANewPresetRestartsNobodyAndIsWarnedOf(t *testing.T) {
	t.Parallel()
	s := onFirstPreset(t)
	s.expectOnlyStatusWrites(func() { s.upgradeLibrary() })
	s.expectWarning(plan.PresetOutdated, "revision 1", "keeps a lagging replica in its Service", "ballast.dev/restart=pg`")
	s.expectReady("shop-pg-0")
	s.expectSilence("with a preset pending", s.startOperator)
	s.expectPresets(1, "111")
}

func TestANewComponentGetsTheNewestPreset(t *testing.T) {
	t.Parallel()
	s := newScenario(t, lifecycletest.Options{})
	s.upgradeLibrary()
	s.create()
	s.expect(topology.ConditionReady)
	s.expectPresets(2, "222")
	s.expectEqual("the record's version", fetch[corev1.ConfigMap](s, "shop-ballast").Data["version"], "2")

	p := lifecycle.Planner{Engines: []ha.Engine{secondRevision(patroni.Engine(patroni.Options{}))}}
	rendered, errs := p.Render("default", "shop", lifecycle.Desired{Spec: s.spec})
	s.must(errs.ToAggregate())
	s.expectEqual("the rendered preset", rendered[len(rendered)-1].(*appsv1.StatefulSet).Spec.Template.Annotations["preset"], "2")
}

func TestTheNextRolloutTakesTheNewPresetAlong(t *testing.T) {
	t.Parallel()
	for name, cause := range map[string]func(*scenario){
		"an image":   func(s *scenario) { s.edit(with("image=patroni:5")) },
		"a setting":  func(s *scenario) { s.edit(with("postgresql.shared_buffers=1GB")) },
		"the remedy": func(s *scenario) { s.follow(s.expectWarning(plan.PresetOutdated), topology.RestartAnnotation) },
		"kubectl": func(s *scenario) {
			s.patch(fetch[appsv1.StatefulSet](s, "shop-pg"), `{"spec":{"template":{"metadata":{"annotations":{"kubectl.kubernetes.io/restartedAt":"2030-01-01T00:01:00Z"}}}}}`)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := onFirstPreset(t)
			s.upgradeLibrary()
			done := s.disruptions()
			cause(s)
			s.expectReady("shop-pg-1")
			s.expectEqual("disruptions", done(), rollout)
			s.expectPresets(2, "222")
			s.expectEqual("Warning", s.condition(topology.ConditionWarning).Reason, string(plan.AsExpected))
		})
	}
}

func TestWhatRestartsOnlySomeMembersOrChangesNoneKeepsThePreset(t *testing.T) {
	t.Parallel()
	s := onFirstPreset(t)
	s.upgradeLibrary()
	for _, command := range []string{"request restart shop-pg-2", "set replicas=4", "set postgresql.work_mem=8MB", "set stopped=true", "set stopped=false"} {
		s.run(command)
		s.Advance(5 * time.Minute)
	}
	s.expectReady("shop-pg-0")
	s.expectPresets(1, "1111")
}

func TestAnEditWhileStoppedTakesTheNewPreset(t *testing.T) {
	t.Parallel()
	s := onFirstPreset(t)
	s.upgradeLibrary()
	s.stop()
	done := s.disruptions()
	s.edit(with("image=patroni:5", "stopped=false"))
	s.expectReady("shop-pg-0")
	s.expectPresets(2, "222")
	s.expectEqual("disruptions", done(), []string{})
}

func TestAnUpgradeInTheMiddleOfARolloutRestartsNobodyTwice(t *testing.T) {
	t.Parallel()
	for evictions := 1; evictions <= 2; evictions++ {
		s := onFirstPreset(t)
		done := s.disruptions()
		s.edit(with("image=patroni:5"))
		s.RunUntil(func() bool { return len(done()) == evictions })
		s.upgradeLibrary()
		s.expectReady("shop-pg-1")
		s.expectEqual("disruptions", done(), rollout)
		s.expectPresets(1, "111")
	}
}

func TestARevertOrARollbackAlsoTakesThePresetBack(t *testing.T) {
	t.Parallel()
	crashing := func(p *ha.Preset) {
		p.Template.Spec.Containers = append(p.Template.Spec.Containers, corev1.Container{Name: "sidecar", Image: "patroni:bad"})
	}
	for name, tc := range map[string]struct {
		presets  []func(*ha.Preset)
		commands []string
	}{
		"a revert":                   {commands: []string{"set image=patroni:bad", "set image=patroni:4"}},
		"a rollback":                 {commands: []string{"set autoRollback=true image=patroni:bad"}},
		"a rollback of a bad preset": {[]func(*ha.Preset){crashing}, []string{"set autoRollback=true image=patroni:5"}},
		"a revert of a bad preset":   {[]func(*ha.Preset){crashing}, []string{"set image=patroni:5", "set image=patroni:4"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := onFirstPreset(t)
			s.CrashImage("patroni:bad")
			s.upgradeLibrary(tc.presets...)
			replaced := s.replaced()
			for _, command := range tc.commands {
				s.run(command)
				s.Advance(time.Hour)
			}
			s.expectEqual("ready pods", s.readyPods(), 3)
			s.expectEqual("replaced", replaced(), []string{"shop-pg-2"})
			s.expectPresets(1, "111")
			s.expectEqual("rolled back", s.condition(topology.ConditionBlocked).Reason == string(plan.RolledBack), len(tc.commands) == 1)
		})
	}
}

func TestAPresetThatNeedsAllMembersDownComesOnlyWithAnOutageOrARequest(t *testing.T) {
	t.Parallel()
	s := onFirstPreset(t, func(spec *topology.Spec) { spec.Components[0].Engine = "pools" })
	s.upgradeLibrary(func(p *ha.Preset) { p.Template.Spec.Containers[0].Args = []string{"--new"} })
	done := s.disruptions()
	s.edit(func(spec *topology.Spec) {
		spec.Components[0].Resources.Limits = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("1Gi")}
	})
	warning := s.expectWarning(plan.PresetOutdated, "restarts all members at once")
	s.expectEqual("disruptions", done(), []string{"evict 2", "evict 1", "evict 0"})
	s.expectPresets(1, "111")

	done = s.disruptions()
	s.follow(warning, topology.RestartAnnotation)
	s.expect(topology.ConditionReady)
	s.expectEqual("disruptions", slices.Sorted(slices.Values(done())), []string{"delete 0", "delete 1", "delete 2"})
	s.expectPresets(2, "222")
}

func TestAPresetThatDoesNotFitTheSpecIsNotTaken(t *testing.T) {
	t.Parallel()
	s := onFirstPreset(t, func(spec *topology.Spec) { spec.Components[0].Ports = []topology.Port{{Name: "extra", Port: 9000}} })
	s.upgradeLibrary(func(p *ha.Preset) { p.Ports = append(p.Ports, topology.Port{Name: "metrics", Port: 9000}) })
	s.edit(with("image=patroni:5"))
	s.expectReady("shop-pg-1")
	s.expectWarning(plan.PresetOutdated, "not valid with the new preset")
	s.expectPresets(1, "111")
}

func TestARecordOfALaterPresetIsRefused(t *testing.T) {
	t.Parallel()
	s := newScenario(t, lifecycletest.Options{})
	s.upgradeLibrary()
	s.create()
	s.expect(topology.ConditionReady)
	s.expectOnlyStatusWrites(func() { s.useEngines(firstRevision) })
	s.expectBlocked(plan.RecordUnreadable, "pg is on revision 2", `"patroni" has revisions up to 1`)
}

func TestAdoptionKeepsThePresetThatThePodsHave(t *testing.T) {
	t.Parallel()
	for recorded, members := range map[int]string{1: "111", 2: "222"} {
		s := onFirstPreset(t)
		s.upgradeLibrary()
		if recorded == 2 {
			s.run("request restart pg")
		}
		s.Settle()
		replaced, primary := s.replaced(), s.pg.Primary()
		s.patch(s.shop(), `{"metadata":{"annotations":{%q:null}}}`, topology.RestartAnnotation)
		s.remove(fetch[corev1.ConfigMap](s, "shop-ballast"))
		s.expectBlocked(plan.RecordMissing)
		s.run("request start-from " + primary + "@IDENTITY")
		s.expectReady(primary)
		s.expectEqual("replaced", replaced(), []string{})
		s.expectPresets(recorded, members)
	}
}

func TestInterpretAndAmendAreToldThePreset(t *testing.T) {
	t.Parallel()
	s := onFirstPreset(t)
	told := map[string]int{}
	s.useEngines(func(e ha.Engine) ha.Engine {
		interpret, amend := e.Interpret, e.Amend
		e.Interpret = func(v ha.Evidence) ha.Group { told["Interpret"] = v.Site.PresetRevision; return interpret(v) }
		e.Amend = func(v ha.Evidence) []plan.Object { told["Amend"] = v.Site.PresetRevision; return amend(v) }
		return secondRevision(e)
	})
	s.Settle()
	s.expectEqual("before", told, map[string]int{"Interpret": 1, "Amend": 1})
	s.run("request restart pg")
	s.Settle()
	s.expectEqual("after", told, map[string]int{"Interpret": 2, "Amend": 2})
}
