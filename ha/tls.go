package ha

import (
	"context"
	"crypto/x509"

	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/internal/certs"
	"github.com/ballast-k8s/ballast/plan"
)

// TLSMode is how far members have got with TLS. The empty value means that they have none.
type TLSMode string

// The modes, in the order in which a running component passes through them.
const (
	// TLSOffered members accept connections with and without TLS, and call each other without.
	TLSOffered TLSMode = "Offered"
	// TLSUsed members call each other with TLS, and still accept both.
	TLSUsed TLSMode = "Used"
	// TLSRequired members refuse connections without TLS.
	TLSRequired TLSMode = "Required"
)

// Every container of a component with TLS has its certificate, its key and the CAs to trust in these files.
// The kubelet keeps them up to date.
const (
	TLSDir          = "/etc/ballast/tls"
	CertificateFile = TLSDir + "/" + certs.CertificateKey
	KeyFile         = TLSDir + "/" + certs.PrivateKeyKey
	CAFile          = TLSDir + "/" + certs.BundleKey
)

// TLSAnnotation holds the TLSMode of a pod.
const TLSAnnotation = "ballast.dev/tls"

// TLSModeOf returns the mode that a pod was rendered with.
func TLSModeOf(pod *corev1.Pod) TLSMode { return TLSMode(pod.Annotations[TLSAnnotation]) }

// TLS is what an engine can do with TLS. Its preset renders the mode in Site.TLS.
type TLS struct {
	_ [0]func()

	// Steps are the modes that the engine has, in order. Each takes one rollout, so members of one step must work
	// with those of the next, and those of the first with members that have no TLS.
	Steps []TLSMode
	// LastStepTogether is the exception for the last step: all members restart at once for it.
	LastStepTogether bool
	// Mutual says that members present their certificate when they call each other.
	Mutual bool
	// Hosts returns further names by which members verify each other, besides Site.Host. It must be pure.
	Hosts func(Site) []string
	// Files has further paths under TLSDir, each with the file that it repeats, such as KeyFile.
	Files map[string]string

	// Served returns the certificate that a member presents now, on each of its ports. If it is set, a renewal
	// restarts no member: Ballast waits until they serve the new one, and meanwhile calls Reload, if that is set.
	Served func(ctx context.Context, c Conn, member string) ([]*x509.Certificate, error)
	// Reload has call.Member read its files again.
	Reload func(ctx context.Context, c Conn, call plan.Call) error
}
