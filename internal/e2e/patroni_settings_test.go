package e2e

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/images"
	"github.com/ballast-k8s/ballast/internal/e2e/harness"
	"github.com/ballast-k8s/ballast/topology"
)

// setParameters merges a JSON object into the first spec's parameters.
func (p *postgres) setParameters(patch string) {
	p.Helper()
	p.Step("parameters %s", patch)
	p.Must(p.Client.Patch(p.Context(), p.Object(), withEdit(p.Cluster, `c:{"parameters":`+patch+`}`)))
}

func TestLabParametersAreConfirmedOrNamed(t *testing.T) {
	onBothPatronis(t, func(p *postgres) {
		p.setParameters(`{"postgresql":{"shared_buffers":"1Gi","work_mem":"16mb","max_conections":200,"TimeZone":"Mars"}}`)
		p.waitSaying("Write 1GB", "Write 16MB", "Write max_connections", `"Mars", which PostgreSQL refuses`)

		p.setParameters(`{"postgresql":{"shared_buffers":"24MB","work_mem":"16MB"}}`)
		p.Wait("Ready", "")
		for ordinal := range 2 {
			p.Must(p.holds(member(ordinal), "SELECT current_setting('shared_buffers') = '24MB' AND current_setting('work_mem') = '16MB'"))
		}
		p.waitUnwarned()

		p.exec(p.primary(), "ALTER SYSTEM SET work_mem = '1MB'")
		p.setParameters(`{"postgresql":{"shared_buffers":"24MB","work_mem":"8MB"}}`)
		p.waitSaying("overridden by ALTER SYSTEM")
	}, quick, replicas(2))
}

func TestLabPasswordsThatNoLongerFitAreNamed(t *testing.T) {
	p := newPostgres(t, quick, replicas(1))
	for name, key := range map[string]string{credentials: "password", workload + "-internal": "replication-password"} {
		old := p.Kubectl("get", "secret", name, "-o", "jsonpath={.data."+key+"}")
		p.Kubectl("patch", "secret", name, "-p", fmt.Sprintf(`{"stringData":{%q:"edited"}}`, key))
		p.Wait("Warning", "CredentialsChanged")
		p.waitSaying("refuses the password", "Secret/"+name)
		p.Kubectl("patch", "secret", name, "-p", fmt.Sprintf(`{"data":{%q:%q}}`, key, old))
		p.waitUnwarned()
	}
}

func TestLabADeclaredSlotSurvivesARollout(t *testing.T) {
	onBothPatronis(t, func(p *postgres) {
		primary := p.primary()
		p.exec(primary, "SELECT slot_name::text FROM pg_create_logical_replication_slot('cdc', 'test_decoding')")
		p.exec(primary, "CREATE TABLE orders AS SELECT 'before the rollout' AS note")
		p.waitSaying(`slots.cdc to {database: "postgres", plugin: "test_decoding"}`)

		p.setParameters(`{"slots":{"cdc":{"database":"postgres","plugin":"test_decoding"}}}`)
		p.waitUnwarned()
		p.Annotate("ballast.dev/restart", "postgres")
		p.Eventually("a switchover", func() error { return p.leads(member(1 - ordinalOf(primary))) })
		p.Must(p.holds(p.waitServing(), "SELECT bool_or(data LIKE '%before the rollout%') FROM pg_logical_slot_peek_changes('cdc', NULL, NULL)"))
	}, quick, replicas(2), parameter("postgresql.wal_level", "logical"))
}

func TestLabPgHBATakesEffect(t *testing.T) {
	p := newPostgres(t, quick, replicas(1), parameter("postgresql.hba_file", "/hba/pg_hba.conf"), func(s *topology.Spec) {
		s.Components[0].Files = []topology.File{{Path: "/hba/pg_hba.conf", Live: true, Content: "local all all trust\nlocal replication all trust\nhost all all all scram-sha-256\n"}}
	})
	p.waitSaying("names a live file", "the parameter pg_hba")
	rejected := func(database string) error {
		return p.holds(member(0), "SELECT array_agg(database[1]) = ARRAY[$1] FROM pg_hba_file_rules WHERE auth_method = 'reject'", database)
	}

	p.setParameters(`{"postgresql.hba_file":null,"pg_hba":["host first all all reject"]}`)
	p.waitUnwarned()
	p.Must(rejected("first"))

	pod := p.pod(member(0))
	p.setParameters(`{"postgresql.hba_file":null,"pg_hba":["host template1 all all reject"]}`)
	p.waitUnwarned()
	p.Must(rejected("template1"))
	_, err := pgx.Connect(p.Context(), fmt.Sprintf("postgres://postgres@%s/template1", pod.Status.PodIP))
	if err == nil || !strings.Contains(err.Error(), "pg_hba.conf rejects") || p.pod(member(0)).UID != pod.UID {
		t.Errorf("the edit should apply without a restart; a login gets %v", err)
	}
}

