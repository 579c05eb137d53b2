package minio

import (
	"context"
	"crypto/x509"

	"github.com/ballast-k8s/ballast/ha"
)

// tlsSupport has one step, as a member serves its port either with TLS or without. MinIO watches its certificate's
// files by itself, so there is no Reload.
func tlsSupport() *ha.TLS {
	return &ha.TLS{
		Steps: []ha.TLSMode{ha.TLSRequired}, LastStepTogether: true, Hosts: peerHosts, Served: served,
		Files: map[string]string{"public.crt": ha.CertificateFile, "private.key": ha.KeyFile, "CAs/ca.crt": ha.CAFile},
	}
}

// peerHosts returns the names in the command line.
func peerHosts(site ha.Site) (hosts []string) {
	for ordinal := range site.Members {
		hosts = append(hosts, site.Names().Member(ordinal)+"."+site.Names().HeadlessService())
	}
	return hosts
}

func served(ctx context.Context, c ha.Conn, member string) ([]*x509.Certificate, error) {
	pod, err := c.Pod(member)
	if err != nil {
		return nil, err
	}
	certificate, err := c.Served(ctx, pod, s3Port)
	return []*x509.Certificate{certificate}, err
}
