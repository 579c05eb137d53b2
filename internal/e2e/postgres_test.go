package e2e

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/internal/e2e/harness"
	"github.com/ballast-k8s/ballast/topology"
)

// The names that examples/specs/postgres.yaml leads to. They are spelled out because they are promised.
const (
	workload    = "shop-postgres" // the StatefulSet, the primary's Service and Patroni's scope
	credentials = workload + "-credentials"
	record      = "shop-ballast"
)

func member(ordinal int) string { return workload + "-" + strconv.Itoa(ordinal) }

func ordinalOf(pod string) int {
	_, ordinal, _ := topology.Ordinal(pod)
	return int(ordinal)
}

// after returns the member whose ordinal follows pod's.
func after(pod string) string { return member((ordinalOf(pod) + 1) % 3) }

// postgres is the cluster of postgres.yaml, its operator, and a client that writes to it throughout.
type postgres struct {
	*harness.Cluster
	operator *harness.Operator
	writer   *harness.Writer
	// login is nil if the component's Secret holds it.
	login *url.Userinfo
	// verifying is set once clients insist on a certificate for the Service, from the component's CA.
	verifying atomic.Bool
	// editsVolumes lets a stopped cluster lack its StatefulSet: one with outdated PVC templates is deleted, and made anew at the start.
	editsVolumes bool
}

// newPostgres starts an operator in a new namespace, and returns once the cluster is Ready and takes writes.
// The test becomes parallel.
func newPostgres(t *testing.T, edits ...harness.Edit) *postgres {
	t.Helper()
	t.Parallel()
	return newLonePostgres(t, edits...)
}

// newLonePostgres is newPostgres for a test that must run alone, as it changes what all tests share.
func newLonePostgres(t testing.TB, edits ...harness.Edit) *postgres {
	t.Helper()
	e := harness.New(t)
	p := applyPostgres(e, e.StartOperator(), edits...)
	p.waitServing()
	return p
}

func applyPostgres(e *harness.Env, o *harness.Operator, edits ...harness.Edit) *postgres {
	e.Helper()
	p := &postgres{Cluster: e.Apply("postgres.yaml", edits...), operator: o}
	p.verifying.Store(p.Spec.Components[0].TLS != nil)
	p.startWriter()
	return p
}

func (p *postgres) startWriter() {
	var conn *pgx.Conn
	p.writer = p.StartWriter(func(ctx context.Context, row int) (err error) {
		if conn == nil {
			if conn, err = p.connectToService(ctx); err != nil {
				return err
			}
		}
		if _, err = conn.Exec(ctx, "INSERT INTO ledger VALUES ($1)", row); err != nil {
			_, _ = conn.Exec(ctx, "CREATE TABLE IF NOT EXISTS ledger (n int PRIMARY KEY, padding text)")
			_ = conn.Close(ctx)
			conn = nil
		}
		return err
	})
}

// setName returns the name of the StatefulSet, and of the primary's Service.
func (p *postgres) setName() string { return cmp.Or(p.Spec.Components[0].Names.StatefulSet, workload) }

// quick shortens Patroni's timings.
func quick(s *topology.Spec) {
	parameter("ttl", "20")(s)
	parameter("loop_wait", "2")(s)
	parameter("retry_timeout", "8")(s)
}

func synchronous(s *topology.Spec) { parameter("synchronous_mode", "true")(s) }

func parameter(name, value string) harness.Edit {
	return func(s *topology.Spec) {
		if s.Components[0].Parameters == nil {
			s.Components[0].Parameters = topology.Parameters{}
		}
		s.Components[0].Parameters[name] = value
	}
}

func policy(p topology.TerminationPolicy) harness.Edit {
	return func(s *topology.Spec) { s.TerminationPolicy = p }
}

// replicas makes a smaller cluster, for tests in which the number of members plays no part.
func replicas(n int32) harness.Edit {
	return func(s *topology.Spec) { s.Components[0].Replicas = &n }
}

func (p *postgres) secretName() string {
	if name := p.Spec.Components[0].CredentialsSecret; name != "" {
		return name
	}
	return credentials
}

func (p *postgres) password() string {
	p.Helper()
	var secret corev1.Secret
	p.Must(p.Get(p.secretName(), &secret))
	return string(secret.Data["password"])
}

