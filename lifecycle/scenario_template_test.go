package lifecycle_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/lifecycle/lifecycletest"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// whileHeld runs a test on a ready Database whose rollouts cannot begin, once for each reason.
func whileHeld(t *testing.T, test func(*scenario), changes ...func(*topology.Spec)) {
	t.Run("window", func(t *testing.T) { test(running(t, append(changes, withWindow)...)) })
	t.Run("gate", func(t *testing.T) {
		s := running(t, changes...)
		s.configure = func(o *reconciler.Options) { o.Gate = reconciler.AtMost(0) }
		s.startOperator()
		test(s)
	})
}

// release opens the window and the gate.
func (s *scenario) release() {
	s.configure = nil
	s.edit(func(spec *topology.Spec) { spec.MaintenanceWindows = nil })
	s.startOperator()
}

// pastTheDeadline is longer than the default progress deadline, and over long before a window opens.
const pastTheDeadline = 11 * time.Minute

// after gives each command the time to finish or to become blocked.
func (s *scenario) after(commands ...string) {
	s.Helper()
	for _, command := range commands {
		s.run(command)
		s.Advance(pastTheDeadline)
	}
}

// expectTags takes the tag of each member's image, with a ! if its pod is not ready.
func (s *scenario) expectTags(want string) {
	s.Helper()
	tags := lo.Map(s.pods(map[string]string{topology.ComponentLabel: "pg"}), func(pod corev1.Pod, _ int) string {
		_, tag, _ := strings.Cut(pod.Spec.Containers[0].Image, ":")
		return tag + lo.Ternary(isReady(&pod), "", "!")
	})
	s.expectEqual("the members' tags", strings.Join(tags, " "), want)
}

func TestAPodComesBackOnTheOldTemplateWhileTheRolloutIsHeld(t *testing.T) {
	t.Parallel()
	whileHeld(t, func(s *scenario) {
		s.after("crash-image patroni:bad", "set image=patroni:bad")
		s.remove(fetch[corev1.Pod](s, "shop-pg-1"))
		s.Advance(pastTheDeadline)
		s.expectTags("4 4 4")
		s.after("drain "+fetch[corev1.Pod](s, "shop-pg-2").Spec.NodeName, "set replicas=4", "request rebuild shop-pg-1@IDENTITY", "set storage=2Gi")
		s.remove(fetch[corev1.Pod](s, "shop-pg-3"))
		s.Advance(pastTheDeadline)
		s.expectTags("4 4 4 4")

		s.run("set image=patroni:5")
		s.release()
		s.expect(topology.ConditionReady)
		s.expectTags("5 5 5 5")
	})
}

func TestAPodThatADrainLeavesNoNodeKeepsTheOldTemplate(t *testing.T) {
	t.Parallel()
	whileHeld(t, func(s *scenario) {
		s.after("crash-image patroni:bad", "set image=patroni:bad", "cordon node-0", "cordon node-1", "cordon node-2")
		s.remove(fetch[corev1.Pod](s, "shop-pg-1"))
		s.Advance(pastTheDeadline)
		s.expectTags("4 4! 4")
		s.after("uncordon node-1")
		s.expectTags("4 4 4")
	})
}

func TestADependantKeepsItsTemplateUntilItsDependencyHasRolledOut(t *testing.T) {
	t.Parallel()
	s := running(t, func(spec *topology.Spec) {
		spec.Components[0].DependsOn = []string{"zk"}
		spec.Components = append(spec.Components, topology.Component{Name: "zk", Image: "zk:1", Replicas: new(int32(2))})
	})
	s.CrashImage("zk:bad")
	s.edit(func(spec *topology.Spec) { spec.Components[0].Image, spec.Components[1].Image = "patroni:5", "zk:bad" })
	s.Advance(pastTheDeadline)
	s.remove(fetch[corev1.Pod](s, "shop-pg-1"))
	s.Advance(pastTheDeadline)
	s.expectTags("4 4 4")
}

func TestAHeldStatefulSetIsStillRepaired(t *testing.T) {
	t.Parallel()
	whileHeld(t, func(s *scenario) {
		s.after("set image=patroni:5")
		s.patch(fetch[appsv1.StatefulSet](s, "shop-pg"), `{"spec":{"persistentVolumeClaimRetentionPolicy":{"whenScaled":"Delete"}}}`)
		s.Advance(pastTheDeadline)
		set := fetch[appsv1.StatefulSet](s, "shop-pg")
		s.expectEqual("the policy and the image",
			[]string{string(set.Spec.PersistentVolumeClaimRetentionPolicy.WhenScaled), set.Spec.Template.Spec.Containers[0].Image}, []string{"Retain", "patroni:4"})
		s.Advance(pastTheDeadline)
		s.expectEqual("the generation, later", fetch[appsv1.StatefulSet](s, "shop-pg").Generation, set.Generation)
	})
}

func TestWhatCostsNoWorkingMemberIsNotHeld(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		commands []string
		want     string
	}{
		"a start":                     {[]string{"set stopped=true", "set image=patroni:5", "set stopped=false"}, "5 5 5"},
		"the mending of a crash loop": {[]string{"crash-image patroni:4", "set image=patroni:5"}, "5 5 5"},
		"a request for one member":    {[]string{"set image=patroni:5", "request restart shop-pg-2"}, "4 4 5"},
		"a request for all":           {[]string{"set image=patroni:5", "request restart pg"}, "5 5 5"},
		"a revert":                    {[]string{"crash-image patroni:bad", "set image=patroni:bad", "request restart shop-pg-2", "set image=patroni:4"}, "4 4 4"},
		"a fix":                       {[]string{"crash-image patroni:bad", "set image=patroni:bad", "request restart shop-pg-2", "set image=patroni:5"}, "4 4 5"},
	} {
		t.Run(name, func(t *testing.T) {
			whileHeld(t, func(s *scenario) {
				s.after(tc.commands...)
				s.expectTags(tc.want)
			})
		})
	}
}