func TestLabStrictSynchronousModeLetsNoCommitReturnAlone(t *testing.T) {
	onBothPatronis(t, func(p *postgres) {
		primary := p.primary()
		p.stop(primary)
		p.start(primary)

		// Patroni 3.0 goes on waiting for a standby by name if it leaves before it is in the shared state.
		p.Eventually("the replica to be the synchronous standby", func() error {
			var state corev1.ConfigMap
			return cmp.Or(p.Get(workload+"-sync", &state), lo.Validate(state.Annotations["sync_standby"] != "", "there is none"))
		})
		p.Step("the replica is shut out")
		p.exec(primary, "ALTER ROLE replicator NOLOGIN")
		p.exec(primary, "SELECT pg_terminate_backend(pid)::text FROM pg_stat_replication")
		p.Eventually("Patroni to give the replica up", func() error {
			return p.holds(primary, "SELECT current_setting('synchronous_standby_names') IN ('*', '\"*\"')")
		})
		before := len(p.writer.Acknowledged())
		p.Consistently("no commit to return", 8*time.Second, func() error { return lo.Validate(len(p.writer.Acknowledged()) == before, "one has") })
		p.exec(primary, "DO $$ BEGIN SET LOCAL synchronous_commit = local; ALTER ROLE replicator LOGIN; END $$")
		p.wantPrimary(primary)
	}, quick, replicas(2), synchronous, parameter("synchronous_mode_strict", "true"))
}

func TestLabAStandbyIsShownAsOneAndCanBePromoted(t *testing.T) {
	onBothPatronis(t, func(source *postgres) {
		e := harness.New(source.TB)
		for _, name := range []string{credentials, workload + "-internal"} {
			var secret corev1.Secret
			e.Must(source.Get(name, &secret))
			e.Must(e.Client.Create(e.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: secret.Data}))
		}
		host := workload + "." + source.Namespace + ".svc"
		e.StartOperator()
		standby := &postgres{Cluster: e.Apply("postgres.yaml", quick, replicas(2), parameter("standby_cluster.host", host), func(s *topology.Spec) {
			s.Components[0].Image = source.Spec.Components[0].Image
		})}
		standby.waitSaying("is a standby of " + host)
		standby.waitUnwarned()
		leader := standby.Component("postgres").Primary
		source.writer.WaitProgress()
		rows := source.writer.Acknowledged()
		hasRows := func() error {
			return standby.holds(leader, "SELECT count(*) = $1 FROM ledger WHERE n = ANY($2)", len(rows), rows)
		}
		standby.Eventually("the source's rows", hasRows)

		source.SetStopped(true)
		standby.Wait("Warning", "StandbyDisconnected")
		standby.setParameters(`{"standby_cluster.host":null}`)
		standby.Wait("Ready", "")
		standby.Must(errors.Join(standby.leads(leader), hasRows()))

		standby.setParameters(`{}`)
		standby.waitSaying("has taken writes of its own")
		standby.Must(standby.leads(leader))
	}, quick, replicas(1))
}

func TestLabPatronisDataCanBeMountedElsewhere(t *testing.T) {
	p := newPostgres(t, replicas(1), func(s *topology.Spec) {
		c := &s.Components[0]
		c.Storage, c.Volumes = nil, []topology.Volume{{Name: "data", Size: *c.Storage, MountPath: "/srv/db"}}
		s.Images.Mirrors = []images.Mirror{{From: "example.com/foo", To: "example.com"}}
	})
	p.Must(p.holds(member(0), "SELECT current_setting('data_directory') = '/srv/db/pgdata'"))
}