func (p *postgres) connect(ctx context.Context, address string) (*pgx.Conn, error) {
	target := url.URL{Scheme: "postgres", Host: net.JoinHostPort(address, "5432"), Path: "postgres", RawQuery: "connect_timeout=3", User: p.login}
	if p.login == nil {
		var secret corev1.Secret
		if err := p.Get(p.secretName(), &secret); err != nil {
			return nil, err
		}
		target.User = url.UserPassword(string(secret.Data["username"]), string(secret.Data["password"]))
	}
	config, err := pgx.ParseConfig(target.String())
	if err == nil && p.verifying.Load() {
		config.Fallbacks = nil
		config.TLSConfig, err = p.ClientTLS(p.setName())
	}
	if err != nil {
		return nil, err
	}
	return pgx.ConnectConfig(ctx, config)
}

// connectToService goes where the Service would send it, as the Service's own address works only from pods.
func (p *postgres) connectToService(ctx context.Context) (*pgx.Conn, error) {
	backends, err := p.Backends(p.setName())
	if err != nil {
		return nil, err
	}
	if len(backends) != 1 {
		return nil, fmt.Errorf("the Service leads to %v", backends)
	}
	return p.connect(ctx, backends[0])
}

func (p *postgres) pod(name string) *corev1.Pod {
	p.Helper()
	var pod corev1.Pod
	p.Must(p.Get(name, &pod))
	return &pod
}

// query runs a statement on a member and returns the first column.
func query[T any](p *postgres, pod, sql string, args ...any) ([]T, error) {
	ctx, cancel := context.WithTimeout(p.Context(), 20*time.Second)
	defer cancel()
	var target corev1.Pod
	if err := p.Get(pod, &target); err != nil {
		return nil, err
	}
	if target.Status.PodIP == "" {
		return nil, fmt.Errorf("%s has no address", pod)
	}
	conn, err := p.connect(ctx, target.Status.PodIP)
	if err != nil {
		return nil, err
	}
	defer func() { _ = conn.Close(ctx) }()
	rows, err := conn.Query(ctx, sql, args...)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, pgx.RowTo[T])
}

func (p *postgres) exec(pod, sql string, args ...any) {
	p.Helper()
	_, err := query[string](p, pod, sql, args...)
	p.Must(err)
}

// holds returns nil if a boolean query returns true on a member.
func (p *postgres) holds(pod, sql string, args ...any) error {
	got, err := query[bool](p, pod, sql, args...)
	if err == nil && !slices.Equal(got, []bool{true}) {
		return fmt.Errorf("on %s, %s %v gives %v", pod, sql, args, got)
	}
	return err
}

// leads asks PostgreSQL itself, so that no test takes the operator's word for it.
func (p *postgres) leads(pod string) error { return p.holds(pod, "SELECT NOT pg_is_in_recovery()") }

// primary returns the member that the status names, once PostgreSQL agrees.
func (p *postgres) primary() (pod string) {
	p.Helper()
	p.Eventually("the status to name the primary", func() error {
		if pod = p.Component(p.Spec.Components[0].Name).Primary; pod == "" {
			return fmt.Errorf("it names none")
		}
		return p.leads(pod)
	})
	return pod
}

// waitStreaming waits until every replica streams from the primary. Ready alone does not show that.
func (p *postgres) waitStreaming(primary string) {
	p.Helper()
	p.Eventually("the replicas to stream", func() error {
		return p.holds(primary, "SELECT count(*) = $1 FROM pg_stat_replication WHERE state = 'streaming'",
			p.Spec.Components[0].Size()-1)
	})
}

// waitServing waits until the cluster is Ready and replicates, and checks that it has every acknowledged row.
func (p *postgres) waitServing() (primary string) {
	p.Helper()
	p.Wait("Ready", "")
	primary = p.primary()
	p.waitStreaming(primary)
	p.verifyRows(primary)
	return primary
}

// waitUnready waits until Ready is false, with a message that contains the given text.
func (p *postgres) waitUnready(message string) {
	p.Helper()
	p.Eventually("Ready to say "+strconv.Quote(message), func() error {
		if err := p.Is("Ready", ""); err == nil || !strings.Contains(err.Error(), message) {
			return cmp.Or(err, errors.New("it is true"))
		}
		return nil
	})
}

func (p *postgres) verifyRows(primary string) {
	p.Helper()
	p.writer.Verify(func() []int {
		rows, err := query[int](p, primary, "SELECT n FROM ledger")
		p.Must(err)
		return rows
	})
}

