package lifecycle_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/lifecycle/lifecycletest"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// meddle is a webhook that adds a label to everything, and a sidecar and a mirror to pods and their templates.
func meddle(obj client.Object) {
	obj.SetLabels(labels.Merge(obj.GetLabels(), labels.Set{"team": "data"}))
	var spec *corev1.PodSpec
	switch obj := obj.(type) {
	case *corev1.Pod:
		spec = &obj.Spec
	case *appsv1.StatefulSet:
		spec = &obj.Spec.Template.Spec
	default:
		return
	}
	spec.Containers[0].Image = "mirror.example.com/" + strings.TrimPrefix(spec.Containers[0].Image, "mirror.example.com/")
	if !slices.ContainsFunc(spec.Containers, func(c corev1.Container) bool { return c.Name == "proxy" }) {
		spec.Containers = append(spec.Containers, corev1.Container{Name: "proxy", Image: "proxy:1"})
	}
}

func TestSettledMeansNoRequest(t *testing.T) {
	t.Parallel()
	for name, o := range map[string]lifecycletest.Options{"server defaults": {}, "a mutating webhook": {Mutate: meddle}} {
		for _, stopped := range []bool{false, true} {
			t.Run(name+map[bool]string{false: "/running", true: "/stopped"}[stopped], func(t *testing.T) {
				s := newScenario(t, o)
				s.create()
				if s.expectReady("shop-pg-0"); stopped {
					s.stop()
				}
				s.expectSilence("as time passed", func() {})
				s.expectSilence("after a restart", s.startOperator)
				s.expectSilence("after others labelled everything", func() {
					for _, obj := range append(s.objects(), s.shop()) {
						s.patch(obj, `{"metadata":{"labels":{"cost-center":"7"},"annotations":{"example.com/note":"hello"}}}`)
					}
				})
			})
		}
	}
}

func TestDriftIsRepairedWithoutARestart(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		obj   client.Object
		patch string
	}{
		"a Service's selector": {&corev1.Service{ObjectMeta: objectNamed("shop-pg")}, `{"spec":{"selector":{"role":"replica"}}}`},
		"a selector widened":   {&corev1.Service{ObjectMeta: objectNamed("shop-pg")}, `{"spec":{"selector":{"role":null}}}`},
		"a selector narrowed":  {&corev1.Service{ObjectMeta: objectNamed("shop-pg")}, `{"spec":{"selector":{"tier":"none"}}}`},
		"the cluster's label":  {&corev1.Service{ObjectMeta: objectNamed("shop-pg")}, `{"metadata":{"labels":{"ballast.dev/cluster":null}}}`},
		"a budget":             {&policyv1.PodDisruptionBudget{ObjectMeta: objectNamed("shop-pg")}, `{"spec":{"unhealthyPodEvictionPolicy":"IfHealthyBudget"}}`},
		"a Role's rules":       {&rbacv1.Role{ObjectMeta: objectNamed("shop-pg")}, `{"rules":[]}`},
		"claim retention":      {&appsv1.StatefulSet{ObjectMeta: objectNamed("shop-pg")}, `{"spec":{"persistentVolumeClaimRetentionPolicy":{"whenScaled":"Delete"}}}`},
	} {
		t.Run(name, func(t *testing.T) {
			s := running(t)
			content := func() any {
				s.must(s.Client().Get(t.Context(), client.ObjectKeyFromObject(tc.obj), tc.obj))
				m, err := runtime.DefaultUnstructuredConverter.ToUnstructured(tc.obj)
				s.must(err)
				return []any{m["spec"], m["rules"], tc.obj.GetLabels()}
			}
			before, uids := content(), s.uids()
			for range 2 { // the same edit again must not pass for a webhook's
				s.patch(tc.obj, "%s", tc.patch)
				s.expectReady("shop-pg-0")
				s.expectEqual("the object", content(), before)
			}
			s.expectEqual("objects", s.uids(), uids)
		})
	}
}

func TestDeletedChildrenComeBack(t *testing.T) {
	t.Parallel()
	for _, obj := range []client.Object{
		&corev1.Service{ObjectMeta: objectNamed("shop-pg-replicas")},
		&corev1.ServiceAccount{ObjectMeta: objectNamed("shop-pg")},
		&policyv1.PodDisruptionBudget{ObjectMeta: objectNamed("shop-pg")},
		&corev1.ConfigMap{ObjectMeta: objectNamed("shop-ballast-marker")},
		&appsv1.StatefulSet{ObjectMeta: objectNamed("shop-pg")},
	} {
		s := running(t)
		s.lead("shop-pg-1")
		s.remove(obj)
		s.expectReady("shop-pg-1")
		s.must(s.Client().Get(t.Context(), client.ObjectKeyFromObject(obj), obj))
	}
}

func TestPauseStopsEveryWriteButStatus(t *testing.T) {
	t.Parallel()
	s := running(t)
	s.expectOnlyStatusWrites(func() {
		s.annotate(topology.PausedAnnotation, "true")
		s.setStopped(true)
		s.remove(fetch[corev1.Service](s, "shop-pg"))
	})
	s.expectBlocked(plan.Paused, topology.PausedAnnotation)
	s.expectOnlyStatusWrites(func() { s.remove(s.shop()) })

	s.annotate(topology.PausedAnnotation, "false")
	s.expectGone()
}

