package render_test

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/render"
)

func TestTheSpecGoesOverThePresetAndTheTemplateOverBoth(t *testing.T) {
	c := rendered(t, withEngine(t, `image: "db:2", command: [run], env: [{name: C, value: "3"}, {name: A, value: "2"}], resources: {limits: {cpu: 1}},
		ports: [{name: web, port: 80}], volumes: [{name: wal, size: 1Gi}],
		template: {spec: {hostname: h, containers: [{name: db, resources: {limits: {memory: 1Gi}}}, {name: exporter, image: "e:1"}]}}`))
	expect(t, c.Template.Spec, `
hostname: h
enableServiceLinks: false
volumes: [{name: data, emptyDir: {}}]
containers:
- name: db
  image: db:2
  command: [run]
  envFrom: &wiring [{configMapRef: {name: shop-db-wiring}}]
  env: [&pod {name: BALLAST_POD, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: metadata.name}}}, {name: A, value: "2"}, {name: B, value: $(A)}, {name: C, value: "3"}]
  resources: {limits: {cpu: 1, memory: 1Gi}}
  ports: [{name: sql, containerPort: 5432, protocol: TCP}, {name: web, containerPort: 80, protocol: TCP}]
  volumeMounts: [{name: wal, mountPath: /wal}, {name: data, mountPath: /var/db}]
- {name: exporter, image: "e:1", envFrom: *wiring, env: [*pod]}`)
}

func TestWhatRestartsMembers(t *testing.T) {
	const base = "resources: {limits: {memory: 512Mi}}, storage: 1Gi, files: [{path: /a, content: x}, {path: /live/b, live: true, content: x}]"
	before := rendered(t, withEngine(t, base))
	// A change to this value restarts every member of every cluster.
	if want := "ea93db8c783bbc8a"; before.Revision != want || before.Template.Annotations[objects.Revision] != want {
		t.Errorf("the revision is %s, want %s", before.Revision, want)
	}
	for _, tc := range []struct {
		old, replacement string
		restarts         bool
	}{
		{"512Mi", "0.5Gi", false},
		{"storage: 1Gi", "storage: 2Gi, replicas: 5", false},
		{"live: true, content: x", "live: true, content: z", false},
		{"512Mi", "1Gi", true},
		{"/a, content: x", "/a, content: z", true},
	} {
		if after := rendered(t, withEngine(t, strings.Replace(base, tc.old, tc.replacement, 1))); (after.Revision != before.Revision) != tc.restarts {
			t.Errorf("%s: restarts: %t", tc.replacement, !tc.restarts)
		}
	}
	in := withEngine(t, base)
	if in.Sources = "digest"; rendered(t, in).Revision == before.Revision {
		t.Error("the content of the restartOn objects restarts nobody")
	}
}

func TestEveryContainerSeesEveryFile(t *testing.T) {
	c := rendered(t, generic(t, `image: a, template: {spec: {initContainers: [{name: init, image: a}]}},
		files: [{path: /etc/db.conf, content: fixed}, {path: /live/b, live: true, content: two}, {path: /live/a, live: true, content: one}]`))
	data := map[string]map[string]string{}
	for _, o := range c.Objects {
		if m, ok := o.(*corev1.ConfigMap); ok {
			data[m.Name] = m.Data
		}
	}
	pod := c.Template.Spec
	for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
		seen := map[string]string{}
		for _, mount := range container.VolumeMounts {
			source := pod.Volumes[slices.IndexFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name })].ConfigMap
			if mount.SubPath != "" {
				seen[mount.MountPath] = data[source.Name][mount.SubPath]
			}
			for _, item := range source.Items {
				seen[mount.MountPath+"/"+item.Path] = data[source.Name][item.Key]
			}
		}
		expect(t, seen, `{/etc/db.conf: fixed, /live/a: one, /live/b: two}`)
	}
}

func TestErrorsNameTheirField(t *testing.T) {
	for fields, want := range map[string][]string{
		`ports: [{name: sql, port: 1}, {name: b, port: 5432}]`:                                                {"db.ports[0]", "db.ports[1]"},
		`template: {spec: {hostnam: a}}`:                                                                      {"db.template.spec.hostnam"},
		`template: {spec: {hostname: 1}}`:                                                                     {"db.template"},
		`template: {spec: {containers: [{name: {a: b}}, {name: {a: b}}]}}`:                                    {"db.template"},
		`template: {metadata: {labels: {ballast.dev/cluster: other, role: leader}}}`:                          {"db.template.metadata.labels[ballast.dev/cluster]", "db.template.metadata.labels[role]"},
		`template: {spec: {containers: [{name: db, $patch: delete}]}}`:                                        {"db.template.spec.containers"},
		`template: {spec: {containers: [{name: db, image: null}, {name: typo}]}}`:                             {"db.image", "db.template.spec.containers[typo].image"},
		`storage: 1Gi, template: {spec: {volumes: [{name: data}]}}`:                                           {"db.storage"},
		`storage: 1Gi, volumes: [{name: w, size: 1}], template: {spec: {volumes: [{name: w}]}}`:               {"db.volumes[0]"},
		`volumes: [{name: data, size: 1Gi, mountPath: /elsewhere}]`:                                           {"db.volumes[0].mountPath"},
		`volumes: [{name: wal, size: 1Gi, mountPath: /var/db}]`:                                               {"db.template.spec.containers[db].volumeMounts[/var/db]"},
		`template: {spec: {initContainers: [{name: i, image: a, volumeMounts: [{name: x, mountPath: /x}]}]}}`: {"db.template.spec.initContainers[i].volumeMounts[/x].name"},
	} {
		_, errs := render.Render(withEngine(t, fields))
		var got []string
		for _, err := range errs {
			got = append(got, err.Field)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want errors at %q", fields, errs, want)
		}
	}
}
