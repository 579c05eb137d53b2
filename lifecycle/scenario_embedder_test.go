package lifecycle_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/lifecycle/lifecycletest"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// startEmbedder replaces the operator with one that adds to what is desired, and has options of its own.
func (s *scenario) startEmbedder(add func(*lifecycle.Desired), configure func(*reconciler.Options)) {
	o := reconciler.Options{Planner: plannerFor(s.Env), OnPlan: func(_ client.Object, p plan.Plan) { s.note(p.String()) }}
	configure(&o)
	s.Start(lifecycletest.For(func(_ context.Context, d *Database) (lifecycle.Desired, error) {
		want := lifecycle.Desired{Spec: d.Spec}
		add(&want)
		return want, nil
	}, statusOf, o))
}

func TestCommonMetadataReachesEveryChildAndRestartsNobody(t *testing.T) {
	t.Parallel()
	// A webhook that rewrites the pods must not make them look as if they ran another template.
	s := newScenario(t, lifecycletest.Options{Mutate: func(obj client.Object) {
		if pod, is := obj.(*corev1.Pod); is && pod.CreationTimestamp.IsZero() && pod.Spec.TerminationGracePeriodSeconds != nil {
			pod.Spec.TerminationGracePeriodSeconds = new(int64(45))
		}
	}})
	s.spec.CommonMetadata = topology.Metadata{Labels: map[string]string{"team": "shop", "tier": "gold"}, Annotations: map[string]string{"example.com/pager": "a"}}
	s.create()
	s.expect(topology.ConditionReady)
	expectEverywhere := func(team, tier, pager string) {
		t.Helper()
		for _, obj := range s.objects() {
			got := []string{obj.GetLabels()["team"], obj.GetLabels()["tier"], obj.GetAnnotations()["example.com/pager"]}
			s.expectEqual(obj.GetObjectKind().GroupVersionKind().Kind+"/"+obj.GetName(), got, []string{team, tier, pager})
		}
	}
	expectEverywhere("shop", "gold", "a")
	s.expectNoRestart(func() {
		s.edit(func(spec *topology.Spec) {
			spec.CommonMetadata = topology.Metadata{Labels: map[string]string{"team": "data"}, Annotations: map[string]string{"example.com/pager": "b"}}
		})
		s.expectNoWarning()
	})
	expectEverywhere("data", "", "b")

	// New PVCs come from the old templates, and helpers exist only for a while.
	s.WithholdImage("patroni:5")
	s.edit(func(spec *topology.Spec) {
		spec.Components[0].Replicas, spec.Components[0].Image = new(int32(4)), "patroni:5"
	})
	s.expectBlocked(plan.ImagePullFailed)
	s.expectEqual("helper pods", len(s.pods(map[string]string{"ballast.dev/helper-of": "pg"})), 1)
	expectEverywhere("data", "", "b")

	s.edit(func(spec *topology.Spec) {
		spec.CommonMetadata, spec.Components[0].Image = topology.Metadata{}, "patroni:4"
	})
	s.expectNoWarning()
	expectEverywhere("", "", "")
	s.expectSilence("afterwards", func() {})
	s.edit(func(spec *topology.Spec) { spec.CommonMetadata.Labels = map[string]string{"role": "master"} })
	s.expectBlocked(plan.InvalidSpec, "spec.commonMetadata.labels[role]")
}

func TestANewClusterHasTheRecommendedLabelsThatArgoCDIgnores(t *testing.T) {
	t.Parallel()
	s := running(t)
	want := map[string]string{
		"app.kubernetes.io/name": "patroni", "app.kubernetes.io/component": "pg", "app.kubernetes.io/part-of": "shop", "app.kubernetes.io/managed-by": "ballast",
	}
	for _, obj := range []client.Object{
		fetch[corev1.Pod](s, "shop-pg-0"), fetch[corev1.PersistentVolumeClaim](s, "data-shop-pg-0"), fetch[corev1.Service](s, "shop-pg"), fetch[appsv1.StatefulSet](s, "shop-pg"),
	} {
		s.expectEqual(obj.GetName(), lo.PickBy(obj.GetLabels(), func(key, _ string) bool { return strings.HasPrefix(key, "app.kubernetes.io/") }), want)
	}
}

