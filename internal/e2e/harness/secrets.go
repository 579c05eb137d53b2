package harness

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"os"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// SecretData reads a Secret.
func (e *Env) SecretData(name string) map[string][]byte {
	e.Helper()
	var secret corev1.Secret
	e.Must(e.Get(name, &secret))
	return secret.Data
}

// ClientTLS returns what a client of a Service makes of the component's bundle as it is now. It verifies the CA,
// the dates and the Service's name.
func (e *Env) ClientTLS(workload string) (*tls.Config, error) {
	var bundle corev1.Secret
	if err := e.Get(workload+"-ca", &bundle); err != nil {
		return nil, err
	}
	return e.Trusting(workload, bundle.Data["ca.crt"]), nil
}

// Trusting is like [Env.ClientTLS], for a bundle that was read earlier.
func (e *Env) Trusting(service string, bundle []byte) *tls.Config {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(bundle)
	return &tls.Config{RootCAs: roots, ServerName: service + "." + e.Namespace + ".svc"}
}

// SecretValues returns every password and private key that the namespace's Secrets hold now, by name and key.
func (e *Env) SecretValues() map[string][]byte {
	e.Helper()
	var secrets corev1.SecretList
	e.Must(e.Client.List(e.Context(), &secrets))
	values := map[string][]byte{}
	for _, secret := range secrets.Items {
		for key, value := range secret.Data {
			switch name := fmt.Sprint(secret.Name, "/", key, "@", secret.ResourceVersion); {
			case strings.HasSuffix(key, "password"):
				values[name] = value
			case strings.HasSuffix(key, ".key"):
				values[name] = bytes.Split(value, []byte("\n"))[2] // a line of its own, after those that all keys share
			}
		}
	}
	return values
}

// WantHidden requires that none of the values is in an operator's log, a pod's log, an event, a ConfigMap or the Cluster.
func (c *Cluster) WantHidden(values ...map[string][]byte) {
	c.Helper()
	owner, err := json.Marshal(c.Owner())
	c.Must(err)
	texts := map[string]string{"the Cluster": string(owner), "an object": c.Kubectl("get", "events,configmaps,pods,statefulsets", "-o", "json")}
	for i, o := range c.operators {
		log, err := os.ReadFile(o.log.Name())
		c.Must(err)
		texts[fmt.Sprintf("the log of operator %d", i+1)] = string(log)
	}
	for _, pod := range c.Pods() {
		texts["the log of "+pod.Name] = c.Kubectl("logs", pod.Name, "--all-containers")
	}
	for _, some := range append(values, c.SecretValues()) {
		for name, value := range some {
			for where, text := range texts {
				if strings.Contains(text, string(value)) {
					c.Errorf("%s is in %s", name, where)
				}
			}
		}
	}
}
