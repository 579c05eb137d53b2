package patroni_test

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/yaml"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/topology"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// A change to a template in these files restarts every member of every cluster that upgrades.
func TestPresetIsPinned(t *testing.T) {
	for name, c := range map[string]struct {
		dcs      string
		revision int
	}{
		"preset-configmaps.yaml":   {"configmaps", 1},
		"preset-endpoints.yaml":    {"endpoints", 0},
		"preset-configmaps-2.yaml": {"configmaps", 2},
	} {
		s := site(topology.Parameters{"dcs": c.dcs})
		s.PresetRevision = c.revision
		got, err := yaml.Marshal(engine.Preset(s))
		must(t, err)
		if *update {
			must(t, os.WriteFile(filepath.Join("testdata", name), got, 0o644))
		}
		if diff := cmp.Diff(string(read(t, name)), string(got)); diff != "" {
			t.Errorf("%s (-update rewrites it):\n%s", name, diff)
		}
	}
}

func TestScalingAndDynamicSettingsRestartNobody(t *testing.T) {
	changed := site(topology.Parameters{"ttl": "60", "synchronous_mode": "true", "postgresql.work_mem": "8MB"})
	changed.Members, changed.Component.Replicas = 5, new(int32(5))
	changed.Component.Storage = new(resource.MustParse("9Gi"))
	if diff := cmp.Diff(engine.Preset(site(nil)).Template, engine.Preset(changed).Template); diff != "" {
		t.Error(diff)
	}
}

func variable(s ha.Site, name string) string {
	env := engine.Preset(s).Template.Spec.Containers[0].Env
	return env[slices.IndexFunc(env, func(v corev1.EnvVar) bool { return v.Name == name })].Value
}

func TestPathsStayText(t *testing.T) {
	const text, escaped = `/a b"; $(PGHOST) $$`, `/a b"; $$(PGHOST) $$$$`
	s := site(topology.Parameters{"bin_dir": text})
	s.Component.Storage, s.Component.Volumes = nil, []topology.Volume{{Name: "data", MountPath: text}}
	if diff := cmp.Diff(escaped, variable(s, "PATRONI_POSTGRESQL_BIN_DIR")) +
		cmp.Diff(escaped+"/pgdata", variable(s, "PATRONI_POSTGRESQL_DATA_DIR")); diff != "" {
		t.Error(diff)
	}
	command := engine.Preset(s).Template.Spec.Containers[0].Command
	if diff := cmp.Diff(engine.Preset(site(nil)).Template.Spec.Containers[0].Command, command); diff != "" {
		t.Error(diff)
	}
	if script := command[2]; strings.Contains(script, "$(") || strings.Contains(script, "$$") {
		t.Errorf("the kubelet would rewrite the script:\n%s", script)
	}
}

func TestEndpointsCarryTheComponentsPorts(t *testing.T) {
	s := site(topology.Parameters{"dcs": "endpoints"})
	s.Component.Ports = []topology.Port{{Name: "metrics", Port: 9187}}
	const want = `"ports":[{"name":"postgres","port":5432},{"name":"metrics","port":9187,"protocol":"TCP"}]`
	if got := variable(s, "BALLAST_PATRONI_CONFIG"); !strings.Contains(got, want) {
		t.Errorf("got %s", got)
	}
}

func TestOnlyMembersPodsCanBePatched(t *testing.T) {
	for _, c := range []struct {
		replicas, members int32
		want              [][]string
	}{
		{1, 3, [][]string{{m0, m1, m2}}}, // the leavers still publish their status
		{2, 0, [][]string{{m0, m1}}},
		{0, 0, nil},
	} {
		s := site(nil)
		s.Component.Replicas, s.Members = &c.replicas, c.members
		var got [][]string
		for _, rule := range engine.Preset(s).Objects[1].(*rbacv1.Role).Rules {
			if slices.Contains(rule.Resources, "pods") && slices.Contains(rule.Verbs, "patch") {
				got = append(got, rule.ResourceNames)
			}
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("with %d replicas and %d members:\n%s", c.replicas, c.members, diff)
		}
	}
}
