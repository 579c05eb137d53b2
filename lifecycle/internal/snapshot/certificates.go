package snapshot

import (
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ballast-k8s/ballast/internal/certs"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/render"
	"github.com/ballast-k8s/ballast/plan"
)

// Certificates is what a component's TLS Secrets hold, apart from the private keys.
type Certificates struct {
	// CAKey, Bundle and Members name the Secrets that Ballast writes. Users names the spec's own, if it has one.
	CAKey, Bundle, Members, Users plan.Ref
	// Lifetime is that of a generated certificate.
	Lifetime time.Duration

	// Issuer is the generated CA, and Former the one that it is replacing.
	Issuer, Former certs.CA
	// Current is the members' certificate.
	Current certs.Leaf
	// Offered is the certificate in the spec's own Secret, unless Problem says what is wrong with that.
	Offered certs.Leaf
	Problem string
}

// Generated reports whether Ballast makes the certificates.
func (t Certificates) Generated() bool { return t.Users.Name == "" }

// IssuerKeys returns where the Secret CAKey holds a CA: the present one, or with render.Previous, the former.
func IssuerKeys(prefix string) plan.KeyPair {
	return plan.KeyPair{Certificate: prefix + "ca.crt", Key: prefix + "ca.key"}
}

// WantsTLS reports whether a valid spec has the field tls.
func (c Component) WantsTLS() bool { return c.Valid() && c.spec.TLS != nil }

// Certificates returns what the TLS Secrets hold. It is zero for a component that neither wants nor has TLS.
func (c Component) Certificates() Certificates { return c.certificates }

// ownData returns the data of a Secret that Ballast wrote, or nil.
func (c Cluster) ownData(name string) map[string][]byte {
	if ref := c.Ref(objects.Secret, name); c.Manages(c.Object(ref)) {
		return find[*corev1.Secret](c, ref).Data
	}
	return nil
}

// readCertificate takes a Secret that has been damaged for an empty one, so that it is written anew.
func (c Component) readCertificate() certs.Leaf {
	leaf, _ := certs.Read(c.ownData(render.CertificateSecret(c.names)), certs.Use{})
	return leaf
}

// readCertificates is a part of [Take].
func (c Component) readCertificates() Certificates {
	if c.spec.TLS == nil && c.tlsMode == "" {
		return Certificates{}
	}
	secret := func(name string) plan.Ref { return c.Ref(objects.Secret, name) }
	t := Certificates{CAKey: secret(render.CAKeySecret(c.names)), Bundle: secret(c.names.CASecret()), Members: secret(render.CertificateSecret(c.names))}
	t.Current = c.readCertificate()
	switch {
	case !c.WantsTLS():
	case c.spec.TLS.Secret == "":
		t.Lifetime, t.Issuer, t.Former = c.spec.TLS.CertificateLifetime(), c.readCA(""), c.readCA(render.Previous)
	default:
		t.Users = secret(c.spec.TLS.Secret)
		var err error
		if t.Offered, err = c.readUsersCertificate(t.Users); err != nil {
			t.Offered, t.Problem = certs.Leaf{}, t.Users.String()+" "+err.Error()
		}
	}
	return t
}

func (c Component) readCA(prefix string) certs.CA {
	data, keys := c.ownData(render.CAKeySecret(c.names)), IssuerKeys(prefix)
	if _, err := tls.X509KeyPair(data[keys.Certificate], data[keys.Key]); err != nil {
		return certs.CA{}
	}
	return lo.FirstOrEmpty(certs.CAs(data[keys.Certificate]))
}

func (c Component) readUsersCertificate(ref plan.Ref) (certs.Leaf, error) {
	secret := find[*corev1.Secret](c.Cluster, ref)
	if secret == nil {
		return certs.Leaf{}, errors.New("is missing")
	}
	leaf, err := certs.Read(secret.Data, certs.Use{Hosts: c.built.Hosts(), Client: lo.FromPtr(c.engine.TLS).Mutual})
	switch {
	case err != nil || leaf.ValidAt(c.Now()):
		return leaf, err
	case c.Now().Before(leaf.Begins):
		return leaf, fmt.Errorf("has a certificate that is not valid before %s", leaf.Begins.Format(time.RFC3339))
	default:
		return leaf, fmt.Errorf("has a certificate that expired at %s, or whose CA did", leaf.Expires.Format(time.RFC3339))
	}
}

