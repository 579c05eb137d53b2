package topology

import (
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// TLS gives a component's members a certificate. The empty value asks for a generated CA, and certificates that
// renew themselves. Either way, clients find the CAs to trust in [Names.CASecret].
type TLS struct {
	// Secret names your own Secret, or cert-manager's, with the keys tls.crt, tls.key and ca.crt. Ballast checks it,
	// and gives the members a copy. It never changes or deletes it.
	// +optional
	Secret string `json:"secret,omitempty"`

	// DNSNames are those that the certificate must have besides the Services' and the members'.
	// +optional
	// +kubebuilder:validation:MaxItems=64
	DNSNames []string `json:"dnsNames,omitempty"`

	// Lifetime is that of a generated certificate, which is renewed with a third of it left. The default is 2160h.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^([0-9]{1,5}(\.[0-9]{1,9})?(ms|s|m|h)){1,3}$`
	Lifetime *metav1.Duration `json:"lifetime,omitempty"`

	// AllowPlain offers TLS, and goes on accepting connections without it, for as long as clients need to move.
	// +optional
	AllowPlain bool `json:"allowPlain,omitempty"`
}

// CertificateLifetime returns Lifetime in whole seconds, or its default.
func (t TLS) CertificateLifetime() time.Duration {
	if t.Lifetime == nil {
		return 90 * 24 * time.Hour
	}
	return t.Lifetime.Truncate(time.Second)
}

// TLSStatus says when a component's certificates expire.
type TLSStatus struct {
	// CertificateExpires is the earliest expiry of a certificate that a member may be serving.
	CertificateExpires metav1.Time `json:"certificateExpires"`

	// CAExpires is the expiry of the CA that signed the newest certificate.
	CAExpires metav1.Time `json:"caExpires"`
}

func (t *TLS) validate(at *field.Path) field.ErrorList {
	if t == nil {
		return nil
	}
	errs := atMost(at.Child("dnsNames"), len(t.DNSNames), maxDNSNames)
	for i, name := range t.DNSNames[:min(len(t.DNSNames), maxDNSNames)] {
		errs = append(errs, invalidForEach(at.Child("dnsNames").Index(i), name, validation.IsDNS1123Subdomain(strings.TrimPrefix(name, "*.")))...)
	}
	switch lifetime := t.CertificateLifetime(); {
	case t.Secret != "" && t.Lifetime != nil:
		errs = append(errs, field.Forbidden(at.Child("lifetime"), "the certificate in secret has its own"))
	case lifetime < time.Minute || lifetime > 87600*time.Hour:
		errs = append(errs, field.Invalid(at.Child("lifetime"), lifetime.String(), "must be from 1m to 87600h"))
	}
	return append(errs, optionalName(at.Child("secret"), t.Secret)...)
}
