package e2e

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/ballast-k8s/ballast/internal/e2e/harness"
	"github.com/ballast-k8s/ballast/topology"
)

// secure begins TLS on a connection, and verifies the certificate for the workload's Service.
func secure(ctx context.Context, e *harness.Env, workload string, conn net.Conn, dialErr error) (net.Conn, error) {
	if dialErr != nil {
		return nil, dialErr
	}
	config, err := e.ClientTLS(workload)
	if err == nil {
		conn = tls.Client(conn, config)
		err = conn.(*tls.Conn).HandshakeContext(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

// wantClosed requires that no member has a port open.
func wantClosed(c *harness.Cluster, ports ...string) {
	c.Helper()
	for _, pod := range c.Pods() {
		for _, port := range ports {
			conn, err := net.DialTimeout("tcp", net.JoinHostPort(pod.Status.PodIP, port), 5*time.Second)
			if wantError(c.Env, fmt.Sprintf("port %s of %s", port, pod.Name), err, "connection refused"); err == nil {
				c.Must(conn.Close())
			}
		}
	}
}

func TestLabZooKeeperTurnsTLSOnWhileItRuns(t *testing.T) {
	t.Parallel()
	s := newStore(t, "zookeeper")
	s.Patience *= 2
	z := useEnsembleThrough(s, func(ctx context.Context) (net.Conn, error) {
		conn, err := s.dialService(ctx, ensembleName, "2281")
		if conn, err := secure(ctx, s.Env, ensembleName, conn, err); err == nil {
			return conn, nil
		}
		return s.dialService(ctx, ensembleName, "2181")
	})
	history := z.Follow()
	z.change(`[{"op": "add", "path": "/spec/components/0/tls", "value": {}}]`)
	z.Wait("Ready", "")
	if changes := history.End(); history.FewestUp() < 2 {
		t.Errorf("the quorum was lost: %v", changes)
	}
	z.verify(3)
	wantClosed(z.Cluster, "2181")
	for _, pod := range z.Pods() {
		conn, err := net.Dial("tcp", net.JoinHostPort(pod.Status.PodIP, "3888"))
		z.Must(err)
		_, err = conn.Write(make([]byte, 64))
		z.Must(err)
		z.Eventually("the election port of "+pod.Name+" to refuse plain text", func() error {
			if log := z.Kubectl("logs", pod.Name); !strings.Contains(log, "Blocked insecure connection attempt") {
				return fmt.Errorf("its log ends in %s", log[max(len(log)-500, 0):])
			}
			return nil
		})
		z.Must(conn.Close())
	}

	z.Step("a new password, and a change of the membership with it, which opens no plain port")
	waitRotated(z.Cluster, "zookeeper", "credentials", ensembleName+"-internal", "super-password")
	z.scale(4)
	z.Wait("Ready", "")
	z.verify(4)
	wantClosed(z.Cluster, "2181")
	z.WantHidden()
}

func TestLabMinIOTurnsTLSOnRenewsAndRotates(t *testing.T) {
	t.Parallel()
	b := useBucket(newStore(t, "minio"))
	b.Patience *= 2
	b.change(`[{"op": "add", "path": "/spec/components/0/tls", "value": {"lifetime": "4m"}}]`)
	b.Wait("Ready", "")
	_, err := b.client.ListBuckets(t.Context())
	wantError(t, "a plain request", err, "HTTPS")
	b.verifying = true
	b.useCredentials()
	b.verify()

	b.Step("a renewal restarts no member")
	before, expires := b.incarnations(), b.Component("minio").TLS.CertificateExpires
	b.Eventually("the new certificate to be served", func() error {
		if b.verify(); !b.Component("minio").TLS.CertificateExpires.After(expires.Time) {
			return errors.New("the status has the old one")
		}
		return nil
	})
	b.Must(b.untouched(before))

	old, values := b.client, b.SecretValues()
	waitRotated(b.Cluster, "minio", "credentials", minioName+"-credentials", "password")
	b.useCredentials()
	b.verify()
	if _, err := old.ListBuckets(t.Context()); minio.ToErrorResponse(err).Code != "SignatureDoesNotMatch" {
		t.Errorf("the old password got %v", err)
	}
	b.WantHidden(values)
}

func TestLabRedisTurnsTLSOnAndRotates(t *testing.T) {
	s := newSentinelCache(t)
	s.Patience *= 2
	s.edit("tls", `{"allowPlain": true}`)
	s.Wait("Ready", "")
	primary := s.Component("redis").Primary
	s.wantPrimary(primary)
	s.verifying.Store(true)
	s.Must(s.answers(primary, cacheServer, "PING", "PONG"))

	s.Step("requiring it takes a stop and a start, in order")
	history := s.Follow()
	s.edit("tls", "{}")
	s.Wait("Ready", "")
	s.wantPrimary(primary)
	changes := history.End()
	for _, replica := range s.members() {
		if replica != primary {
			wantBefore(s.Cluster, changes, replica, harness.Gone, primary, harness.Terminating)
		}
	}
	wantClosed(s.Cluster, cacheServer, cacheSentinel)
	s.waitSentinelsAreWhole()

	values := s.SecretValues()
	admin, password := s.SecretData("cache-redis-internal")["admin-password"], s.SecretData("cache-redis-credentials")["password"]
	s.operator.CrashAfterEachWrite()
	waitRotated(s.Cluster, "redis", "credentials", "cache-redis-credentials", "password")
	primary = s.Component("redis").Primary
	s.wantPrimary(primary)
	for _, member := range s.members() {
		for _, port := range []string{cacheServer, cacheSentinel} {
			wantError(t, "the old password", s.answers(member, port, "AUTH default "+string(password)), "WRONGPASS")
			wantError(t, "the admin's old password", s.answers(member, port, "AUTH ballast "+string(admin)), "WRONGPASS")
		}
	}
	s.WantHidden(values)

	s.Step("Sentinel still fails over")
	s.waitSentinelsAreWhole()
	s.replacePod(primary)
	s.wantPrimary(s.waitPrimaryOtherThan(primary))
}

// Members that renew by a rollout cannot take one new member beside old ones whose certificates have expired.
func TestLabZooKeeperRecoversFromCertificatesThatExpiredWhileItRan(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	e.Patience *= 2
	operator := e.StartOperator()
	s := applyStore(e, "zookeeper", func(c *topology.Component) { c.TLS = lasting(100 * time.Second) })
	s.Wait("Ready", "")
	z := useEnsembleThrough(s, func(ctx context.Context) (net.Conn, error) {
		conn, err := s.dialService(ctx, ensembleName, "2281")
		return secure(ctx, e, ensembleName, conn, err)
	})
	operator.Kill()
	z.Eventually("the certificate to expire", func() error {
		conn, err := s.dialService(t.Context(), ensembleName, "2281")
		if conn, err = secure(t.Context(), e, ensembleName, conn, err); err == nil {
			return errors.Join(errors.New("it is valid"), conn.Close())
		} else if !strings.Contains(err.Error(), "expired") {
			return err
		}
		return nil
	})
	before := z.incarnations()
	z.change(`[{"op": "add", "path": "/spec/components/0/tls", "value": {}}]`)
	operator.Start()
	z.waitReplaced(before)
	z.verify(3)
}