func TestAnInvalidSpecGetsAllItsErrorsAndNoWrite(t *testing.T) {
	t.Parallel()
	breakIt := func(spec *topology.Spec) {
		c := &spec.Components[0]
		c.Replicas, c.DependsOn, c.Image = new(int32(-1)), []string{"nothing"}, ""
	}
	paths := []string{"components[0].replicas", "components[0].dependsOn", "components[0].image"}

	t.Run("new", func(t *testing.T) {
		s := newScenario(t, lifecycletest.Options{})
		breakIt(&s.spec)
		s.expectOnlyStatusWrites(s.create)
		s.expectBlocked(plan.InvalidSpec, paths...)
		s.remove(s.shop())
		s.expectGone()
	})
	t.Run("running", func(t *testing.T) {
		s := running(t)
		s.expectOnlyStatusWrites(func() { s.edit(breakIt) })
		s.expectBlocked(plan.InvalidSpec, paths...)
		s.edit(func(spec *topology.Spec) { *spec = s.spec })
		s.expectReady("shop-pg-0")
	})
}

func TestForeignObjectsWithOurNamesAreNeverTouched(t *testing.T) {
	t.Parallel()
	for name, foreign := range map[string]client.Object{
		"Service":               &corev1.Service{ObjectMeta: objectNamed("shop-pg"), Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 80}}}},
		"Secret":                &corev1.Secret{ObjectMeta: objectNamed("shop-pg-credentials"), StringData: map[string]string{"password": "theirs"}},
		"ConfigMap/record":      &corev1.ConfigMap{ObjectMeta: objectNamed("shop-ballast")},
		"ConfigMap/marker":      &corev1.ConfigMap{ObjectMeta: objectNamed("shop-ballast-marker")},
		"ConfigMap/state":       &corev1.ConfigMap{ObjectMeta: objectNamed("shop-pg-config")},
		"PersistentVolumeClaim": &corev1.PersistentVolumeClaim{ObjectMeta: objectNamed("data-shop-pg-1")},
		"Role":                  &rbacv1.Role{ObjectMeta: objectNamed("shop-pg")},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScenario(t, lifecycletest.Options{})
			s.spec.TerminationPolicy = topology.WipeOut
			s.add(foreign)
			s.Settle()
			before := s.objects()
			s.create()
			s.expectBlocked(plan.NameTaken, foreign.GetName())
			s.remove(s.shop())
			s.Settle()
			s.expectEqual("objects", s.objects(), before)

			s.create()
			s.expectBlocked(plan.NameTaken)
			s.remove(foreign)
			s.Advance(10 * time.Minute)
			s.expectLeader("shop-pg-0")
		})
	}
}

func TestOwnCredentialsAreAwaitedAndNeverChanged(t *testing.T) {
	t.Parallel()
	s := newScenario(t, lifecycletest.Options{})
	s.spec.TerminationPolicy, s.spec.Components[0].CredentialsSecret = topology.WipeOut, "mine"
	s.create()
	s.expectBlocked(plan.CredentialsMissing, "mine")

	mine := &corev1.Secret{ObjectMeta: objectNamed("mine"), StringData: map[string]string{"username": "me", "password": "secret"}}
	s.add(mine)
	s.Advance(10 * time.Minute)
	s.expectReady("shop-pg-0")
	s.remove(s.shop())
	s.expectGone("Secret/mine")
	s.expectEqual("the Secret", fetch[corev1.Secret](s, "mine"), mine)
}

func TestARecordFromANewerVersionIsNeverOverwritten(t *testing.T) {
	t.Parallel()
	s := running(t)
	s.expectOnlyStatusWrites(func() {
		s.patch(fetch[corev1.ConfigMap](s, "shop-ballast"), `{"data":{"version":"99"}}`)
		s.setStopped(true)
	})
	s.expectBlocked(plan.RecordUnreadable, "newer")
}

func TestEveryStepOfACreationRestsOnLiveReads(t *testing.T) {
	t.Parallel()
	s := newScenario(t, lifecycletest.Options{})
	requests := s.requestsDuring(s.create)
	s.expectLeader("shop-pg-0")

	listed, steps := false, 0
	for _, r := range requests {
		switch {
		case r.Verb == "list" && r.Kind == "Pod":
			listed = true
		case r.Writes() && r.Name == "shop-ballast":
			if !listed {
				t.Errorf("write %d of the record follows no live listing of the pods: %v", steps+1, requests)
			}
			listed, steps = false, steps+1
		}
	}
	if steps < 3 {
		t.Errorf("the record was written %d times, want one for the primary, the replicas and the end: %v", steps, requests)
	}
}

func TestASlowCreationReportsItsProgress(t *testing.T) {
	t.Parallel()
	s := newScenario(t, lifecycletest.Options{})
	s.CrashLoop("default", "shop-pg-2")
	s.create()
	s.Advance(30 * time.Second)
	s.expectWaiting("shop-pg-2")
	s.expectEqual("the ready members", s.shop().Status.Components[0].Ready, int32(2))
}
