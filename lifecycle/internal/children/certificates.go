package children

import (
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/internal/certs"
	"github.com/ballast-k8s/ballast/internal/render"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/safety"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// clockSkew is how long before its making a certificate is valid, for nodes whose clocks are behind.
const clockSkew = 5 * time.Minute

// certificates keeps the TLS Secrets, with one write in each plan. It runs whatever the rules have decided, so that
// neither a stop nor a rollout that has halted lets a certificate expire.
//
// A change of CA is no operation with phases. The bundle always holds the CAs that are wanted and those that are in
// use, and a certificate is replaced only by one that every pod trusts. The safe order follows from those two.
func certificates(c snapshot.Component) decision.Decision {
	if !c.WantsTLS() {
		return decision.Pass()
	}
	var d decision.Decision
	for _, step := range []decision.Rule{keepCA, keepBundle, keepCertificate, forgetFormerCA} {
		if d = d.And(step(c)); len(d.Actions) > 0 {
			break
		}
	}
	if c.Entry().Certificate.ID == "" {
		return d
	}
	return d.After(c.Hurried().Sub(c.Now())).After(c.Entry().Certificate.Expires.Sub(c.Now()))
}

// keepCA generates a CA, and another when a person asks or a third of its life is left.
func keepCA(c snapshot.Component) decision.Decision {
	t := c.Certificates()
	if !t.Generated() {
		return decision.Pass()
	}
	// By default it lasts almost ten years.
	lifetime := max(40*min(t.Lifetime, 90*24*time.Hour), 3*t.Lifetime)
	edit := plan.SecretEdit{Issue: newCertificate(c, snapshot.IssuerKeys(""), lifetime)}
	edit.Issue.CommonName += " CA"
	if t.Issuer.ID == "" {
		return decision.WriteSecret(c, t.CAKey, edit, plan.CreateObject, "generate the CA")
	}
	left := t.Issuer.NotAfter.Add(-t.Issuer.NotAfter.Sub(t.Issuer.NotBefore) / 3).Sub(c.Now())
	unfinished := t.Former.ID != "" && c.Now().Before(t.Issuer.NotAfter)
	if unfinished || left > 0 && c.Entry().Trust.Retire != t.Issuer.ID {
		return decision.Pass().After(left)
	}
	// The former key stays, to renew the certificate if the pods are slow to trust the new CA.
	secret, from, to := c.Object(t.CAKey), snapshot.IssuerKeys(""), snapshot.IssuerKeys(render.Previous)
	edit.Copy = []plan.SecretCopy{decision.CopyOf(secret, from.Certificate, to.Certificate), decision.CopyOf(secret, from.Key, to.Key)}
	return decision.WriteSecret(c, t.CAKey, edit, plan.RotateCA, "generate a new CA, beside the one in use")
}

func newCertificate(c snapshot.Component, to plan.KeyPair, lifetime time.Duration) *plan.Certificate {
	return &plan.Certificate{To: to, CommonName: c.SetRef().Name, NotBefore: c.Timestamp().Add(-clockSkew), NotAfter: c.Timestamp().Add(lifetime)}
}

func keepBundle(c snapshot.Component) decision.Decision {
	needed, trusted := safety.NeededCAs(c), c.TrustedCAs()
	if certs.Bundle(needed) == certs.Bundle(trusted) {
		return decision.Pass()
	}
	reason, message := plan.RotateCA, "drop the CA under which no member serves any more"
	switch {
	case len(trusted) == 0:
		reason, message = plan.CreateObject, "publish the CA for members and clients to trust"
	case !lo.Every(trusted, needed):
		message = "have members and clients trust the new CA, beside the one in use"
	}
	return decision.WriteSecret(c, c.Certificates().Bundle, plan.SecretEdit{Public: map[string]string{certs.BundleKey: certs.Bundle(needed)}}, reason, message)
}

func keepCertificate(c snapshot.Component) decision.Decision {
	t := c.Certificates()
	if t.Generated() {
		return renew(c)
	}
	if t.Offered.ID == "" || t.Offered == t.Current {
		return decision.Pass()
	}
	if check := safety.MayServeUnder(c, t.Offered.Root); !check.OK {
		return check.Wait()
	}
	users := c.Object(t.Users)
	key := decision.CopyOf(users, certs.PrivateKeyKey, certs.PrivateKeyKey)
	key.PrivateKey = true
	edit := plan.SecretEdit{Copy: []plan.SecretCopy{decision.CopyOf(users, certs.CertificateKey, certs.CertificateKey), key}}
	return writeCertificate(c, edit, t.Offered.Root, "give the members the certificate in "+t.Users.String())
}

// renew issues a certificate when a third of the last one's life is left, or when the spec or the CA has changed.
func renew(c snapshot.Component) decision.Decision {
	t := c.Certificates()
	left := t.Current.NotAfter.Add(-t.Lifetime / 3).Sub(c.Now())
	due := left <= 0 || t.Current.DNSNames != strings.Join(c.DNSNames(), ",") || t.Current.NotAfter.Sub(t.Current.NotBefore) != t.Lifetime+clockSkew
	issue := func(ca certs.CA, prefix, message string) decision.Decision {
		want := newCertificate(c, plan.KeyPair{Certificate: certs.CertificateKey, Key: certs.PrivateKeyKey}, t.Lifetime)
		want.DNSNames, want.Issuer, want.IssuerKeys = c.DNSNames(), decision.VersionOf(c.Object(t.CAKey)), snapshot.IssuerKeys(prefix)
		return writeCertificate(c, plan.SecretEdit{Issue: want}, ca, message)
	}
	switch check := safety.MayServeUnder(c, t.Issuer); {
	case t.Issuer.ID == "":
		return decision.Pass()
	case check.OK && t.Current.Root != t.Issuer:
		return issue(t.Issuer, "", lo.Ternary(t.Current.ID == "", "issue the members' certificate", "issue a certificate from the new CA"))
	case check.OK && due:
		return issue(t.Issuer, "", "renew the members' certificate")
	case due && t.Former.ID != "" && (t.Current.Root == t.Former || t.Current.ID == ""):
		return issue(t.Former, render.Previous, "renew the members' certificate under the old CA, as the new one is not trusted everywhere yet")
	default:
		return check.Wait().After(left)
	}
}

// writeCertificate stores a certificate together with its CA, which the bundle must hold for as long as it is there.
func writeCertificate(c snapshot.Component, edit plan.SecretEdit, root certs.CA, message string) decision.Decision {
	edit.Public = map[string]string{certs.BundleKey: root.PEM}
	t := c.Certificates()
	return decision.WriteSecret(c, t.Members, edit, lo.Ternary(t.Current.ID == "", plan.CreateObject, plan.RenewCertificate), message)
}

func forgetFormerCA(c snapshot.Component) decision.Decision {
	t, keys := c.Certificates(), snapshot.IssuerKeys(render.Previous)
	if t.Former.ID == "" || slices.Contains(c.TrustedCAs(), t.Former) {
		return decision.Pass()
	}
	return decision.WriteSecret(c, t.CAKey, plan.SecretEdit{Remove: []string{keys.Certificate, keys.Key}}, plan.RotateCA, "destroy the key of the old CA")
}
