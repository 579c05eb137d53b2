package redis_test

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/topology"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// A change to the template in this file restarts every member of every cluster that upgrades.
func TestPresetIsPinned(t *testing.T) {
	got, err := yaml.Marshal(engine.Preset(site(nil)))
	if err == nil && *update {
		err = os.WriteFile("testdata/preset.yaml", got, 0o644)
	}
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(read(t, "preset.yaml"), string(got)); diff != "" {
		t.Errorf("preset.yaml (-update rewrites it):\n%s", diff)
	}
}

func members(s ha.Site) map[string]string {
	return engine.Preset(s).Objects[0].(*corev1.ConfigMap).Data
}

func TestScalingRestartsNobody(t *testing.T) {
	s := site(nil)
	s.Component.Replicas, s.Members, s.Current, s.Initialized = new(int32(7)), 7, 5, true
	if diff := cmp.Diff(engine.Preset(site(nil)).Template, engine.Preset(s).Template) + cmp.Diff("5", members(s)["count"]); diff != "" {
		t.Error(diff)
	}
}

func TestAnEmptyMemberLeadsOnlyWhereNoDataIsKept(t *testing.T) {
	s := site(nil)
	got := []string{members(s)["bootstrap"]}
	s.Initialized = true
	got = append(got, members(s)["bootstrap"])
	s.Component.Storage = nil
	if diff := cmp.Diff([]string{"true", "false", "true"}, append(got, members(s)["bootstrap"])); diff != "" {
		t.Error(diff)
	}
}

func wantConfig(t *testing.T, s ha.Site, lines ...string) {
	t.Helper()
	env := engine.Preset(s).Template.Spec.Containers[0].Env
	config := env[slices.IndexFunc(env, func(v corev1.EnvVar) bool { return v.Name == "REDIS_CONFIG" })].Value
	for _, want := range lines {
		if !slices.Contains(strings.Split(config, "\n"), want) {
			t.Errorf("redis.conf lacks %s:\n%s", want, config)
		}
	}
}

func TestResources(t *testing.T) {
	s := site(topology.Parameters{})
	s.Component.Resources.Limits = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("2Gi")}
	want := corev1.ResourceRequirements{
		Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m")},
		Limits:   corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("64Mi")},
	}
	if diff := cmp.Diff(want, engine.Preset(s).Template.Spec.Containers[1].Resources); diff != "" {
		t.Errorf("Sentinel's:\n%s", diff)
	}
	wantConfig(t, s, `maxmemory "1073741824"`)
	s.Component.Parameters["redis.maxmemory"] = "1500mb"
	wantConfig(t, s, `maxmemory "1500mb"`)
}

func TestParametersStayText(t *testing.T) {
	s := site(topology.Parameters{"redis.proc-title-template": `a\" $(REDISCLI_AUTH)`, "redis.save": "900 1", "redis.activedefrag": "true"})
	wantConfig(t, s, `proc-title-template "a\\\" $$(REDISCLI_AUTH)"`, `save "900 1"`, `activedefrag "yes"`)
}

func TestBadParametersAreNamed(t *testing.T) {
	for _, c := range []struct{ key, value, want string }{
		{"maxmemory", "1gb", `supported values: "downAfter", "redis.<setting>"`},
		{"downAfter", "5000", "from 5s to 10m"},
		{"downAfter", "1s", "from 5s to 10m"},
		{"redis.", "1", "not the name of a setting"},
		{"redis.ReplicaOf", "a 1", "in lower case"},
		{"redis.timeout", "1\nreplicaof a 1", "one line"},
		{"redis.maxmemory", "1Gi", "such as 512mb"},
		{"redis.maxmemory-policy", "lru", `"allkeys-lru"`},
		{"redis.appendfsync", "true", `"always"`},
		{"redis.min-replicas-to-write", "-1", "whole number"},
		{"redis.appendonly", "no", "the engine manages"},
		{"redis.slaveof", "a 1", "the engine manages"},
		{"redis.replica-priority", "1", "the engine manages"},
		{"redis.include", "/a", "the engine manages"},
	} {
		errs := engine.Validate(site(topology.Parameters{c.key: c.value}), field.NewPath("c"))
		if len(errs) != 1 || errs[0].Field != "c.parameters["+c.key+"]" || !strings.Contains(errs[0].Error(), c.want) {
			t.Errorf("%s=%q: got %v, want %q", c.key, c.value, errs, c.want)
		}
	}
	s := site(nil)
	s.Component.Replicas = new(int32(33))
	wantError(t, engine.Validate(s, field.NewPath("c")).ToAggregate(), "c.replicas: Invalid value: 33: the engine runs at most 32 members")
}
