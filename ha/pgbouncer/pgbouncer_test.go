package pgbouncer_test

import (
	"errors"
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/ha/pgbouncer"
	"github.com/ballast-k8s/ballast/topology"
)

var (
	update = flag.Bool("update", false, "rewrite the golden files")
	engine = pgbouncer.Engine(pgbouncer.Options{})
)

func site(parameters topology.Parameters) ha.Site {
	return ha.Site{
		Namespace: "default", Cluster: "shop", DependencySecret: "shop-my-db-credentials", TLS: ha.TLSRequired,
		Component: topology.Component{Name: "pooler", Image: "pgbouncer:1.18", DependsOn: []string{"my-db"}, Parameters: parameters},
	}
}

// A change to the template in this file restarts every pooler that upgrades, and drops its clients.
func TestPresetIsPinned(t *testing.T) {
	const file = "testdata/preset.yaml"
	got, err := yaml.Marshal(engine.Preset(site(nil)))
	if err == nil && *update {
		err = os.WriteFile(file, got, 0o644)
	}
	want, readErr := os.ReadFile(file)
	if err := errors.Join(err, readErr); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(want), string(got)); diff != "" {
		t.Errorf("%s (-update rewrites it):\n%s", file, diff)
	}
}

func TestAParameterStaysText(t *testing.T) {
	main := engine.Preset(site(topology.Parameters{"server_reset_query": "SELECT '$(HOME)'", "hold": "false"})).Template.Spec.Containers[0]
	if config := main.Env[0].Value; !strings.Contains(config, "\nserver_reset_query = SELECT '$$(HOME)'\n") || strings.Contains(config, "hold") {
		t.Errorf("the configuration is:\n%s", config)
	}
	if diff := cmp.Diff(engine.Preset(site(nil)).Template.Spec.Containers[0].Command, main.Command); diff != "" {
		t.Errorf("a parameter has reached the script:\n%s", diff)
	}
}

func TestWhatIsRefused(t *testing.T) {
	for want, edit := range map[string]func(*ha.Site){
		"c.dependsOn: Required":                          func(s *ha.Site) { s.Component.DependsOn = nil },
		"c.credentialsSecret: Required value: my-db has": func(s *ha.Site) { s.DependencySecret = "" },
		"c.parameters[pool_mode]: Unsupported":           func(s *ha.Site) { s.Component.Parameters["pool_mode"] = "fast" },
		"c.parameters[hold]: Unsupported":                func(s *ha.Site) { s.Component.Parameters["hold"] = "no" },
		"c.parameters[listen_port]: Forbidden":           func(s *ha.Site) { s.Component.Parameters["listen_port"] = "6432" },
		"c.parameters[logfile]: Forbidden":               func(s *ha.Site) { s.Component.Parameters["logfile"] = "/tmp/log" },
		"c.parameters[%include x]: Invalid":              func(s *ha.Site) { s.Component.Parameters["%include x"] = "" },
		"must be one line, without control characters":   func(s *ha.Site) { s.Component.Parameters["max_client_conn"] = "1\nauth_type = trust" },
	} {
		s := site(topology.Parameters{"default_pool_size": "5"})
		edit(&s)
		if errs := engine.Validate(s, field.NewPath("c")); len(errs) != 1 || !strings.Contains(errs[0].Error(), want) {
			t.Errorf("got %v, want %q", errs, want)
		}
	}
}