func TestAnEmbedderHasItsOwnNamesAndDomain(t *testing.T) {
	t.Parallel()
	s := running(t)
	first := s.written()
	// The same Database stands in for another operator's kind.
	s.Kill()
	s.patch(s.shop(), `{"metadata":{"finalizers":null}}`)
	s.remove(s.shop(), client.PropagationPolicy(metav1.DeletePropagationOrphan))
	s.Settle()
	first["ConfigMap/shop-ballast-marker"] = s.written()["ConfigMap/shop-ballast-marker"]

	inDomain := func(domain topology.Domain) {
		s.startEmbedder(func(*lifecycle.Desired) {}, func(o *reconciler.Options) { o.Planner.Domain = domain })
	}
	inDomain("example.com")
	s.spec.Components[0].Names = topology.ObjectNames{StatefulSet: "db", Service: "db-rw", ReplicasService: "db-ro", HeadlessService: "db-any", GeneratedSecret: "db-login"}
	s.pg = s.System("default", "db")
	s.create()
	s.expectLeader("db-0")
	s.expectEqual("the finalizers", s.shop().Finalizers, []string{"example.com/teardown"})
	added, _ := lo.Difference(lo.Keys(s.written()), lo.Keys(first))
	for _, name := range []string{"Service/db-rw", "Service/db-ro", "Service/db-any", "Secret/db-login", "ConfigMap/shop.example.com", "PersistentVolumeClaim/data-db-2"} {
		s.expectEqual(name+" exists", slices.Contains(added, name), true)
	}
	s.expectEqual("its pods", len(s.pods(map[string]string{"example.com/cluster": "shop", "example.com/component": "pg"})), 3)

	s.annotate(topology.SwitchoverAnnotation, "db-1")
	s.expectWarning(plan.RequestRefused, `did you mean "example.com/switchover"?`)
	s.patch(s.shop(), `{"metadata":{"annotations":{"ballast.dev/switchover":null,"example.com/switchover":"db-1","example.com/owner":"data"}}}`)
	s.expectReady("db-1")
	s.expectNoWarning()

	s.edit(func(spec *topology.Spec) { spec.Components[0].Names.StatefulSet = "other" })
	s.expectBlocked(plan.InvalidSpec, "names", "cannot change")
	inDomain("example.org")
	s.expectBlocked(plan.InvalidSpec, "example.com/cluster", "example.org/cluster")
	inDomain("example.com")
	s.remove(s.shop())
	s.Settle()
	s.expectEqual("the other cluster's objects", s.written(), first)
}

func TestAnOwnerNeedNotBeInItsObjectsNamespace(t *testing.T) {
	t.Parallel()
	for name, ownersNamespace := range map[string]string{"cluster-scoped": "", "elsewhere": "home"} {
		t.Run(name, func(t *testing.T) {
			s := newScenario(t, lifecycletest.Options{ClusterScoped: lo.Ternary(ownersNamespace == "", []client.Object{&Database{}}, nil)})
			in := func(namespace string) {
				s.startEmbedder(func(d *lifecycle.Desired) { d.Namespace = namespace }, func(*reconciler.Options) {})
			}
			in("default")
			s.ownersNamespace = &ownersNamespace
			s.add(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "home"}})
			create := func() {
				s.add(&Database{ObjectMeta: metav1.ObjectMeta{Namespace: ownersNamespace, Name: "shop"}, Spec: s.spec})
			}
			create()
			s.expectReady("shop-pg-0")
			s.spec.Components[0].Image = "patroni:5"
			s.edit(func(spec *topology.Spec) { *spec = s.spec })
			s.expectReady("shop-pg-1")
			s.expectSilence("once it has settled", func() {})

			s.annotate(topology.SwitchoverAnnotation, "nobody")
			s.expectWarning(plan.RequestRefused, "`kubectl "+lo.Ternary(ownersNamespace == "", "", "-n home ")+"annotate")
			in("other")
			s.expectBlocked(plan.InvalidSpec, `are in "default", and cannot move to "other"`)
			in("default")

			s.expectNoRestart(func() {
				s.Kill()
				s.remove(s.shop(), client.PropagationPolicy(metav1.DeletePropagationOrphan))
				s.Settle()
				in("default")
				s.Settle()
				create()
				s.expectReady("shop-pg-1")
			})
			s.remove(s.shop())
			s.expectGone()
		})
	}
}

func TestTwoOwnersOfOneNameCannotShareTheirObjects(t *testing.T) {
	t.Parallel()
	s := running(t)
	s.startEmbedder(func(d *lifecycle.Desired) { d.Namespace = "default" }, func(*reconciler.Options) {})
	s.add(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "home"}})
	s.expectNoRestart(func() {
		s.ownersNamespace = new("home")
		s.add(&Database{ObjectMeta: metav1.ObjectMeta{Namespace: "home", Name: "shop"}, Spec: s.spec})
		s.expectBlocked(plan.NameTaken, "of the same name in namespace default")
		s.remove(s.shop())
	})
}