// wantPrimary is waitServing, with the given primary.
func (p *postgres) wantPrimary(want string) {
	p.Helper()
	if got := p.waitServing(); got != want {
		p.Fatalf("the primary is %s, want %s", got, want)
	}
}

// psql runs a statement from a pod, through a Service's name and with the Secret, as an application would.
func (p *postgres) psql(service, sql string) string {
	p.Helper()
	fromSecret := func(name, key string) corev1.EnvVar {
		return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{
			LocalObjectReference: corev1.LocalObjectReference{Name: p.secretName()}, Key: key,
		}}}
	}
	// kube-proxy learns of a Service's backends a moment after the API server does.
	const script = `for i in $(seq 60); do pg_isready -q && break; sleep 0.5; done; exec psql -XqAt -c "$0"`
	return strings.TrimSpace(p.Run(corev1.PodSpec{Containers: []corev1.Container{{
		Name: "psql", Image: p.Spec.Components[0].Image, Command: []string{"sh", "-c", script, sql},
		Env: []corev1.EnvVar{
			{Name: "PGHOST", Value: service}, {Name: "PGDATABASE", Value: "postgres"},
			fromSecret("PGUSER", "username"), fromSecret("PGPASSWORD", "password"),
		},
	}}}))
}

// window is the range of ordinals that the StatefulSet runs.
type window struct{ start, replicas int32 }

func alone(pod string) window { return window{int32(ordinalOf(pod)), 1} }

func (p *postgres) window() (window, error) {
	var set appsv1.StatefulSet
	if err := p.Get(p.setName(), &set); err != nil {
		return window{}, err
	}
	w := window{replicas: *set.Spec.Replicas}
	if set.Spec.Ordinals != nil {
		w.start = set.Spec.Ordinals.Start
	}
	return w, nil
}

func (p *postgres) runs(want window) error {
	got, err := p.window()
	if err == nil && got != want {
		return fmt.Errorf("the StatefulSet runs %+v, not %+v", got, want)
	}
	return err
}

// holdLeaving holds the operator's writes to the StatefulSet for as long as it runs the given window.
func (p *postgres) holdLeaving(w window) *harness.Gate {
	return p.operator.Hold(func(r harness.Request) bool { return r.Writes("statefulsets") && p.runs(w) == nil })
}

// waitStopped waits for Stopped, which must mean that no pod is left and that the ordinals are reset.
func (p *postgres) waitStopped() {
	p.Helper()
	p.Wait("Stopped", "")
	p.Must(p.HasPods())
	p.Eventually("the ordinals to be reset", func() error {
		err := p.runs(window{})
		if p.editsVolumes {
			return client.IgnoreNotFound(err)
		}
		return err
	})
}

// stop stops the cluster, and checks that the primary was untouched until the replicas were gone.
func (p *postgres) stop(primary string) {
	p.Helper()
	history := p.Follow()
	p.SetStopped(true)
	p.waitStopped()
	// A member that has just been demoted may still become ready.
	changes := slices.DeleteFunc(history.End(), func(c harness.Change) bool { return c.Stage == harness.Ready })
	last := []harness.Change{{Pod: primary, Stage: harness.Terminating}, {Pod: primary, Stage: harness.Gone}}
	if len(changes) != 2*int(p.Spec.Components[0].Size()) || !slices.Equal(changes[len(changes)-2:], last) {
		p.Fatalf("each pod should go once, and %s last: %v", primary, changes)
	}
}

// start starts the cluster, and checks that the primary was Ready before any other pod existed, and still is the primary.
func (p *postgres) start(primary string) {
	p.Helper()
	history := p.Follow()
	p.SetStopped(false)
	p.wantPrimary(primary)
	p.wantStartedFirst(primary, history.End())
}

func (p *postgres) wantStartedFirst(primary string, changes []harness.Change) {
	p.Helper()
	first := []harness.Change{{Pod: primary, Stage: harness.Created}, {Pod: primary, Stage: harness.Ready}}
	restarted := slices.ContainsFunc(changes, func(c harness.Change) bool { return c.Stage == harness.Terminating })
	if restarted || len(changes) < 2 || !slices.Equal(changes[:2], first) {
		p.Fatalf("each pod should start once, and %s first: %v", primary, changes)
	}
}
