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
		"synchronous_mode_strict": "true", "postgresql.wal_level": "logical", "slots.cdc.database": "a/b", "slots.cdc.plugin": "pgoutput", "slots.dr.type": "physical",
		"pg_hba": "# comment\nhost \"a b\", c all 10.0.0.0 255.0.0.0 md5\n\nhostssl all +admins .example.com ldap ldapserver=x\nhost all all ::/0 reject",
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
		{"postgresql.wal_level", "minimal"}, {"postgresql.wal_keep_size", "15MB"}, {"postgresql.ballast.parameters", "x"},
		{"pg_hba", `[1]`}, {"pg_hba", "host all all trust"}, {"pg_hba", "local all all md5"}, {"pg_hba", "host all all 10.0.0.1 md5"},
		{"pg_hba", "host all all 10.0.0.0/33 md5"}, {"pg_hba", "host all all all scram"}, {"pg_hba", `["host all all all md5\nhost all all all trust"]`},
		{"pg_hba", `host all all all md5 \`}, {"slots.a-b.type", "physical"}, {"slots.a.type", "both"}, {"slots.a.db", "x"},
		{"standby_cluster.host", "a b"},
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

func TestParametersThatNeedOthers(t *testing.T) {
	for want, parameters := range map[string]topology.Parameters{
		"synchronous_mode":                 {"synchronous_mode_strict": "true"},
		"pg_hba":                           {"pg_hba": "host all all all md5", "postgresql.hba_file": "/etc/hba"},
		"slots.no_plugin":                  {"slots.no_plugin.database": "shop", "postgresql.wal_level": "logical"},
		"slots.no_level":                   {"slots.no_level.database": "shop", "slots.no_level.plugin": "pgoutput"},
		"slots.shop_postgres_7":            {"slots.shop_postgres_7.type": "physical"},
		"postgresql.max_replication_slots": {"slots.a.type": "physical", "slots.b.type": "physical", "postgresql.max_replication_slots": "4"},
		"standby_cluster.host":             {"standby_cluster.port": "5432"},
	} {
		if got := faults(site(parameters)); !slices.Equal(got, []string{"c.parameters[" + want + "]"}) {
			t.Errorf("%v gives errors at %v, want %s", parameters, got, want)
		}
	}
}