// usersCertificateNeeds asks by name for the spec's own Secret, which also has it watched.
func (c Component) usersCertificateNeeds() []plan.Need {
	if !c.WantsTLS() || c.spec.TLS.Secret == "" || c.TearingDown() {
		return nil
	}
	return []plan.Need{{Ref: c.Ref(objects.Secret, c.spec.TLS.Secret), From: plan.Cached}}
}

// TrustedCAs returns those in the bundle that members, dependants and clients are given.
func (c Component) TrustedCAs() []certs.CA {
	return certs.CAs(c.ownData(c.names.CASecret())[certs.BundleKey])
}

// WantedCAs returns those that the spec asks for. There are none before a CA is generated, or while the spec's own Secret has a problem.
func (c Component) WantedCAs() []certs.CA {
	if t := c.certificates; t.Offered.ID != "" {
		return certs.CAs(find[*corev1.Secret](c.Cluster, t.Users).Data[certs.BundleKey])
	}
	return lo.Compact([]certs.CA{c.certificates.Issuer})
}

// DNSNames returns those that a generated certificate should have.
func (c Component) DNSNames() []string { return c.built.DNSNames() }

// bundleSecrets names those that the component's pods mount: its own CAs, and its dependencies'.
func (c Component) bundleSecrets() []string {
	return lo.FilterMap(append(c.Dependencies(), c), func(of Component, _ int) (string, bool) {
		return of.names.CASecret(), of.certificates.Bundle.Name != ""
	})
}

// TrustDigest returns a digest of the bundles that the pods mount, or "" if there are none.
func (c Component) TrustDigest() string {
	bundles := lo.Compact(lo.Map(c.bundleSecrets(), func(name string, _ int) string { return string(c.ownData(name)[certs.BundleKey]) }))
	if len(bundles) == 0 {
		return ""
	}
	return objects.Digest(slices.Sorted(slices.Values(bundles))...)
}

// PodsWithBundles returns those that mount a bundle, and PodsWithCertificate those that mount the certificate.
func (c Component) PodsWithBundles() []types.UID { return c.podsProjecting(c.bundleSecrets()...) }

// PodsWithCertificate is explained by [Component.PodsWithBundles].
func (c Component) PodsWithCertificate() []types.UID {
	return c.podsProjecting(render.CertificateSecret(c.names))
}

func (c Component) podsProjecting(secrets ...string) []types.UID {
	return lo.FilterMap(c.pods, func(pod Pod, _ int) (types.UID, bool) { return pod.UID(), slices.ContainsFunc(secrets, pod.projects) })
}

// Reloads reports whether members take a new certificate without a restart.
func (c Component) Reloads() bool { return lo.FromPtr(c.engine.TLS).Served != nil && c.Engine().Probe }

// Renewing returns the members that have yet to be seen to serve the newest certificate, where they can without a restart.
func (c Component) Renewing() []Member {
	return c.group.Where(func(m Member) bool {
		return c.Reloads() && !m.Terminating && slices.Contains(c.entry.Certificate.Pods, m.Pod.UID())
	})
}

// ServesNewest reports whether a probe has found a member serving the newest certificate.
func (c Component) ServesNewest(m Member) bool {
	return c.in.Reports[m.Name].Secrets.Certificate == c.entry.Certificate.ID
}

// Hurried returns when the certificate that is served comes so near to its end that restarts wait for no maintenance
// window: in the last sixth of its life.
func (c Component) Hurried() time.Time {
	current := c.certificates.Current
	return c.entry.Certificate.Expires.Add(-current.NotAfter.Sub(current.NotBefore) / 6)
}
