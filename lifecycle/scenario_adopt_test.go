package lifecycle_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ballast-k8s/ballast/images"
	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/lifecycle/lifecycletest"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// legacy returns a scenario in which shop-pg runs unmanaged, with member 1 as its primary. Its spec would adopt it.
func legacy(t *testing.T, byOperator bool) *scenario {
	t.Helper()
	s := newScenario(t, lifecycletest.Options{})
	s.must(installLegacy(s.Env, s.spec, byOperator))
	s.Settle()
	s.pg.Switchover("shop-pg-1")
	s.Settle()
	s.must(adopting(s.Client(), &s.spec))
	return s
}

func adopted(t *testing.T, byOperator bool) *scenario {
	t.Helper()
	s := legacy(t, byOperator)
	s.adopt()
	return s
}

func (s *scenario) adopt() {
	s.Helper()
	s.expectNoRestart(func() {
		s.create()
		s.expectReady("shop-pg-1")
		s.expectNoWarning()
	})
}

func (s *scenario) expectNoRestart(f func()) {
	s.Helper()
	pods := func() map[string]types.UID {
		return lo.PickBy(s.uids(), func(name string, _ types.UID) bool { return strings.HasPrefix(name, "Pod/") })
	}
	before := pods()
	f()
	s.Settle()
	s.expectEqual("the pods", pods(), before)
}

func onBothLayouts(t *testing.T, run func(t *testing.T, byOperator bool)) {
	t.Run("manifests", func(t *testing.T) { run(t, false) })
	t.Run("operator", func(t *testing.T) { run(t, true) })
}

func withHandBack(spec *topology.Spec) { spec.Components[0].Adopt.HandBack = true }

func withReplicasOf(n int32) func(*topology.Spec) {
	return func(spec *topology.Spec) { spec.Components[0].Replicas = &n }
}

// written returns what a manager has written of each object, without what changes by itself.
func (s *scenario) written() map[string]any {
	all := map[string]any{}
	for _, obj := range s.objects() {
		annotations := lo.OmitBy(obj.GetAnnotations(), func(key, _ string) bool { return strings.HasPrefix(key, "sim.") })
		owners := lo.Map(obj.GetOwnerReferences(), func(r metav1.OwnerReference, _ int) string { return r.Name })
		parts := []any{obj.GetLabels(), annotations, owners}
		switch o := obj.(type) {
		case *appsv1.StatefulSet:
			parts = append(parts, o.Spec)
		case *policyv1.PodDisruptionBudget:
			parts = append(parts, o.Spec)
		}
		all[obj.GetObjectKind().GroupVersionKind().Kind+"/"+obj.GetName()] = parts
	}
	return all
}

func TestAnAdoptedClusterLivesAWholeLife(t *testing.T) {
	t.Parallel()
	onBothLayouts(t, func(t *testing.T, byOperator bool) {
		s := adopted(t, byOperator)
		s.expectSilence("once adopted", func() {})
		s.expectEqual("the selector", fetch[appsv1.StatefulSet](s, "shop-pg").Spec.Selector.MatchLabels, map[string]string{"app": "legacy"})
		if byOperator {
			s.expectNoRestart(func() { s.remove(fetch[corev1.ConfigMap](s, "manager")) })
		}
		s.stop()
		s.setStopped(false)
		s.expectReady("shop-pg-1")

		s.edit(withReplicasOf(4))
		s.expectReady("shop-pg-1")
		s.annotate(topology.RebuildAnnotation, "shop-pg-3@"+s.identity())
		s.expectReady("shop-pg-1")
		s.edit(func(spec *topology.Spec) { spec.Components[0].Storage = new(resource.MustParse("2Gi")) })
		s.expectNoRestart(func() { s.expectReady("shop-pg-1") })
		s.expectEqual("the access mode", fetch[appsv1.StatefulSet](s, "shop-pg").Spec.VolumeClaimTemplates[0].Spec.AccessModes[0], corev1.ReadWriteOncePod)

		s.edit(func(spec *topology.Spec) {
			spec.Images.Mirrors = []images.Mirror{{From: "docker.io", To: "mirror.example.com"}}
		})
		s.expectReady("shop-pg-0")
		s.expectEqual("the image", fetch[corev1.Pod](s, "shop-pg-1").Spec.Containers[0].Image, "mirror.example.com/library/patroni:4")
		s.Drain(fetch[corev1.Pod](s, "shop-pg-2").Spec.NodeName)
		s.expectReady("shop-pg-0")
		s.remove(s.shop())
		s.expectGone()
	})
}

