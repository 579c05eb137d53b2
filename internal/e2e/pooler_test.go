package e2e

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/internal/e2e/harness"
	"github.com/ballast-k8s/ballast/topology"
)

const pooler = "shop-pooler"

// newProduction applies production.yaml, and returns once a client writes through the pooler's Service.
func newProduction(t testing.TB, edits ...harness.Edit) *postgres {
	t.Helper()
	e := harness.New(t)
	e.Lab()
	p := &postgres{operator: e.StartOperator(), Cluster: e.Apply("production.yaml", edits...)}
	p.verifying.Store(p.Spec.Components[0].TLS != nil)
	p.writer = p.writeThrough(pooler, "ledger")
	p.waitServing()
	return p
}

// dialService connects as a client in the cluster would, through kube-proxy. Without a user, it is the superuser.
func (p *postgres) dialService(ctx context.Context, name string, user *url.Userinfo, options string) (*pgconn.PgConn, error) {
	var (
		service corev1.Service
		secret  corev1.Secret
	)
	if err := errors.Join(p.Get(name, &service), p.Get(p.secretName(), &secret)); err != nil {
		return nil, err
	}
	user = cmp.Or(user, url.UserPassword(string(secret.Data["username"]), string(secret.Data["password"])))
	config, err := pgconn.ParseConfig((&url.URL{Scheme: "postgres", Host: service.Spec.ClusterIP, Path: "postgres", RawQuery: options, User: user}).String())
	if err != nil {
		return nil, err
	}
	// A Service without backends refuses only a few connections a second, and leaves the others unanswered.
	config.DialFunc = (&net.Dialer{Timeout: 100 * time.Millisecond}).DialContext
	return pgconn.ConnectConfig(ctx, config)
}

// writeThrough starts a client that keeps its connection to a Service for as long as that works, and is patient.
func (p *postgres) writeThrough(service, table string) *harness.Writer {
	var conn *pgconn.PgConn
	return p.StartWriter(func(_ context.Context, row int) (err error) {
		ctx, cancel := context.WithTimeout(p.Context(), 20*time.Second)
		defer cancel()
		if conn == nil {
			if conn, err = p.dialService(ctx, service, nil, ""); err != nil {
				return err
			}
		}
		if err = conn.Exec(ctx, fmt.Sprintf("INSERT INTO %s VALUES (%d)", table, row)).Close(); err != nil {
			_ = conn.Exec(ctx, "CREATE TABLE IF NOT EXISTS "+table+" (n int PRIMARY KEY, padding text)").Close()
			_ = conn.Close(ctx)
			conn = nil
		}
		return err
	})
}

// tryPooler runs a statement on a new connection.
func (p *postgres) tryPooler(user *url.Userinfo, options, sql string) error {
	ctx, cancel := context.WithTimeout(p.Context(), 20*time.Second)
	defer cancel()
	conn, err := p.dialService(ctx, pooler, user, options)
	if err != nil {
		return err
	}
	return errors.Join(conn.Exec(ctx, sql).Close(), conn.Close(ctx))
}

// plannedChange makes a rollout or a switchover, in turns.
func (p *postgres) plannedChange(turn int) {
	p.Helper()
	if turn%2 == 0 {
		p.wantOneSwitchover(func() { p.release(strconv.Itoa(turn)) })
	} else {
		p.wantOneSwitchover(func() { request(p.Cluster, topology.SwitchoverAnnotation, "postgres") })
	}
}

func TestLabThePoolerHidesTenRolloutsAndSwitchovers(t *testing.T) {
	p := newProduction(t)
	waitBackedUp(p.Cluster)
	p.writer.NoneFails(func() {
		for turn := range 10 {
			p.Step("the client waited for at most %v", p.writer.LongestPause(func() { p.plannedChange(turn) }))
		}
		p.Step("a parameter that only a restart in place can lower")
		p.edit("parameters", `{"postgresql.max_connections": "60"}`)
		p.Eventually("every member to have it", func() error {
			return errors.Join(lo.Times(3, func(i int) error { return p.holds(member(i), "SELECT current_setting('max_connections') = '60'") })...)
		})
		p.waitServing()
	})
	p.waitUnwarned()
}

