package harness

import (
	"bytes"
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

// StartOperatorWithWebhook starts an operator that also serves its webhook, which the lab's API server reaches on
// the loopback address. The webhook applies to the test's namespace between a call of enable and one of its result.
func (e *Env) StartOperatorWithWebhook() (o *Operator, enable func() (disable func())) {
	e.Helper()
	e.Lab()
	dir := e.TempDir()
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	e.Must(errors.Join(err, os.WriteFile(filepath.Join(dir, "tls.crt"), certificate, 0o600), os.WriteFile(filepath.Join(dir, "tls.key"), key, 0o600)))
	_, port, _ := net.SplitHostPort(e.FreeAddress())
	o = e.StartOperator("--webhook-cert-dir="+dir, "--webhook-port="+port)

	return o, func() func() {
		var configuration admissionv1.ValidatingWebhookConfiguration
		text, err := os.ReadFile(e.ExamplePath("operator/config/webhook/webhook.yaml"))
		e.Must(err)
		e.Must(yaml.UnmarshalStrict(text[bytes.LastIndex(text, []byte("---")):], &configuration))
		hook := &configuration.Webhooks[0]
		configuration.Name = e.Namespace
		hook.ClientConfig = admissionv1.WebhookClientConfig{URL: new("https://127.0.0.1:" + port + *hook.ClientConfig.Service.Path), CABundle: certificate}
		hook.NamespaceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: e.Namespace}}
		e.Must(suite.client.Create(e.Context(), &configuration))
		disable := func() { e.Must(client.IgnoreNotFound(suite.client.Delete(context.Background(), &configuration))) }
		e.Cleanup(disable)
		return disable
	}
}
