package patroni

import (
	"context"
	"crypto/x509"
	"fmt"
	"maps"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/pgwire"
	"github.com/ballast-k8s/ballast/plan"
)

// tlsSupport needs no step in which members begin to use TLS: libpq takes it wherever it is offered, and Patroni
// publishes the scheme of its API.
func tlsSupport(options Options) *ha.TLS {
	return &ha.TLS{
		Steps: []ha.TLSMode{ha.TLSOffered, ha.TLSRequired}, Reload: reload,
		Served: func(ctx context.Context, c ha.Conn, member string) ([]*x509.Certificate, error) {
			return served(ctx, c, member, !options.WithoutSQL)
		},
	}
}

func tlsParameters() map[string]string {
	return map[string]string{"ssl": "on", "ssl_cert_file": ha.CertificateFile, "ssl_key_file": ha.KeyFile}
}

// validateTLS refuses the parameters that tls would override, or that would undo it.
func (s settings) validateTLS(site ha.Site, at *field.Path) field.ErrorList {
	var errs field.ErrorList
	for _, name := range []string{"hba_file", "ssl", "ssl_cert_file", "ssl_key_file"} {
		if _, given := s.server[name]; given && site.Component.TLS != nil {
			errs = append(errs, field.Forbidden(at.Child("parameters").Key(serverPrefix+name), "the field tls decides it"))
		}
	}
	return errs
}

// addTLS adds to Patroni's configuration file.
func addTLS(config, restapi, parameters document) {
	for name, value := range tlsParameters() {
		parameters[name] = value
	}
	maps.Copy(restapi, document{"certfile": ha.CertificateFile, "keyfile": ha.KeyFile})
	// Members call each other by their addresses, which no certificate names. Beside a certfile, insecure has
	// Patroni verify the CA and not the name.
	config["ctl"] = document{"cacert": ha.CAFile, "certfile": ha.CertificateFile, "keyfile": ha.KeyFile, "insecure": true}
}

// verifyingVariables have replication and pg_rewind insist on TLS from our CA. A standby uses the same settings to
// reach its source, which has another CA or none, so it keeps libpq's default.
func verifyingVariables(site ha.Site, s settings) (env []corev1.EnvVar) {
	if site.TLS != ha.TLSRequired || len(s.standby) > 0 {
		return nil
	}
	for _, role := range []string{"PATRONI_SUPERUSER_", "PATRONI_REPLICATION_"} {
		env = append(env, literal(role+"SSLMODE", "verify-ca"), literal(role+"SSLROOTCERT", ha.CAFile))
	}
	return env
}

// plainRefusals are the first lines of pg_hba.conf once TLS is required.
func plainRefusals(site ha.Site) []string {
	if site.TLS != ha.TLSRequired {
		return nil
	}
	return []string{"hostnossl all all all reject", "hostnossl replication all all reject"}
}

// reload has Patroni read its own certificate again, and PostgreSQL too. Connections stay open.
func reload(ctx context.Context, c ha.Conn, call plan.Call) error {
	code, answer, err := post(ctx, c, call.Member, "/reload", document{})
	if err == nil && code != http.StatusAccepted {
		return fmt.Errorf("reload %s: Patroni answered %d %.200q", call.Member, code, answer)
	}
	return err
}

func served(ctx context.Context, c ha.Conn, member string, withPostgres bool) ([]*x509.Certificate, error) {
	pod, err := c.Pod(member)
	if err != nil {
		return nil, err
	}
	api, err := c.Served(ctx, pod, apiPort)
	if err != nil || !withPostgres {
		return []*x509.Certificate{api}, err
	}
	postgres, err := pgwire.Served(ctx, c, pod)
	return []*x509.Certificate{api, postgres}, err
}