func TestLabAHoldOutlivesNoOperatorAndStallsNobodyForALongTransaction(t *testing.T) {
	p := newProduction(t)
	old := p.primary()
	logged := func(text string) int { return strings.Count(p.Kubectl("logs", pooler+"-0"), text) }

	long, err := p.dialService(p.Context(), pooler, nil, "")
	p.Must(err)
	p.writer.NoneFails(func() {
		p.Must(long.Exec(p.Context(), "BEGIN; SELECT 1").Close())
		request(p.Cluster, topology.SwitchoverAnnotation, "postgres")
		p.waitUnready("is still the primary after 1 attempted switchover")
		if pauses := logged("PAUSE command"); pauses > 0 || !strings.Contains(p.Kubectl("get", "events"), "transaction has been open") {
			t.Fatalf("there were %d pauses, or no event says why the switchover is put off", pauses)
		}
		p.Must(errors.Join(long.Exec(p.Context(), "COMMIT").Close(), p.leads(old)))
	})

	p.writer.NoneFails(func() {
		pause := p.writer.LongestPause(func() {
			request(p.Cluster, topology.SwitchoverAnnotation, "postgres")
			p.Eventually("a hold", func() error { return lo.Validate(logged("PAUSE command") > 0, "there is none") })
			p.operator.Kill()
			p.Eventually("the hold to end", func() error { return lo.Validate(logged("continuing from PAUSE") > 0, "it lasts") })
		})
		_, afterPause, _ := strings.Cut(p.Kubectl("logs", pooler+"-0"), "PAUSE command")
		if p.Step("without an operator, the client waited for %v", pause); pause > 15*time.Second || strings.Contains(afterPause, "RECONNECT") {
			t.Fatalf("that is too long, or the operator has released it after all:\n%s", afterPause)
		}
	})
	p.operator.Start()
	p.waitSucceeded(old)
	p.waitServing()
}

func TestLabThePoolerAdmitsEveryUserThroughTLSAndARotation(t *testing.T) {
	t.Parallel()
	p := newProduction(t, func(s *topology.Spec) { s.Components[0].Backup, s.Components[1].TLS = nil, &topology.TLS{} })
	app, expired := url.UserPassword(`the "app"`, `it's $(x)`), url.UserPassword("gone", "gone")
	p.exec(p.primary(), `CREATE ROLE "the ""app""" LOGIN PASSWORD 'it''s $(x)'`)
	p.exec(p.primary(), `CREATE ROLE gone LOGIN PASSWORD 'gone' VALID UNTIL '2020-01-01'`)
	bundle := filepath.Join(t.TempDir(), "ca.crt")
	p.Must(os.WriteFile(bundle, p.SecretData(pooler + "-ca")["ca.crt"], 0o600))
	verified := "sslmode=verify-ca&sslrootcert=" + bundle
	p.Must(p.tryPooler(app, verified, "SELECT 1 / ssl::int FROM pg_stat_ssl WHERE pid = pg_backend_pid()"))
	for what, err := range map[string]error{
		"a wrong password":    p.tryPooler(url.UserPassword(app.Username(), "wrong"), verified, "SELECT"),
		"one that is expired": p.tryPooler(expired, verified, "SELECT"),
		"no TLS":              p.tryPooler(app, "sslmode=disable", "SELECT"),
	} {
		if _, refused := errors.AsType[*pgconn.PgError](err); !refused {
			t.Errorf("with %s, the answer is %v", what, err)
		}
	}

	pods, password := store{p.Cluster}.incarnations(), p.password()
	staying, err := p.dialService(p.Context(), pooler, app, verified)
	p.Must(err)
	p.wantOneSwitchover(func() { request(p.Cluster, topology.RotateAnnotation, "postgres/credentials") })
	p.Must(errors.Join(staying.Exec(p.Context(), "SELECT").Close(), p.tryPooler(app, verified, "SELECT"), p.tryPooler(nil, verified, "SELECT")))
	if p.tryPooler(url.UserPassword("postgres", password), verified, "SELECT") == nil || (store{p.Cluster}).incarnations()[pooler+"-0"] != pods[pooler+"-0"] {
		t.Error("the old password works, or the pooler has restarted")
	}
	request(p.Cluster, topology.RotateAnnotation, "pooler/credentials")
	p.waitReplaced(p.pod(pooler + "-0"))
	p.waitServing()
	p.writer.NoneFails(func() { p.plannedChange(1) })
}

// BenchmarkHeldSwitchover compares the longest wait of a client of the pooler, over rollouts and switchovers, with the
// longest pause of a client of the database's Service, over as many bare switchovers.
func BenchmarkHeldSwitchover(b *testing.B) {
	p := newProduction(b)
	direct := p.writeThrough(workload, "direct")
	waitBackedUp(p.Cluster)
	var bare, held []time.Duration
	for b.Loop() {
		for turn := range 2 {
			bare = append(bare, direct.LongestPause(func() { p.movePrimary(after(p.primary())) }))
			p.writer.NoneFails(func() { held = append(held, p.writer.LongestPause(func() { p.plannedChange(2*len(held) + turn) })) })
			p.Step("bare %v, held %v", lo.LastOrEmpty(bare), lo.LastOrEmpty(held))
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(slices.Max(bare).Seconds(), "s/bare")
	b.ReportMetric(slices.Max(held).Seconds(), "s/held")
	b.ReportMetric(slices.Max(held).Seconds()/slices.Max(bare).Seconds(), "ratio-of-longest")
	b.ReportMetric(lo.Sum(held).Seconds()/lo.Sum(bare).Seconds(), "ratio-of-means")
}
