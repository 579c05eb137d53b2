package render_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/images"
	"github.com/ballast-k8s/ballast/internal/render"
	"github.com/ballast-k8s/ballast/topology"
)

const placedMember = `storage: 1Gi, template: {spec: {nodeSelector: {disk: ssd}, securityContext: {runAsUser: 26},
	affinity: {nodeAffinity: {}, podAntiAffinity: {}}, imagePullSecrets: [{name: key}]}}`

func TestAProofRunsWhereMembersCanAndIsNoneOfThem(t *testing.T) {
	proof := rendered(t, withEngine(t, placedMember)).Proof([]string{"db:2", "side:1"})
	pod := proof.Spec
	expect(t, corev1.PodSpec{NodeSelector: pod.NodeSelector, Affinity: pod.Affinity, ImagePullSecrets: pod.ImagePullSecrets, Volumes: pod.Volumes, RestartPolicy: pod.RestartPolicy},
		`{nodeSelector: {disk: ssd}, affinity: {nodeAffinity: {}}, imagePullSecrets: [{name: key}], restartPolicy: Never}`)
	expect(t, []string{pod.Containers[0].Image, pod.Containers[1].Image, proof.Labels[topology.ComponentLabel]}, `["db:2", "side:1", ""]`)
	expect(t, pod.SecurityContext.RunAsUser, "26")
}

func TestAHookIsTheMainContainerWithoutItsData(t *testing.T) {
	c := rendered(t, withEngine(t, placedMember+`, files: [{path: /f}], hooks: [{event: AfterCreate, command: [seed], retries: 1, env: [{name: A, value: hook}]}]`))
	run := render.Run{Names: topology.Names{Cluster: strings.Repeat("c", 50), Component: "db"}, Event: topology.AfterCreate, ID: "1", Env: []corev1.EnvVar{{Name: "RUN"}}}
	job := run.Job(c.Hooks[topology.AfterCreate])
	hook := job.Spec.Template.Spec.Containers[0]
	expect(t, []any{hook.Image, hook.Command[0], hook.Env[0].Name, hook.Env[2].Value, job.Spec.Template.Labels[topology.ComponentLabel]}, `["db:1", seed, RUN, hook, ""]`)
	expect(t, []int64{int64(*job.Spec.BackoffLimit), *job.Spec.ActiveDeadlineSeconds}, `[1, 600]`)
	if len(hook.VolumeMounts) != 1 || hook.VolumeMounts[0].MountPath != "/f" {
		t.Errorf("it mounts %+v", hook.VolumeMounts)
	}

	again := run.Job(c.Hooks[topology.AfterCreate])
	run.ID = "2"
	if next := run.Job(c.Hooks[topology.AfterCreate]); len(job.Name) > 63 || again.Name != job.Name || next.Name == job.Name {
		t.Errorf("a run is named %s, its repetition %s, and the next %s", job.Name, again.Name, next.Name)
	}
}

func TestNoImageEscapesThePolicy(t *testing.T) {
	in := generic(t, `image: "a.io/db:1", hooks: [{event: AfterCreate, command: [x], image: "a.io/hook:1"}], template: {spec: {initContainers: [{name: i, image: "a.io/init:1"}]}}`)
	in.Images = images.Policy{Mirrors: []images.Mirror{{From: "a.io", To: "b.io"}}}
	c := rendered(t, in)
	expect(t, []string{c.Template.Spec.InitContainers[0].Image, c.Template.Spec.Containers[0].Image, c.Hooks[topology.AfterCreate].Template.Spec.Containers[0].Image, c.Images[2].String()},
		`["b.io/init:1", "b.io/db:1", "b.io/hook:1", "a.io/hook:1 (mirrored as b.io/hook:1)"]`)

	in.Images = images.Policy{Allow: []string{"b.io"}}
	_, errs := render.Render(in)
	refused := map[string]bool{}
	for _, err := range errs {
		refused[err.Field] = true
	}
	expect(t, refused, `{db.image: true, "db.hooks[0].image": true, "db.template.spec.initContainers[i].image": true}`)
}
