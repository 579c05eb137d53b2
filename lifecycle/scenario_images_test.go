package lifecycle_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/images"
	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/lifecycle/lifecycletest"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

func mirrored(spec *topology.Spec) {
	spec.Images = images.Policy{Mirrors: []images.Mirror{{From: "docker.io", To: "mirror.test"}}, Allow: []string{"mirror.test"}, PullSecrets: []string{"mirror"}}
}

func withHelper(image string) func(*topology.Spec) {
	return func(spec *topology.Spec) {
		spec.Components[0].Template = &runtime.RawExtension{Raw: fmt.Appendf(nil, `{"spec": {
			"initContainers": [{"name": "helper", "image": %q}],
			"volumes": [{"name": "model", "image": {"reference": "team/model:1"}}]}}`, image)}
	}
}

func TestNoImageEscapesTheMirror(t *testing.T) {
	t.Parallel()
	seen := map[string]bool{}
	env := lifecycletest.New(t, lifecycletest.Options{Scheme: scenarioScheme, Mutate: func(o client.Object) {
		if pod, ok := o.(*corev1.Pod); ok && !slices.Contains(pod.Spec.ImagePullSecrets, corev1.LocalObjectReference{Name: "mirror"}) {
			t.Errorf("%s lacks the pull secret", pod.Name)
		}
		if _, isOwner := o.(*Database); !isOwner {
			uses, _ := images.List(o)
			for _, use := range uses {
				seen[use.Image] = true
			}
		}
	}})
	s := &scenario{T: t, Env: env, pg: env.System("default", "shop-pg"), spec: threeMembers()}
	backup := &batchv1.CronJob{ObjectMeta: metav1.ObjectMeta{Name: "shop-backup"}, Spec: batchv1.CronJobSpec{Schedule: "@daily"}}
	backup.Spec.JobTemplate.Spec.Template.Spec.Containers = []corev1.Container{{Name: "backup", Image: "team/backup:1"}}
	s.Start(lifecycletest.For(func(_ context.Context, d *Database) (lifecycle.Desired, error) {
		return lifecycle.Desired{Spec: d.Spec, Objects: map[string][]plan.Object{"pg": {backup}}}, nil
	}, statusOf, reconciler.Options{Planner: plannerFor(env)}))

	for _, change := range []func(*topology.Spec){mirrored, withHelper("busybox:1"), with("hooks=AfterCreate")} {
		change(&s.spec)
	}
	s.create()
	s.expectLeader("shop-pg-0")
	s.edit(withHelper("busybox:2"))
	s.expect(topology.ConditionReady)

	want := map[string]bool{}
	for _, image := range strings.Fields("library/patroni:4 library/busybox:1 library/busybox:2 library/hook:1 team/model:1 team/backup:1") {
		want["mirror.test/"+image] = true
	}
	s.expectEqual("the images that were ever written", seen, want)
}

func TestAnImageThatDoesNotPullCostsNoPod(t *testing.T) {
	t.Parallel()
	for name, mend := range map[string]func(s *scenario, publish func()) (disruptions []string){
		"pushed":   func(_ *scenario, publish func()) []string { publish(); return rollout },
		"reverted": func(s *scenario, _ func()) []string { s.edit(withHelper("busybox:1")); return nil },
		"deleted":  func(s *scenario, _ func()) []string { s.remove(s.shop()); s.expectGone(); return nil },
	} {
		t.Run(name, func(t *testing.T) {
			s := running(t, mirrored, withHelper("busybox:1"))
			publish, replaced, disruptions := s.WithholdImage("mirror.test/msoap/shell2http:1"), s.replaced(), s.disruptions()
			s.edit(withHelper("msoap/shell2http:1"))
			s.expectBlocked(plan.ImagePullFailed, "init container helper", "msoap/shell2http:1 (mirrored as mirror.test/msoap/shell2http:1)")
			s.expectEqual("the replaced pods", replaced(), []string{})

			want := mend(s, publish)
			if s.shop() != nil {
				s.expect(topology.ConditionReady)
				s.expectPods("shop-pg-0", "shop-pg-1", "shop-pg-2")
			}
			s.expectEqual("the disruptions", disruptions(), want)
		})
	}
}

func TestAMemberThatIsLostDuringAProofComesBackOnTheOldImage(t *testing.T) {
	t.Parallel()
	s := running(t)
	s.run("withhold-image patroni:5", "set image=patroni:5")
	s.expectBlocked(plan.ImagePullFailed)
	s.remove(fetch[corev1.Pod](s, "shop-pg-2"))
	s.Settle()
	s.expectEqual("the ready pods", s.readyPods(), 3)

	s.stop()
}

func TestTheAllowListRefusesTheSpecBeforeAnyWrite(t *testing.T) {
	t.Parallel()
	s := newScenario(t, lifecycletest.Options{})
	s.configure = func(o *reconciler.Options) { o.Planner.Images.Allow = []string{"mirror.test"} }
	s.startOperator()
	s.spec.Images.Allow = []string{"*"}
	withHelper("busybox:1")(&s.spec)
	with("hooks=Initialize")(&s.spec)
	s.expectOnlyStatusWrites(s.create)
	s.expectBlocked(plan.InvalidSpec, "patroni:4", "busybox:1", "team/model:1", "hook:1")
}

func TestAWebhookThatRewritesImagesCausesNoRestartLoop(t *testing.T) {
	t.Parallel()
	rewrite := func(pod *corev1.PodSpec) {
		for i, c := range pod.Containers {
			if !strings.HasPrefix(c.Image, "proxy.test/") {
				pod.Containers[i].Image = "proxy.test/" + c.Image + "@sha256:" + strings.Repeat("a", 64)
			}
		}
	}
	for name, mutate := range map[string]func(client.Object){
		"in pods": func(o client.Object) {
			if pod, ok := o.(*corev1.Pod); ok {
				rewrite(&pod.Spec)
			}
		},
		"in templates": func(o client.Object) {
			if set, ok := o.(*appsv1.StatefulSet); ok {
				rewrite(&set.Spec.Template.Spec)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScenario(t, lifecycletest.Options{Mutate: mutate})
			disruptions := s.disruptions()
			s.create()
			s.expectLeader("shop-pg-0")
			s.expectSilence("once settled, and after a restart", s.startOperator)

			s.run("set image=patroni:5")
			s.expect(topology.ConditionReady)
			s.expectSilence("after the rollout", func() {})
			s.expectEqual("the disruptions", disruptions(), rollout)
		})
	}
}