func TestAnAdoptionSurvivesACrashAfterEachWrite(t *testing.T) {
	t.Parallel()
	crashAtEachWrite(t, func(t *testing.T, arm func(*scenario)) {
		s := legacy(t, true)
		before := s.written()
		arm(s)
		s.adopt()
		s.expectNoRestart(func() {
			s.edit(withHandBack)
			s.expectBlocked(plan.HandedBack)
			s.remove(s.shop())
		})
		s.expectEqual("the objects", s.written(), before)
	})
}

func TestAHandBackLeavesAllAsItWas(t *testing.T) {
	t.Parallel()
	onBothLayouts(t, func(t *testing.T, byOperator bool) {
		s := legacy(t, byOperator)
		before := s.written()
		s.spec.TerminationPolicy, s.spec.CommonMetadata.Labels = topology.Halt, map[string]string{"team": "shop", "app": "other"}
		s.adopt()
		s.stop() // so that every pod is made from the labelled template
		s.edit(withHandBack)
		s.expectBlocked(plan.AdoptionRefused, "Start it first")
		s.edit(func(spec *topology.Spec) { spec.Stopped = false })
		s.expectBlocked(plan.HandedBack)
		s.expectNoRestart(func() { s.remove(s.shop()) })
		s.expectEqual("the objects", s.written(), before)
		s.expectNoLoss()
	})
}

func TestAHandBackGivesNoOwnerThatIsGone(t *testing.T) {
	t.Parallel()
	s := adopted(t, true)
	s.expectNoRestart(func() {
		s.remove(fetch[corev1.ConfigMap](s, "manager"))
		s.edit(withHandBack)
		s.expectBlocked(plan.HandedBack)
	})
	s.expectEqual("the StatefulSet's owners", fetch[appsv1.StatefulSet](s, "shop-pg").OwnerReferences, []metav1.OwnerReference(nil))
}

func TestAHandBackIsRefusedAfterARollout(t *testing.T) {
	t.Parallel()
	s := adopted(t, false)
	s.edit(func(spec *topology.Spec) { spec.Components[0].Image = "patroni:5" })
	s.expectReady("shop-pg-0")
	s.expectNoRestart(func() {
		s.edit(withHandBack)
		s.expectBlocked(plan.AdoptionRefused, "its template has changed")
		s.remove(s.shop()) // whoever asks for both does not want the policy
		s.expectBlocked(plan.AdoptionRefused)
	})
}

func TestADeletionHalfwayThroughAnAdoptionDeletesNothing(t *testing.T) {
	t.Parallel()
	s := legacy(t, true)
	before := s.written()
	s.Intercept(func(r lifecycletest.Request, send func() error) error {
		if r.Verb == "patch" && r.Name == "data-shop-pg-1" && s.shop().DeletionTimestamp == nil {
			s.remove(s.shop())
		}
		return send()
	})
	s.expectNoRestart(s.create)
	s.expectEqual("the objects", s.written(), before)
}

func TestWhatStandsInTheWayOfAnAdoptionIsNamed(t *testing.T) {
	t.Parallel()
	component := func(edit func(*topology.Component)) func(*scenario) {
		return func(s *scenario) { edit(&s.spec.Components[0]) }
	}
	for want, arrange := range map[string]func(*scenario){
		`adopt.uid is "other"`:             component(func(c *topology.Component) { c.Adopt.UID = "other" }),
		"there is no StatefulSet/other":    component(func(c *topology.Component) { c.Names.StatefulSet = "other" }),
		"replicas differs":                 component(func(c *topology.Component) { c.Replicas = new(int32(2)) }),
		"names.headlessService differs":    component(func(c *topology.Component) { c.Names.HeadlessService = "other" }),
		"has the volume data of 1Gi":       component(func(c *topology.Component) { c.Storage = new(resource.MustParse("2Gi")) }),
		"another spec.containers[0].image": component(func(c *topology.Component) { c.Image = "patroni:5" }),
		"another spec.containers[0].env": component(func(c *topology.Component) {
			c.Template.Raw = regexp.MustCompile(`"env":\[.*?\],`).ReplaceAll(c.Template.Raw, nil)
		}),
		"cannot ask shop-pg-1":  func(s *scenario) { s.pg.Firewall("shop-pg-1") },
		"a PVC of shop-pg-2 is": func(s *scenario) { s.remove(fetch[corev1.PersistentVolumeClaim](s, "data-shop-pg-2")) },
		"may delete the data": func(s *scenario) {
			s.patch(fetch[corev1.ConfigMap](s, "manager"), `{"metadata":{"finalizers":["example.com/clean-up"]}}`)
		},
		"Service/shop-pg would be deleted with ConfigMap/manager": func(s *scenario) {
			service := &corev1.Service{ObjectMeta: objectNamed("shop-pg"), Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 5432}}}}
			service.OwnerReferences = fetch[appsv1.StatefulSet](s, "shop-pg").OwnerReferences
			s.add(service)
		},
	} {
		t.Run(want, func(t *testing.T) {
			s := legacy(t, true)
			arrange(s)
			s.Settle()
			before := s.written()
			s.create()
			s.expectBlocked(plan.AdoptionRefused, want)
			s.remove(s.shop())
			s.Settle()
			s.expectEqual("the objects", s.written(), before)
		})
	}
}

