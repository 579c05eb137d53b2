package zookeeper_test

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

func TestScalingRestartsNobody(t *testing.T) {
	for size, quorum := range map[int32]int32{1: 1, 2: 2, 3: 2, 4: 3, 5: 3} {
		s := site(nil)
		s.Component.Replicas, s.Members, s.Current, s.Initialized = new(int32(7)), 7, size, true
		got := engine.Preset(s)
		if diff := cmp.Diff(engine.Preset(site(nil)).Template, got.Template) + cmp.Diff(quorum, got.Quorum); diff != "" {
			t.Errorf("with %d members:\n%s", size, diff)
		}
	}
}

func TestBlankMembersFoundNoRival(t *testing.T) {
	founds := func(s ha.Site) string { return engine.Preset(s).Objects[0].(*corev1.ConfigMap).Data["ZK_NEW_ENSEMBLE"] }
	s := site(nil)
	got := []string{founds(s)}
	s.Initialized = true
	got = append(got, founds(s))
	s.Component.Storage = nil // there is no data left to be a rival of
	if diff := cmp.Diff([]string{"true", "false", "true"}, append(got, founds(s))); diff != "" {
		t.Error(diff)
	}
}

func variable(s ha.Site, name string) string {
	env := engine.Preset(s).Template.Spec.Containers[0].Env
	return env[slices.IndexFunc(env, func(v corev1.EnvVar) bool { return v.Name == name })].Value
}

func TestHeap(t *testing.T) {
	for _, c := range []struct{ limit, heap, want string }{{"", "", "256m"}, {"2Gi", "", "1024m"}, {"40Mi", "", "32m"}, {"2Gi", "1G", "953m"}} {
		s := site(topology.Parameters{})
		if c.heap != "" {
			s.Component.Parameters["heap"] = c.heap
		}
		if c.limit != "" {
			s.Component.Resources.Limits = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse(c.limit)}
		}
		if got := variable(s, "ZK_HEAP"); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestParametersStayText(t *testing.T) {
	const text, escaped = `/a b"; $(ZK_SUPER_PASSWORD)`, `/a b"; $$(ZK_SUPER_PASSWORD)`
	s := site(topology.Parameters{"classpath": text, "zoo.dataLogDir": text, "zoo.tickTime": "500", "zoo.4lw.commands.whitelist": "stat"})
	if got := variable(s, "ZK_CLASSPATH"); got != escaped {
		t.Errorf("the classpath is %s", got)
	}
	config := variable(s, "ZK_CONFIG")
	for _, want := range []string{"dataLogDir=" + escaped, "tickTime=500", "4lw.commands.whitelist=conf,mntr,ruok,srvr,stat"} {
		if !slices.Contains(strings.Split(config, "\n"), want) {
			t.Errorf("zoo.cfg lacks %s:\n%s", want, config)
		}
	}
}

func TestBadParametersAreNamed(t *testing.T) {
	for _, c := range []struct{ key, value, want string }{
		{"tickTime", "2000", `supported values: "classpath", "heap", "zoo.<setting>"`},
		{"heap", "512m", "from 32Mi to 1Ti"},
		{"heap", "lots", "from 32Mi to 1Ti"},
		{"zoo.", "1", "not the name of a setting"},
		{"zoo.a=b", "1", "not the name of a setting"},
		{"zoo.tickTime", "0", "whole number above 0"},
		{"zoo.maxClientCnxns", "1\nskipACL=yes", "one line"},
		{"zoo.skipACL", "yes", "the engine manages"},
		{"zoo.server.9", "a:1:2", "the engine manages"},
		{"zoo.reconfigEnabled", "false", "the engine manages"},
	} {
		errs := engine.Validate(site(topology.Parameters{c.key: c.value}), field.NewPath("zk"))
		if len(errs) != 1 || errs[0].Field != "zk.parameters["+c.key+"]" || !strings.Contains(errs[0].Error(), c.want) {
			t.Errorf("%s=%q: got %v, want %q", c.key, c.value, errs, c.want)
		}
	}
	s := site(nil)
	s.Component.Replicas = new(int32(255))
	wantError(t, engine.Validate(s, field.NewPath("zk")).ToAggregate(), "zk.replicas: Invalid value: 255: ZooKeeper has at most 254 members")
}
