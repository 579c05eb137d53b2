package patroni_test

import (
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/topology"
)

func faults(s ha.Site) []string {
	var paths []string
	for _, err := range engine.Validate(s, field.NewPath("c")) {
		paths = append(paths, err.Field)
	}
	return paths
}

func TestGoodParameters(t *testing.T) {
	if got := faults(site(topology.Parameters{
		"ttl": "20", "loop_wait": "2", "retry_timeout": "9", "synchronous_mode": "true", "maximum_lag_on_failover": "0",
		"dcs": "endpoints", "bin_dir": "/usr/pgsql-17/bin", "postgresql.max_connections": "200", "postgresql.TimeZone": "UTC",
		"postgresql.pg_stat_statements.max": "100", "postgresql.wal_keep_size": "1GB", "postgresql.search_path": `"$user", 'a'`,
	})); got != nil {
		t.Errorf("refused: %v", got)
	}
}

func TestBadParameters(t *testing.T) {
	for _, c := range [][2]string{
		{"tll", "30"}, {"postgresql", "x"},
		{"ttl", "30s"}, {"ttl", "030"}, {"ttl", "19"}, {"ttl", "24"}, {"ttl", "99999999999"},
		{"loop_wait", "0"}, {"retry_timeout", "2"}, {"maximum_lag_on_failover", "-1"},
		{"synchronous_mode", "maybe"}, {"failsafe_mode", "1"}, {"dcs", "etcd"}, {"bin_dir", "bin"},
		{"postgresql.", "1"}, {"postgresql.a/b", "1"}, {"postgresql.a = b", "1"},
		{"postgresql.work_mem", "1MB'\nport = '1"},
		{"postgresql.parameters.work_mem", "1MB"}, {"postgresql.pg_hba", `["host all all all trust"]`},
		{"postgresql.PORT", "1"}, {"postgresql.max_connections", "ten"}, {"postgresql.max_connections", "24"},
		{"postgresql.wal_level", "minimal"}, {"postgresql.wal_keep_size", "15MB"},
	} {
		if got, want := faults(site(topology.Parameters{c[0]: c[1]})), []string{"c.parameters[" + c[0] + "]"}; !slices.Equal(got, want) {
			t.Errorf("%s: %q gives errors at %v, want %v", c[0], c[1], got, want)
		}
	}
}

func TestAllErrorsComeAtOnce(t *testing.T) {
	s := site(topology.Parameters{
		"postgresql.JIT": "on", "postgresql.jit": "off", "retry_timeout": "20", "postgresql.max_wal_senders": "20",
	})
	s.Component.Replicas = new(int32(11))
	s.Component.Ports = []topology.Port{{Name: "metrics", Port: 9187}, {Name: "api", Port: 8008}, {Name: "postgres", Port: 1}}
	want := []string{"c.parameters[postgresql.jit]", "c.parameters[ttl]", "c.replicas", "c.ports[1]", "c.ports[2]"}
	if got := faults(s); !slices.Equal(got, want) {
		t.Errorf("errors at %v, want %v", got, want)
	}
}
