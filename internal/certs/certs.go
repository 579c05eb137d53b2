// Package certs reads certificates. It knows no clock: it checks who signed what, and returns the dates for its
// caller to judge. That is how an expired certificate can still be recognized, and replaced.
package certs

import (
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"
)

// The keys of a Secret that holds a certificate.
const (
	CertificateKey = "tls.crt"
	PrivateKeyKey  = "tls.key"
	BundleKey      = "ca.crt"
)

// ID returns a certificate's fingerprint.
func ID(c *x509.Certificate) string { return fmt.Sprintf("%.8x", sha256.Sum256(c.Raw)) }

// CA is a certificate that is trusted. The zero value is none.
type CA struct {
	ID, PEM             string
	NotBefore, NotAfter time.Time
}

func caOf(c *x509.Certificate) CA {
	return CA{ID(c), string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.Raw})), c.NotBefore, c.NotAfter}
}

// CAs returns the certificates in a bundle, and leaves out whatever else is in it.
func CAs(bundle []byte) []CA {
	return lo.Map(parse(bundle), func(c *x509.Certificate, _ int) CA { return caOf(c) })
}

// Bundle returns the CAs in PEM, each once, in an order that does not depend on the one given.
func Bundle(all []CA) string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(lo.Map(all, func(ca CA, _ int) string { return ca.PEM })))), "")
}

func parse(text []byte) (all []*x509.Certificate) {
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if c, err := x509.ParseCertificate(block.Bytes); err == nil {
			all = append(all, c)
		}
	}
	return all
}

// Leaf is a server's certificate. The zero value is none.
type Leaf struct {
	ID   string
	Root CA
	// Chain identifies the certificate together with its intermediates, and DNSNames lists its names, with commas.
	Chain, DNSNames     string
	NotBefore, NotAfter time.Time
	// Begins and Expires bound the time in which the CAs above it are valid too.
	Begins, Expires time.Time
}

// ValidAt reports whether a client would accept the certificate at a time.
func (l Leaf) ValidAt(now time.Time) bool { return !now.Before(l.Begins) && now.Before(l.Expires) }

// Use is what a certificate must be fit for.
type Use struct {
	Hosts []string
	// Client says that its holder also presents it as a client.
	Client bool
}

// Read returns the certificate in a Secret's data. The error completes a sentence that begins with the Secret's name.
func Read(data map[string][]byte, use Use) (Leaf, error) {
	missing := lo.Filter([]string{CertificateKey, PrivateKeyKey, BundleKey}, func(key string, _ int) bool { return len(data[key]) == 0 })
	if len(missing) > 0 {
		return Leaf{}, errors.New("has no key " + strings.Join(missing, " or "))
	}
	chain := parse(data[CertificateKey])
	if len(chain) == 0 {
		return Leaf{}, errors.New("has no certificate in " + CertificateKey)
	}
	// Its error may quote what it found in the key.
	if _, err := tls.X509KeyPair(data[CertificateKey], data[PrivateKeyKey]); err != nil {
		return Leaf{}, fmt.Errorf("has a %s that is not the private key of %s, or is not in PEM, or has a passphrase", PrivateKeyKey, CertificateKey)
	}
	return Verify(chain, data[BundleKey], use)
}

// Verify checks a certificate, followed by its intermediates, against a bundle. Of several CAs that fit, it
// takes the one that lasts longest.
func Verify(chain []*x509.Certificate, bundle []byte, use Use) (Leaf, error) {
	leaf := chain[0]
	if host, lacking := lo.Find(use.Hosts, func(host string) bool { return leaf.VerifyHostname(host) != nil }); lacking {
		return Leaf{}, fmt.Errorf("has a certificate that is not for %s, but for %.300q", host, strings.Join(leaf.DNSNames, ", "))
	}
	options := x509.VerifyOptions{Roots: timeless(parse(bundle)), Intermediates: timeless(chain[1:]), CurrentTime: leaf.NotAfter}
	paths, err := leaf.Verify(options)
	if err == nil && use.Client {
		options.KeyUsages = []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}
		if _, err := leaf.Verify(options); err != nil {
			return Leaf{}, errors.New("has a certificate without the usage client auth, which members need to call each other")
		}
	}
	if err != nil {
		return Leaf{}, fmt.Errorf("has a certificate that %s does not verify for a server: %.200s", BundleKey, err.Error())
	}
	return lo.MaxBy(lo.Map(paths, func(path []*x509.Certificate, _ int) Leaf { return leafOf(chain, path) }),
		func(a, b Leaf) bool { return a.Root.NotAfter.After(b.Root.NotAfter) }), nil
}

// timeless returns a pool whose certificates are valid at any time. Their raw form keeps their dates.
func timeless(all []*x509.Certificate) *x509.CertPool {
	pool := x509.NewCertPool()
	for _, c := range all {
		always := *c
		always.NotBefore, always.NotAfter = time.Time{}, time.Unix(1<<40, 0)
		pool.AddCert(&always)
	}
	return pool
}

func leafOf(chain, path []*x509.Certificate) Leaf {
	first := path[0]
	l := Leaf{
		ID: ID(first), Chain: strings.Join(lo.Map(chain, func(c *x509.Certificate, _ int) string { return ID(c) }), ","),
		DNSNames: strings.Join(first.DNSNames, ","), NotBefore: first.NotBefore, NotAfter: first.NotAfter, Expires: first.NotAfter,
	}
	for _, link := range path {
		dated, _ := x509.ParseCertificate(link.Raw) // it has been parsed before
		l.Root, l.Begins, l.Expires = caOf(dated), lo.Latest(l.Begins, dated.NotBefore), lo.Earliest(l.Expires, dated.NotAfter)
	}
	return l
}
