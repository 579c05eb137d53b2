package contract

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/ha/minio"
	"github.com/ballast-k8s/ballast/ha/patroni"
	"github.com/ballast-k8s/ballast/ha/zookeeper"
	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

func suiteFor(engine ha.Engine) Suite {
	return Suite{
		Planner: lifecycle.Planner{Engines: []ha.Engine{engine}},
		Spec: topology.Spec{Components: []topology.Component{{
			Name: "db", Engine: engine.Name, Image: "db:1", Replicas: new(int32(4)), Storage: new(resource.MustParse("1Gi")),
		}}},
		Write:  func(context.Context, *Cluster, int) error { return nil },
		Verify: func(context.Context, *Cluster, []int) ([]int, error) { return nil, nil },
		Stall:  func(context.Context, *Cluster, string) (func(context.Context) error, error) { return nil, nil },
	}
}

func TestABadSuiteIsRefusedByField(t *testing.T) {
	for want, spoil := range map[string]func(*Suite){
		"Suite.Spec has no component":     func(s *Suite) { s.Spec.Components = nil },
		"Suite.Stall are all required":    func(s *Suite) { s.Stall = nil },
		"Suite.Patience cannot be":        func(s *Suite) { s.Patience = -1 },
		`Suite.Component is "cache"`:      func(s *Suite) { s.Component = "cache" },
		"Suite.Spec gives db replicas: 2": func(s *Suite) { s.Spec.Components[0].Replicas = new(int32(2)) },
		"Suite.Spec is stopped":           func(s *Suite) { s.Spec.Stopped = true },
		"Suite.HelperImage is required":   func(s *Suite) { s.Spec.Components[0].Image = "" },
		"Suite.Spec.components[0].engine": func(s *Suite) { s.Planner.Engines = nil },
	} {
		s := suiteFor(ha.Engine{Name: "own"})
		spoil(&s)
		if _, err := s.withDefaults(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestTheHelpersJoinTheAuthorsContainers(t *testing.T) {
	for template, want := range map[string][]string{
		``:     {gateContainer, "db", sidecarContainer},
		`null`: {gateContainer, "db", sidecarContainer},
		`{"spec": {"initContainers": [{"name": "own-init", "image": "a"}], "containers": [{"name": "metrics", "image": "a"}]}}`: {
			"own-init", gateContainer, "db", "metrics", sidecarContainer,
		},
	} {
		given := suiteFor(ha.Engine{Name: "own"})
		if template != "" {
			given.Spec.Components[0].Template = &runtime.RawExtension{Raw: []byte(template)}
		}
		original := given.Spec.DeepCopy()
		s, err := given.withDefaults()
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(*original, given.Spec); diff != "" {
			t.Errorf("the author's spec has changed:\n%s", diff)
		}
		objects, errs := s.Planner.Render("test", clusterName, lifecycle.Desired{Spec: s.Spec})
		set, found := lo.Find(objects, func(o plan.Object) bool { _, is := o.(*appsv1.StatefulSet); return is })
		if !found {
			t.Fatalf("no StatefulSet was rendered: %v", errs)
		}
		pod := set.(*appsv1.StatefulSet).Spec.Template.Spec
		got := lo.Map(append(pod.InitContainers, pod.Containers...), func(c corev1.Container, _ int) string { return c.Name })
		if !lo.ElementsMatch(got, want) {
			t.Errorf("with the template %s, the containers are %v, want %v", template, got, want)
		}
	}
}

func TestCellsThatDoNotApplyAreLeftOut(t *testing.T) {
	diskless := suiteFor(ha.Engine{Name: "own"})
	diskless.Spec.Components[0].Storage = nil
	silentMinIO := minio.Engine(minio.Options{})
	silentMinIO.Probe = nil
	for name, test := range map[string]struct {
		suite Suite
		want  []string
	}{
		"Patroni":               {suiteFor(patroni.Engine(patroni.Options{})), nil},
		"ZooKeeper":             {suiteFor(zookeeper.Engine(zookeeper.Options{})), []string{"Switchover"}},
		"MinIO without a probe": {suiteFor(silentMinIO), []string{"Switchover", "ScaleIn", "Unreachable"}},
		"no volumes":            {diskless, []string{"Switchover", "Unreachable", "PVCDeleted"}},
	} {
		s, err := test.suite.withDefaults()
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, op := range operations() {
			if op.leftOut(s.traits()) != "" {
				got = append(got, op.name)
			}
		}
		for _, sick := range sicknesses() {
			if sick.leftOut(s.traits()) != "" {
				got = append(got, sick.name)
			}
		}
		if diff := cmp.Diff(test.want, got); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestOnlyKUBECONFIGNamesTheCluster(t *testing.T) {
	home := t.TempDir()
	usual := filepath.Join(home, ".kube", "config")
	const config = `{"current-context": "c", "contexts": [{"name": "c", "context": {"cluster": "c"}}],
		"clusters": [{"name": "c", "cluster": {"server": "https://cluster.invalid"}}]}`
	if err := os.Mkdir(filepath.Dir(usual), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(usual, []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("HOME", home)
	for _, value := range []string{"", filepath.Join(home, "missing")} {
		t.Setenv("KUBECONFIG", value)
		if _, err := loadConfig(); err == nil || !strings.Contains(err.Error(), "KUBECONFIG") {
			t.Errorf("KUBECONFIG=%q: got %v, want an error that names the variable", value, err)
		}
	}
	t.Setenv("KUBECONFIG", usual)
	if got, err := loadConfig(); err != nil || got.Host != "https://cluster.invalid" {
		t.Errorf("got %v, %v; want the file's server", got, err)
	}
}

func TestTheCutCatchesOneMemberByAddressOrName(t *testing.T) {
	for address, want := range map[string]bool{
		"192.0.2.1:8008": true, "[2001:db8::1]:8008": true, "db-1.db-headless.test.svc:8008": true,
		"192.0.2.10:8008": false, "db-10.db-headless.test.svc:8008": false,
	} {
		if got := leadsTo(address, "db-1", []corev1.PodIP{{IP: "192.0.2.1"}, {IP: "2001:db8::1"}}); got != want {
			t.Errorf("%s: got %t", address, got)
		}
	}
}
