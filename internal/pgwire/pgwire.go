// Package pgwire connects to members that speak PostgreSQL's protocol.
package pgwire

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"strconv"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/ha"
)

// Port is where they listen.
const Port = 5432

// maxMessage limits the size of a message from a member.
const maxMessage = 1 << 20

// Login is who connects, and to what.
type Login struct{ Database, User, Password string }

// Connect verifies the certificate of a pod with TLS, and otherwise uses TLS if the server offers it. It answers no request
// for a password but SCRAM's, which does not give the password away, as the address may belong to another pod by now.
func Connect(ctx context.Context, c ha.Conn, pod *corev1.Pod, l Login, parameters map[string]string) (*pgconn.PgConn, error) {
	config, err := pgconn.ParseConfig("postgres://" + address(pod) + "?sslmode=prefer&require_auth=scram-sha-256,none&target_session_attrs=any")
	if err != nil {
		return nil, err
	}
	verified, err := c.TLS(ctx, pod)
	if err != nil {
		return nil, err
	}
	if verified != nil {
		config.TLSConfig, config.Fallbacks = verified, nil
	}
	config.Database, config.User, config.Password, config.DialFunc = l.Database, l.User, l.Password, pgconn.DialFunc(c.Dial)
	config.RuntimeParams = lo.Assign(parameters, map[string]string{"application_name": "ballast"})
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	conn.Frontend().SetMaxBodyLen(maxMessage)
	return conn, nil
}

func address(pod *corev1.Pod) string { return net.JoinHostPort(pod.Status.PodIP, strconv.Itoa(Port)) }

// Served returns the certificate that a member presents. It goes no further than the handshake, and so needs no password.
func Served(ctx context.Context, c ha.Conn, pod *corev1.Pod) (*x509.Certificate, error) {
	config, err := c.TLS(ctx, pod)
	if err != nil {
		return nil, err
	}
	conn, err := c.Dial(ctx, "tcp", address(pod))
	if err != nil {
		return nil, err
	}
	hangUp := func() { _ = conn.Close() }
	defer hangUp()
	defer context.AfterFunc(ctx, hangUp)()

	request, _ := (&pgproto3.SSLRequest{}).Encode(nil) // it is constant
	var answer [1]byte
	if _, err = conn.Write(request); err == nil {
		_, err = io.ReadFull(conn, answer[:])
	}
	switch {
	case err != nil:
		return nil, err
	case answer[0] != 'S':
		return nil, fmt.Errorf("%s offers no TLS", pod.Name)
	}
	secure := tls.Client(conn, config)
	if err := secure.HandshakeContext(ctx); err != nil {
		return nil, err
	}
	defer func() { _ = secure.Close() }()
	return secure.ConnectionState().PeerCertificates[0], nil
}
