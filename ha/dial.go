package ha

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/internal/certs"
)

// DialPod connects to a port of a member's pod, with TLS if the pod has it. It takes the address from the pod's
// status, and so needs neither the cluster's DNS nor a ready pod.
func (c Conn) DialPod(ctx context.Context, pod *corev1.Pod, port int) (net.Conn, error) {
	config, err := c.TLS(ctx, pod)
	if err != nil {
		return nil, err
	}
	conn, err := c.Dial(ctx, "tcp", net.JoinHostPort(pod.Status.PodIP, strconv.Itoa(port)))
	if err != nil || config == nil {
		return conn, err
	}
	secure := tls.Client(conn, config)
	if err := secure.HandshakeContext(ctx); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return secure, nil
}

// Served returns the certificate that a member presents on a port that begins with a TLS handshake.
func (c Conn) Served(ctx context.Context, pod *corev1.Pod, port int) (*x509.Certificate, error) {
	conn, err := c.DialPod(ctx, pod, port)
	if err != nil {
		return nil, err
	}
	defer func() { _ = conn.Close() }()
	secure, is := conn.(*tls.Conn)
	if !is {
		return nil, fmt.Errorf("%s has no TLS", pod.Name)
	}
	return secure.ConnectionState().PeerCertificates[0], nil
}

// Pod returns a member's pod, if that has an address. Addresses are taken from the pod's status, never from
// anything that members can write.
func (c Conn) Pod(member string) (*corev1.Pod, error) {
	for _, pod := range c.Pods {
		if pod.Name == member && pod.Status.PodIP != "" {
			return pod, nil
		}
	}
	return nil, fmt.Errorf("%s has no address", member)
}

// TLS returns the configuration with which to verify a member, or nil if its pod has no TLS. The certificate must be
// for the member's host, and from one of the component's CAs. It may have expired: the operator must be able to
// reach a member to give it a new one.
func (c Conn) TLS(ctx context.Context, pod *corev1.Pod) (*tls.Config, error) {
	if TLSModeOf(pod) == "" {
		return nil, nil
	}
	bundle, err := c.Secret(ctx, c.Site.Names().CASecret(), certs.BundleKey)
	if err != nil {
		return nil, fmt.Errorf("read the CAs: %w", err)
	}
	host := pod.Name + "." + c.Site.Domain()
	return &tls.Config{
		ServerName: host, MinVersion: tls.VersionTLS12,
		InsecureSkipVerify: true, // VerifyConnection takes its place
		VerifyConnection: func(state tls.ConnectionState) error {
			if _, err := certs.Verify(state.PeerCertificates, []byte(bundle), certs.Use{Hosts: []string{host}}); err != nil {
				return fmt.Errorf("%s %w", pod.Name, err)
			}
			return nil
		},
	}, nil
}