func TestAScaleOutBringsOnlyTheTemplateThatTheSizeCallsFor(t *testing.T) {
	t.Parallel()
	peers := func(spec *topology.Spec) {
		spec.Components[0].Files = []topology.File{{Path: "/etc/peers", Content: "$(BALLAST_HOSTS)"}}
	}
	whileHeld(t, func(s *scenario) {
		replaced := s.replaced()
		s.after("set replicas=4")
		s.expectTags("4 4 4 4")
		s.expectEqual("members on the new template", s.shop().Status.Components[0].Updated, int32(1))
		s.after("set replicas=5 image=patroni:5")
		s.expectTags("4 4 4 4")
		s.expectEqual("replaced", replaced(), []string{})
		s.release()
		s.expect(topology.ConditionReady)
		s.expectTags("5 5 5 5 5")
	}, peers)
}

func TestAScaleOutThatRestartsAllMembersWaitsWithTheRollout(t *testing.T) {
	t.Parallel()
	whileHeld(t, func(s *scenario) {
		s.after("set replicas=6")
		s.expectTags("4 4 4")
		s.release()
		s.expect(topology.ConditionReady)
		s.expectTags("4 4 4 4 4 4")
	}, func(spec *topology.Spec) { spec.Components[0].Engine = "pools" })
}

func TestAHeldRolloutTakesTheNewPresetOnlyWhenItBegins(t *testing.T) {
	t.Parallel()
	s := onFirstPreset(t, withWindow)
	s.upgradeLibrary()
	done := s.disruptions()
	s.after("set image=patroni:5")
	s.expectPresets(1, "111")
	s.expectMentions(s.condition(topology.ConditionWarning), metav1.ConditionTrue, []string{"the new preset"})
	s.Advance(7 * 24 * time.Hour)
	s.expectPresets(2, "222")
	s.expectEqual("disruptions", done(), rollout)
}

func TestNothingIsPrunedThatAPodOrATemplateRefersTo(t *testing.T) {
	t.Parallel()
	for name, reference := range map[string]string{
		"Secret/volume":         `"volumes": [{"name": "v", "secret": {"secretName": %q}}]`,
		"Secret/projected":      `"volumes": [{"name": "v", "projected": {"sources": [{"secret": {"name": %q}}]}}]`,
		"Secret/env":            `"containers": [{"name": "pg", "env": [{"name": "A", "valueFrom": {"secretKeyRef": {"name": %q, "key": "a", "optional": true}}}]}]`,
		"Secret/pull":           `"imagePullSecrets": [{"name": %q}]`,
		"ConfigMap/projected":   `"volumes": [{"name": "v", "projected": {"sources": [{"configMap": {"name": %q}}]}}]`,
		"ConfigMap/init":        `"initContainers": [{"name": "init", "image": "init:1", "envFrom": [{"configMapRef": {"name": %q}}]}]`,
		"ServiceAccount/rights": `"serviceAccountName": %q`,
	} {
		t.Run(name, func(t *testing.T) {
			s := newScenario(t, lifecycletest.Options{})
			kind, _, _ := strings.Cut(name, "/")
			// The embedder derives the object's name, and the template's reference to it, from the image's tag.
			desired := func(_ context.Context, d *Database) (lifecycle.Desired, error) {
				spec := *d.Spec.DeepCopy()
				named := metav1.ObjectMeta{Name: strings.ReplaceAll(spec.Components[0].Image, ":", "-")}
				spec.Components[0].Template = &runtime.RawExtension{Raw: fmt.Appendf(nil, `{"spec": {`+reference+`}}`, named.Name)}
				extra := map[string][]plan.Object{
					"Secret": {&corev1.Secret{ObjectMeta: named}}, "ConfigMap": {&corev1.ConfigMap{ObjectMeta: named}},
					"ServiceAccount": {&corev1.ServiceAccount{ObjectMeta: named}, &rbacv1.Role{ObjectMeta: named}, &rbacv1.RoleBinding{
						ObjectMeta: named, RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: named.Name},
						Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: "default", Name: named.Name}},
					}},
				}
				return lifecycle.Desired{Spec: spec, Objects: map[string][]plan.Object{"pg": extra[kind]}}, nil
			}
			s.Start(lifecycletest.For(desired, statusOf, reconciler.Options{Planner: plannerFor(s.Env)}))
			old := func() map[string]types.UID {
				return lo.PickBy(s.uids(), func(name string, _ types.UID) bool { return strings.HasSuffix(name, "/patroni-4") })
			}
			withWindow(&s.spec)
			s.create()
			s.expect(topology.ConditionReady)
			before := old()
			s.expectEqual("whether it was created", before[kind+"/patroni-4"] != "", true)

			s.after("set image=patroni:5", "request restart shop-pg-2")
			s.expectEqual("the old objects, while pods use them", old(), before)
			s.edit(func(spec *topology.Spec) { spec.MaintenanceWindows = nil })
			s.expect(topology.ConditionReady)
			s.expectEqual("the old objects, after the rollout", old(), map[string]types.UID{})
		})
	}
}
