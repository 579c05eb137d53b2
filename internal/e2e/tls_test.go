package e2e

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/internal/e2e/harness"
	"github.com/ballast-k8s/ballast/topology"
)

func lasting(d time.Duration) *topology.TLS {
	return &topology.TLS{Lifetime: &metav1.Duration{Duration: d}}
}

func withTLS(t *topology.TLS) harness.Edit {
	return func(s *topology.Spec) { s.Components[0].TLS = t }
}

// tryLogin connects to a member with the given password, and with TLS unless config is nil.
func (p *postgres) tryLogin(pod, user, password string, config *tls.Config, options string) error {
	c, err := pgx.ParseConfig(fmt.Sprintf("host=%s dbname=postgres sslmode=disable connect_timeout=5 %s", p.pod(pod).Status.PodIP, options))
	p.Must(err)
	c.User, c.Password, c.TLSConfig = user, password, config
	conn, err := pgx.ConnectConfig(p.Context(), c)
	if err == nil {
		return conn.Close(p.Context())
	}
	return err
}

func wantError(t testing.TB, what string, err error, containing string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), containing) {
		t.Errorf("%s: got %v, want an error with %q", what, err, containing)
	}
}

// wantOnlyTLS requires that every member refuses plain connections, and that replication and Patroni's API use TLS.
func (p *postgres) wantOnlyTLS(primary string) {
	p.Helper()
	config, err := p.ClientTLS(workload)
	p.Must(err)
	for _, pod := range p.Pods() {
		wantError(p.Env, "a plain connection to "+pod.Name, p.tryLogin(pod.Name, "postgres", p.password(), nil, ""), "pg_hba.conf rejects")
		api, err := tls.Dial("tcp", net.JoinHostPort(pod.Status.PodIP, "8008"), config)
		p.Must(err)
		p.Must(api.Close())
		if pod.Name != primary {
			p.Must(p.holds(pod.Name, "SELECT conninfo LIKE '%sslmode=verify-ca%' FROM pg_stat_wal_receiver"))
		}
	}
	p.Must(p.holds(primary, "SELECT bool_and(ssl) FROM pg_stat_replication JOIN pg_stat_ssl USING (pid)"))
}

func TestLabPatroniTurnsTLSOnWhileItRuns(t *testing.T) {
	onBothPatronis(t, func(p *postgres) {
		p.editComponent(`{"tls": {"allowPlain": true}}`)
		primary := p.waitServing()
		p.Must(p.tryLogin(primary, "postgres", p.password(), nil, ""))
		p.verifying.Store(true)
		p.waitServing()

		history := p.Follow()
		p.edit("tls", "{}")
		p.wantOnlyTLS(p.waitServing())
		p.wantNeverTwoDown(history)

		p.Step("libpq verifies the Service's name, with the bundle mounted from its Secret")
		out := p.Run(corev1.PodSpec{
			Volumes: []corev1.Volume{{Name: "ca", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: workload + "-ca"}}}},
			Containers: []corev1.Container{{
				Name: "psql", Image: p.Spec.Components[0].Image, VolumeMounts: []corev1.VolumeMount{{Name: "ca", MountPath: "/ca"}},
				Env:     []corev1.EnvVar{{Name: "PGPASSWORD", Value: p.password()}},
				Command: []string{"psql", "-XqAt", "host=" + workload + " user=postgres sslmode=verify-full sslrootcert=/ca/ca.crt", "-c", "SHOW ssl"},
			}},
		})
		if strings.TrimSpace(out) != "on" {
			p.Errorf("psql says %q", out)
		}
		p.waitQuiet()
	}, quick)
}

// servedSerial returns the serial number of the certificate that a member's PostgreSQL presents.
func (p *postgres) servedSerial(pod string) (string, error) {
	conn, err := p.connect(p.Context(), p.pod(pod).Status.PodIP)
	if err != nil {
		return "", err
	}
	serial := conn.PgConn().Conn().(*tls.Conn).ConnectionState().PeerCertificates[0].SerialNumber
	return serial.String(), conn.Close(p.Context())
}

