package images_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/ballast-k8s/ballast/images"
)

// podFrom names an image in each of the four places, under a registry.
func podFrom(registry string, secrets ...corev1.LocalObjectReference) corev1.PodSpec {
	return corev1.PodSpec{
		InitContainers:      []corev1.Container{{Name: "init", Image: registry + "/init"}},
		Containers:          []corev1.Container{{Name: "main", Image: registry + "/main:1"}, {Name: "filled-in-later"}},
		EphemeralContainers: []corev1.EphemeralContainer{{EphemeralContainerCommon: corev1.EphemeralContainerCommon{Name: "debug", Image: registry + "/debug"}}},
		Volumes:             []corev1.Volume{{Name: "scratch"}, {Name: "model", VolumeSource: corev1.VolumeSource{Image: &corev1.ImageVolumeSource{Reference: registry + "/model"}}}},
		ImagePullSecrets:    secrets,
	}
}

func workloads(pod corev1.PodSpec) []runtime.Object {
	t := corev1.PodTemplateSpec{Spec: pod}
	return []runtime.Object{
		&corev1.Pod{Spec: pod},
		&corev1.PodTemplate{Template: t},
		&corev1.ReplicationController{Spec: corev1.ReplicationControllerSpec{Template: &t}},
		&appsv1.Deployment{Spec: appsv1.DeploymentSpec{Template: t}},
		&appsv1.ReplicaSet{Spec: appsv1.ReplicaSetSpec{Template: t}},
		&appsv1.StatefulSet{Spec: appsv1.StatefulSetSpec{Template: t}},
		&appsv1.DaemonSet{Spec: appsv1.DaemonSetSpec{Template: t}},
		&batchv1.Job{Spec: batchv1.JobSpec{Template: t}},
		&batchv1.CronJob{Spec: batchv1.CronJobSpec{JobTemplate: batchv1.JobTemplateSpec{Spec: batchv1.JobSpec{Template: t}}}},
		&corev1.PodList{Items: []corev1.Pod{{Spec: pod}}},
	}
}

func loose(t *testing.T, typed runtime.Object) runtime.Object {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	if err != nil {
		t.Fatal(err)
	}
	content["fieldOfALaterVersion"] = "kept"
	return &unstructured.Unstructured{Object: content}
}

func TestEveryWorkloadIsRewrittenTypedOrNot(t *testing.T) {
	p := mirrors("a.test", "m.test")
	p.PullSecrets = []string{"own", "mirror"}
	own, added := corev1.LocalObjectReference{Name: "own"}, corev1.LocalObjectReference{Name: "mirror"}
	wanted := workloads(podFrom("m.test", own, added))
	for i, typed := range workloads(podFrom("a.test", own)) {
		t.Run(fmt.Sprintf("%T", typed), func(t *testing.T) {
			var listings [][]images.Use
			for given, want := range map[runtime.Object]runtime.Object{typed: wanted[i], loose(t, typed): loose(t, wanted[i])} {
				before := given.DeepCopyObject()
				got, uses, err := images.Rewrite(p, given)
				again, _, _ := images.Rewrite(p, got)
				if diff := cmp.Diff([]runtime.Object{before, want, want}, []runtime.Object{given, got, again}); diff != "" || err != nil || len(uses) != 4 {
					t.Errorf("%d uses, %v; the input, the result, and that rewritten (-want +got):\n%s", len(uses), err, diff)
				}
				listed, err := images.List(given)
				if err != nil {
					t.Fatal(err)
				}
				listings = append(listings, listed)
			}
			if a, b := fmt.Sprint(listings[0]), fmt.Sprint(listings[1]); a != b {
				t.Errorf("one form lists %s, and the other %s", a, b)
			}
		})
	}
}

func TestWhatHoldsNoPodIsLeftAlone(t *testing.T) {
	p := images.Policy{PullSecrets: []string{"mirror"}}
	for _, given := range []runtime.Object{
		&corev1.ConfigMap{Data: map[string]string{"image": "busybox"}},
		&corev1.ReplicationController{},
		&unstructured.Unstructured{Object: map[string]any{
			"spec":   map[string]any{"containers": []any{"a", map[string]any{"image": int64(1)}}},
			"status": map[string]any{"containers": []any{map[string]any{"image": "busybox"}}},
		}},
	} {
		if got, uses, err := images.Rewrite(p, given); !cmp.Equal(got, given) || len(uses) > 0 || err != nil {
			t.Errorf("%v became %v, with %v and %v", given, got, uses, err)
		}
	}
}

func TestTheErrorListsEveryRefusedImage(t *testing.T) {
	p := mirrors("a.test/main", "m.test/main")
	p.Allow = []string{"m.test"}
	got, _, err := p.RewritePodSpec(podFrom("a.test"))
	if !errors.Is(err, images.ErrNotAllowed) || got.Containers[0].Image != "m.test/main:1" || got.InitContainers[0].Image != "a.test/init" {
		t.Fatalf("got %v and %v", got, err)
	}
	var paths []string
	for line := range strings.Lines(err.Error()) {
		path, _, _ := strings.Cut(line, ":")
		paths = append(paths, path)
	}
	if diff := cmp.Diff([]string{"initContainers[0].image", "ephemeralContainers[0].image", "volumes[1].image.reference"}, paths); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestACopyOfAPolicySharesNothing(t *testing.T) {
	policy := func() images.Policy {
		return images.Policy{Mirrors: []images.Mirror{{From: "a"}}, Pins: []images.Pin{{Image: "a"}}, Allow: []string{"a"}, PullSecrets: []string{"a"}}
	}
	p := policy()
	c := p.DeepCopy()
	c.Mirrors[0].From, c.Pins[0].Image, c.Allow[0], c.PullSecrets[0] = "b", "b", "b", "b"
	if diff := cmp.Diff(policy(), p); diff != "" {
		t.Error(diff)
	}
}