func TestAnOldManagerThatStillActsBlocksTheCluster(t *testing.T) {
	t.Parallel()
	for name, act := range map[string]func(s *scenario, original *appsv1.StatefulSet){
		"it scales": func(s *scenario, original *appsv1.StatefulSet) {
			s.patch(original.DeepCopy(), `{"spec":{"replicas":4}}`)
		},
		"it writes its own again": func(s *scenario, original *appsv1.StatefulSet) {
			again := original.DeepCopy()
			again.ResourceVersion = ""
			s.must(s.Client().Update(s.Context(), again))
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := legacy(t, false)
			original := fetch[appsv1.StatefulSet](s, "shop-pg")
			s.adopt()
			s.expectNoRestart(func() {
				for range 2 {
					act(s, original)
					remedy := s.expectBlocked(plan.OldManagerActive, "StatefulSet/shop-pg", "someone else")
					theirs := fetch[appsv1.StatefulSet](s, "shop-pg")
					s.expectOnlyStatusWrites(func() {})
					s.expectEqual("the command", strings.Contains(remedy, fmt.Sprintf("ballast.dev/generation=%d ballast.dev/rendered-`", theirs.Generation)), true)
					s.must(takeBack(s.Env))
					s.expectReady("shop-pg-1")
				}
			})
			act(s, original)
			s.Settle()
			s.expectNoRestart(func() {
				s.remove(s.shop())
				s.expectBlocked(plan.OldManagerActive)
			})
		})
	}
}

// takeBack does what the remedy of OldManagerActive says.
func takeBack(env *lifecycletest.Env) error {
	return change(person{Env: env}, "shop-pg", func(set *appsv1.StatefulSet) error {
		metav1.SetMetaDataAnnotation(&set.ObjectMeta, "ballast.dev/generation", fmt.Sprint(set.Generation))
		delete(set.Annotations, "ballast.dev/rendered")
		return nil
	})
}

func TestAnEmbeddersOwnObjectsAreAdoptedWithItsStatefulSet(t *testing.T) {
	t.Parallel()
	s := legacy(t, false)
	service := func() *corev1.Service {
		return &corev1.Service{ObjectMeta: objectNamed("shop-pg"), Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 5432}}}}
	}
	s.add(service())
	s.startEmbedder(func(d *lifecycle.Desired) { d.Objects = map[string][]plan.Object{"pg": {service()}} }, func(*reconciler.Options) {})
	uid := fetch[corev1.Service](s, "shop-pg").UID
	s.adopt()
	s.expectEqual("the Service's UID", fetch[corev1.Service](s, "shop-pg").UID, uid)
	s.remove(s.shop())
	s.expectGone()
}

func TestATemplateOfItsOwnRunsWithoutAnAdoption(t *testing.T) {
	t.Parallel()
	s := running(t, withOwnTemplate)
	s.expectEqual("the pod's variables", fetch[corev1.Pod](s, "shop-pg-0").Spec.Containers[0].Env, legacyTemplate().Spec.Containers[0].Env)
	s.expectSilence("once it runs", func() {})
	s.edit(func(spec *topology.Spec) { spec.Components[0].OwnTemplate, spec.Components[0].RoleLabel = false, nil })
	s.expectBlocked(plan.InvalidSpec, "ownTemplate", "cannot change")
	s.remove(s.shop())
	s.expectGone()
}

func TestMembersThatTheTemplateListsChangeOneAtATime(t *testing.T) {
	t.Parallel()
	s := running(t, withOwnTemplate, func(spec *topology.Spec) { spec.Components[0].Engine = "healing" })
	resize := func(replicas int32, listed string) {
		s.edit(func(spec *topology.Spec) {
			spec.Components[0].Replicas, spec.Components[0].Env = &replicas, []corev1.EnvVar{{Name: "SERVERS", Value: listed}}
		})
	}
	s.expectNoRestart(func() {
		resize(5, "five")
		s.expectBlocked(plan.ResizeRefused, "one member at a time")
	})
	resize(4, "four")
	s.expect(topology.ConditionReady)
	s.expectNoRestart(func() {
		resize(3, "four")
		s.expectBlocked(plan.ResizeRefused, "in the same edit")
	})
	resize(3, "three")
	s.expect(topology.ConditionReady)
	s.expectPods("shop-pg-0", "shop-pg-1", "shop-pg-2")
	s.expectNoLoss()
}