func TestPostgresRenewsWithoutARestart(t *testing.T) {
	p := newPostgres(t, withTLS(lasting(2*time.Minute)))
	primary, before := p.primary(), store{p.Cluster}.incarnations()
	started, err := query[time.Time](p, primary, "SELECT pg_postmaster_start_time()")
	p.Must(err)
	p.writer.NoneFails(func() {
		for range 2 {
			old, err := p.servedSerial(primary)
			p.Must(err)
			expires := p.Component("postgres").TLS.CertificateExpires
			p.Eventually("every member to serve a new certificate", func() error {
				for _, pod := range p.Pods() {
					serial, err := p.servedSerial(pod.Name)
					if p.Must(err); serial == old { // a new client must get in at every moment
						return errors.New(pod.Name + " has the old one")
					}
				}
				if status := p.Component("postgres").TLS; !status.CertificateExpires.After(expires.Time) {
					return fmt.Errorf("the status says %v", status)
				}
				return p.Is("Ready", "")
			})
			p.Step("renewed, %v before the old certificate expires", time.Until(expires.Time).Round(time.Second))
		}
	})
	p.Must(store{p.Cluster}.untouched(before))
	p.Must(p.holds(primary, "SELECT pg_postmaster_start_time() = $1", started[0]))
	p.wantOnlyTLS(p.waitServing())
}

func TestAClusterWhoseCertificatesExpiredWhileItWasStoppedStarts(t *testing.T) {
	p := newPostgres(t, withTLS(lasting(time.Minute)), replicas(2))
	primary := p.primary()
	p.stop(primary)
	p.operator.Kill() // or it would go on renewing them
	old := p.SecretData(workload + "-member-certificate")
	pair, err := tls.X509KeyPair(old["tls.crt"], old["tls.key"])
	p.Must(err)
	p.Eventually("the certificate to expire", func() error {
		if left := time.Until(pair.Leaf.NotAfter); left > -time.Second {
			return fmt.Errorf("it has %v left", left)
		}
		return nil
	})
	p.SetStopped(false)
	p.operator.Start()
	p.wantPrimary(primary)
}

// waitRotated waits until a request to rotate has changed a Secret's key, and the cluster is Ready again.
func waitRotated(c *harness.Cluster, component, what, secret, key string) {
	c.Helper()
	old := c.SecretData(secret)[key]
	c.Annotate(topology.RotateAnnotation, component+"/"+what)
	c.Eventually("the old "+what+" to go", func() error {
		for name, value := range c.SecretData(secret) {
			if bytes.Contains(value, old) {
				return errors.Join(errors.New(name+" has it"), c.Is("Ready", ""))
			}
		}
		return nil
	})
	c.Wait("Ready", "")
}

func TestLabPatroniRotatesItsCAAndPasswordsThroughCrashes(t *testing.T) {
	onBothPatronis(t, func(p *postgres) {
		p.Patience *= 3
		bundle, password, internal, values := p.SecretData(workload + "-ca")["ca.crt"], p.password(), p.SecretData(workload+"-internal"), p.SecretValues()
		crashes, history := p.operator.CrashAfterEachWrite(), p.Follow()
		waitRotated(p.Cluster, "postgres", "ca", workload+"-ca", "ca.crt")
		p.waitServing()
		waitRotated(p.Cluster, "postgres", "credentials", credentials, "password")
		primary := p.waitServing()
		p.wantNeverTwoDown(history)
		p.Step("the operator was killed %d times", crashes())

		config, err := p.ClientTLS(workload)
		p.Must(err)
		for _, pod := range p.Pods() {
			wantError(p.Env, "the old CA", p.tryLogin(pod.Name, "postgres", p.password(), p.Trusting(workload, bundle), ""), "unknown authority")
			wantError(p.Env, "the old password", p.tryLogin(pod.Name, "postgres", password, config, ""), "password authentication failed")
			wantError(p.Env, "the old replication password", p.tryLogin(pod.Name, "replicator", string(internal["replication-password"]), config, ""), "password authentication failed")
			if trusted := p.Kubectl("exec", pod.Name, "--", "cat", "/etc/ballast/tls/ca.crt"); strings.Contains(trusted, strings.TrimSpace(string(bundle))) {
				p.Errorf("%s still trusts the old CA", pod.Name)
			}
			const reload = `import requests, sys; print(requests.post("https://localhost:8008/reload", auth=("ballast", sys.argv[1]), verify=False).status_code)`
			if code := p.Kubectl("exec", pod.Name, "--", "python3", "-W", "ignore", "-c", reload, string(internal["api-password"])); strings.TrimSpace(code) != "401" {
				p.Errorf("the API of %s answers the old password with %s", pod.Name, code)
			}
		}
		p.wantOnlyTLS(primary)
		p.WantHidden(values)
		p.operator.Intercept(nil)
		p.wantRewindAfterAFailover(primary)
	}, quick, crashable, withTLS(lasting(10*time.Minute)))
}