func TestADeploymentRunsWithItsComponent(t *testing.T) {
	t.Parallel()
	s, image := newScenario(t, lifecycletest.Options{}), "ui:1"
	s.startEmbedder(func(d *lifecycle.Desired) {
		labels := map[string]string{"app": "ui"}
		d.Deployments = map[string][]*appsv1.Deployment{"pg": {{ObjectMeta: metav1.ObjectMeta{Name: "ui"}, Spec: appsv1.DeploymentSpec{
			Replicas: new(int32(2)), Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "ui", Image: image}}}},
		}}}}
	}, func(*reconciler.Options) {})
	s.spec.Images.SkipProof = true
	replicas := func() int32 { return lo.FromPtr(lo.FromPtr(fetch[appsv1.Deployment](s, "ui")).Spec.Replicas) }
	s.Intercept(func(_ lifecycletest.Request, send func() error) error {
		err := send()
		if shop := s.shop(); shop != nil && replicas() > 0 && (s.pg.Primary() == "" || len(s.pods(nil)) < 3) {
			t.Errorf("the Deployment runs beside %d members", len(s.pods(nil)))
		}
		return err
	})
	s.create()
	s.expectReady("shop-pg-0")
	s.expectEqual("its replicas", replicas(), int32(2))
	s.stop()
	s.expectEqual("its replicas", replicas(), int32(0))
	s.setStopped(false)
	s.expectReady("shop-pg-0")
	s.expectEqual("its replicas", replicas(), int32(2))
	s.expectSilence("once it has settled", func() {})

	image = "ui:2"
	s.CrashImage(image)
	s.annotate("example.com/wake", "up")
	s.Advance(11 * time.Minute)
	s.expectBlocked(plan.DeploymentNotReady, "Deployment/ui")
	s.Intercept(nil)
	s.remove(s.shop())
	s.expectGone()
	s.expectEqual("the Deployment is gone", fetch[appsv1.Deployment](s, "ui") == nil, true)
}

func TestOwnerReferencesGoOnlyOnWhatIsSafeToCollect(t *testing.T) {
	t.Parallel()
	s := newScenario(t, lifecycletest.Options{})
	s.startEmbedder(func(d *lifecycle.Desired) {
		d.Objects = map[string][]plan.Object{"pg": {
			&corev1.ConfigMap{ObjectMeta: objectNamed("dashboard")}, &corev1.ConfigMap{ObjectMeta: objectNamed("settings")},
			&corev1.Secret{ObjectMeta: objectNamed("token")}, &networkingv1.NetworkPolicy{ObjectMeta: objectNamed("members")},
		}}
	}, func(o *reconciler.Options) { o.Planner.OwnerReferences = true })
	s.spec.TerminationPolicy = topology.Halt
	s.spec.Components[0].Env = []corev1.EnvVar{{Name: "X", ValueFrom: &corev1.EnvVarSource{ConfigMapKeyRef: &corev1.ConfigMapKeySelector{
		LocalObjectReference: corev1.LocalObjectReference{Name: "settings"}, Key: "x", Optional: new(true),
	}}}}
	expectOwned := func(want ...string) {
		t.Helper()
		s.expect(topology.ConditionReady)
		owned := lo.FilterMap(s.objects(), func(obj client.Object, _ int) (string, bool) {
			return obj.GetObjectKind().GroupVersionKind().Kind + "/" + obj.GetName(), metav1.IsControlledBy(obj, s.shop())
		})
		s.expectEqual("what the owner controls", owned, want)
	}
	s.create()
	expectOwned("ConfigMap/dashboard", "Service/shop-pg-replicas", "PodDisruptionBudget/shop-pg")
	s.expectEqual("the NetworkPolicy's owners", len(fetch[networkingv1.NetworkPolicy](s, "members").OwnerReferences), 0)
	s.expectSilence("once it has settled", func() {})
	s.edit(withPolicy(topology.DoNotTerminate))
	expectOwned()

	s.edit(withPolicy(topology.Halt))
	s.Settle()
	s.remove(s.shop(), client.PropagationPolicy(metav1.DeletePropagationForeground))
	s.Settle()
	s.create()
	s.expectReady("shop-pg-0")
}

func TestAnEmbedderHasItsOwnStatusFieldsAndFieldNames(t *testing.T) {
	t.Parallel()
	s := newScenario(t, lifecycletest.Options{})
	note := "first"
	s.startEmbedder(func(d *lifecycle.Desired) {
		d.Fields = map[string]string{"spec.components[0]": "spec", "spec.components[0].replicas": "spec.instances"}
	}, func(o *reconciler.Options) {
		o.Status = func(_ context.Context, owner client.Object, _ reconciler.Result) {
			meta.SetStatusCondition(&owner.(*Database).Status.Conditions, metav1.Condition{Type: "Own", Status: metav1.ConditionTrue, Reason: "Noted", Message: note})
		}
	})
	s.create()
	s.expectReady("shop-pg-0")
	s.expectSilence("once it has settled", func() {})
	note = "second"
	s.annotate("example.com/wake", "up")
	s.Settle()
	s.expectEqual("its own condition", s.condition("Own").Message, "second")

	s.edit(func(spec *topology.Spec) {
		spec.Components[0].Replicas, spec.Components[0].Parameters = new(int32(0)), topology.Parameters{"ttl": "soon"}
	})
	message := s.expectBlocked(plan.InvalidSpec, "spec.instances: ", "spec.parameters[ttl]: ")
	s.expectEqual("Ballast's own paths show", strings.Contains(message, "components"), false)
}
