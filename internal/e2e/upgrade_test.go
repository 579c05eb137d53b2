package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/ha/minio"
	"github.com/ballast-k8s/ballast/ha/patroni"
	"github.com/ballast-k8s/ballast/ha/zookeeper"
	"github.com/ballast-k8s/ballast/internal/e2e/harness"
	"github.com/ballast-k8s/ballast/internal/objects"
	stored "github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle"
)

func TestAClusterOfTheFirstReleaseGoesOnAndTakesTheNewPresetLater(t *testing.T) {
	for _, tc := range []struct {
		engine ha.Engine
		// create returns a Ready cluster, and a check of all that it has acknowledged.
		create func(*harness.Env, *harness.Operator) (store, func())
	}{
		{patroni.Engine(patroni.Options{}), func(e *harness.Env, o *harness.Operator) (store, func()) {
			p := applyPostgres(e, o, quick)
			p.waitServing()
			return store{p.Cluster}, func() { p.waitServing() }
		}},
		{zookeeper.Engine(zookeeper.Options{}), func(e *harness.Env, _ *harness.Operator) (store, func()) {
			s := applyStore(e, "zookeeper")
			s.Wait("Ready", "")
			z := useEnsemble(s)
			return s, func() { z.verify(3) }
		}},
		{minio.Engine(minio.Options{}), func(e *harness.Env, _ *harness.Operator) (store, func()) {
			s := applyStore(e, "minio")
			s.Wait("Ready", "")
			return s, useBucket(s).verify
		}},
	} {
		t.Run(tc.engine.Name, func(t *testing.T) {
			t.Parallel()
			e := harness.New(t)
			operator := e.StartReleasedOperator()
			s, verify := tc.create(e, operator)
			before, template := s.incarnations(), s.templateInUse()

			operator.Upgrade()
			s.Patch(`{"spec":{"progressDeadline":"11m"}}`) // only the new operator can report on this generation
			s.Wait("Ready", "")
			if slices.ContainsFunc(tc.engine.PresetChanges, func(c ha.PresetChange) bool { return c.Safety }) {
				s.Remedy(s.Wait("Warning", "PresetOutdated"), "ballast.dev/restart=")
			}
			s.Consistently("the pods and their template to stay", 30*time.Second, func() error {
				if now := s.templateInUse(); now != template {
					return fmt.Errorf("the template went from %s to %s", template, now)
				}
				return s.untouched(before)
			})
			verify()
			s.wantPreset(1, "1")

			history := s.Follow()
			s.change(`[{"op": "add", "path": "/spec/components/0/template", "value": {"metadata": {"annotations": {"release": "2"}}}}]`)
			s.waitReplaced(before)
			verify()
			stops := slices.DeleteFunc(membersOnly(history.End()), func(c harness.Change) bool { return c.Stage != harness.Terminating })
			if len(stops) != len(before) || history.FewestUp() < len(before)-1 {
				t.Errorf("each member should stop once, and alone; at one time %d were up: %v", history.FewestUp(), stops)
			}
			s.wantAsIfNew(tc.engine)
			if s.Is("Warning", "PresetOutdated") == nil {
				t.Error("the warning has outlasted the rollout")
			}
		})
	}
}

// templateInUse returns the hash of the pod template in the StatefulSet of the cluster's one component.
func (s store) templateInUse() string {
	s.Helper()
	var set appsv1.StatefulSet
	s.Must(s.Get(s.Name+"-"+s.Spec.Components[0].Name, &set))
	return set.Spec.Template.Annotations[objects.Revision]
}

func (s store) wantPreset(revision int, recordVersion string) {
	s.Helper()
	var configMap corev1.ConfigMap
	s.Must(s.Get(stored.Name(s.Name, ""), &configMap))
	r, err := stored.Decode(&configMap)
	s.Must(err)
	if got := r.Components[s.Spec.Components[0].Name].Preset.Current(); got != revision || configMap.Data["version"] != recordVersion {
		s.Fatalf("a record of version %s has preset revision %d, want %s and %d", configMap.Data["version"], got, recordVersion, revision)
	}
	s.Step("the record has version %s, and preset revision %d", recordVersion, revision)
}

// wantAsIfNew requires that every member runs the template that a new cluster of this spec would get.
func (s store) wantAsIfNew(engine ha.Engine) {
	s.Helper()
	rendered, errs := lifecycle.Planner{Engines: []ha.Engine{engine}}.Render(s.Namespace, s.Name, lifecycle.Desired{Spec: s.Owner().Spec})
	s.Must(errs.ToAggregate())
	want := rendered[len(rendered)-1].(*appsv1.StatefulSet).Spec.Template.Annotations[objects.Revision]
	for _, pod := range s.Pods() {
		if got := pod.Annotations[objects.Revision]; got != want {
			s.Errorf("%s runs the template %s, and a new cluster would get %s", pod.Name, got, want)
		}
	}
	if newest := len(engine.PresetChanges) + 1; newest > 1 {
		s.wantPreset(newest, "2")
	} else {
		s.wantPreset(1, "1")
	}
}