// wantRewindAfterAFailover has the primary die with writes that no replica has, and requires that it rejoins.
func (p *postgres) wantRewindAfterAFailover(old string) {
	p.Helper()
	replicated := p.waitReplicated(old)
	p.exec(old, "ALTER ROLE replicator PASSWORD NULL")
	p.Eventually("replication to end", func() error {
		return p.holds(old, "SELECT count(pg_terminate_backend(pid)) = 0 FROM pg_stat_replication")
	})
	p.writer.WaitProgress()
	mend := p.crash(old)
	p.Must(p.Client.Delete(p.Context(), p.pod(old)))
	primary := p.waitSucceeded(old)
	lost, err := query[int](p, primary, "SELECT unnest($1::int[]) EXCEPT SELECT n FROM ledger", p.writer.Acknowledged()[replicated:])
	p.Must(err)
	p.writer.Forgive(lost...)
	p.reconnect(primary)
	mend()
	p.wantPrimary(primary)
	if log := p.Kubectl("logs", old); !strings.Contains(log, "pg_rewind exit code=0") {
		p.Errorf("%s was not rewound:\n%s", old, log)
	}
}

// Until it restarts, a replica has a password that no longer lets it connect again.
func TestLabAReplicaThatLosesItsStreamInARotationRecovers(t *testing.T) {
	p := newPatroni4(t, quick)
	primary := p.primary()
	gate := p.operator.Hold(func(r harness.Request) bool { return r.Writes("pods/eviction") })
	old := p.password()
	p.Annotate(topology.RotateAnnotation, "postgres/credentials")
	gate.Wait()
	p.operator.Kill()
	gate.Release()
	if p.password() == old {
		p.Fatal("a member was about to restart before the password had changed")
	}
	p.exec(primary, "SELECT pg_terminate_backend(pid)::text FROM pg_stat_replication")
	p.Consistently("the replicas to be locked out", 6*time.Second, func() error {
		return p.holds(primary, "SELECT count(*) = 0 FROM pg_stat_replication")
	})
	p.operator.Start()
	p.waitServing()
	if keys := p.SecretData(credentials); len(keys) != 2 {
		p.Errorf("the Secret has %d keys", len(keys))
	}
}

func TestPatroniFollowsAnEditOfTheUsersSecret(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	own := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "own"}, StringData: map[string]string{"username": "The-Boss", "password": "the first"}}
	e.Must(e.Client.Create(e.Context(), own))
	p := applyPostgres(e, e.StartOperator(), quick, replicas(2), func(s *topology.Spec) { s.Components[0].CredentialsSecret = own.Name })
	p.waitServing()
	edit := func(password string) {
		own.StringData = map[string]string{"password": password}
		e.Must(e.Client.Update(e.Context(), own))
	}

	edit("ends in a newline\n")
	if warning := p.Wait("Warning", "CredentialsChanged"); !strings.Contains(warning.Message, "not printable") {
		t.Errorf("the warning is %q", warning.Message)
	}
	before := store{p.Cluster}.incarnations()
	edit(`it's $(x); \ -- ü`)
	store{p.Cluster}.waitReplaced(before)
	primary := p.waitServing()
	p.waitUnwarned()
	wantError(t, "the old password", p.tryLogin(primary, "The-Boss", "the first", nil, ""), "password authentication failed")
	p.WantHidden()
}
