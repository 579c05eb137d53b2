package model

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ballast-k8s/ballast/internal/certs"
	"github.com/ballast-k8s/ballast/internal/sim/apiserver"
)

// files are the certificates that a running pod has read. It reads its CAs only when it starts, as most servers do.
type files struct {
	uid            types.UID
	namespace, pod string
	started        time.Time
	// trusts holds the CAs by the name of their Secret. own is that of the pod's own component.
	trusts map[string][]certs.CA
	own    string
	// source is the Secret of the certificate that it serves.
	source string
	leaf   certs.Leaf
	served *x509.Certificate
}

func (m *Model) secretData(namespace, name string) map[string][]byte {
	if secret := apiserver.Lookup[*corev1.Secret](m.cluster.API, apiserver.Secrets, namespace, name); secret != nil {
		return secret.Data
	}
	return nil
}

// readFiles returns nil for a pod that mounts no certificate.
func (m *Model) readFiles(pod *corev1.Pod) *files {
	f := &files{uid: pod.UID, namespace: pod.Namespace, pod: pod.Name, started: m.cluster.API.Now, trusts: map[string][]certs.CA{}}
	for _, v := range pod.Spec.Volumes {
		if v.Projected == nil {
			continue
		}
		for i, source := range v.Projected.Sources {
			switch {
			case source.Secret == nil:
			case len(m.secretData(pod.Namespace, source.Secret.Name)[certs.CertificateKey]) > 0:
				f.source = source.Secret.Name
			default:
				f.trusts[source.Secret.Name] = certs.CAs(m.secretData(pod.Namespace, source.Secret.Name)[certs.BundleKey])
				if i > 0 {
					f.own = source.Secret.Name
				}
			}
		}
	}
	if len(f.trusts) == 0 {
		return nil
	}
	m.readCertificate(f)
	m.files = append(m.files, f)
	return f
}

func (m *Model) readCertificate(f *files) {
	data := m.secretData(f.namespace, f.source)
	if pair, err := tls.X509KeyPair(data[certs.CertificateKey], data[certs.PrivateKeyKey]); err == nil {
		f.served = pair.Leaf
		f.leaf, _ = certs.Read(data, certs.Use{})
	}
}

func (f *files) expired(now time.Time) bool {
	return f != nil && f.served != nil && !f.leaf.ValidAt(now)
}

// Distrust names a pod that would refuse the certificate of a member or a dependency, because it does not trust its CA.
// A pod that ran beside an expired certificate is excused, as that left nothing to keep working.
func (m *Model) Distrust() string {
	for _, server := range m.files {
		if server.expired(m.cluster.API.Now) {
			m.lapsed[server.namespace+"/"+server.own] = m.cluster.API.Now
		}
	}
	for _, server := range m.files {
		for _, client := range m.files {
			trusted, verifies := client.trusts[server.own]
			if verifies && server.served != nil && client.namespace == server.namespace && !slices.Contains(trusted, server.leaf.Root) &&
				client.started.After(m.lapsed[server.namespace+"/"+server.own]) {
				return fmt.Sprintf("%s does not trust the CA of the certificate that %s serves", client.pod, server.pod)
			}
		}
	}
	return ""
}

// Reload has a member read its certificate again.
func (s *System) Reload(name string) error {
	m, err := s.reachMember(name)
	if err == nil && m.files != nil {
		s.model.readCertificate(m.files)
		s.model.cluster.Poke()
	}
	return err
}

// Served returns the certificate that a member presents.
func (s *System) Served(name string) ([]*x509.Certificate, error) {
	m, err := s.reachMember(name)
	switch {
	case err != nil:
		return nil, err
	case m.files == nil || m.files.served == nil:
		return nil, fmt.Errorf("%s has no TLS", name)
	}
	return []*x509.Certificate{m.files.served}, nil
}

// ServesExpired names a member whose certificate has expired, or returns "".
func (s *System) ServesExpired() string {
	if i := slices.IndexFunc(s.members, func(m *member) bool { return m.files.expired(s.api.Now) }); i >= 0 {
		return s.members[i].name
	}
	return ""
}
