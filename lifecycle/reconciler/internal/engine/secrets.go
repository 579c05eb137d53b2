package engine

import (
	"cmp"
	"context"
	"crypto/x509"
	"slices"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/certs"
	"github.com/ballast-k8s/ballast/internal/objects"
)

// askAboutSecrets asks a member for its certificate while its pod is marked for a renewal, and about its passwords
// while they rotate. At any other time it asks nothing.
func (c Client) askAboutSecrets(ctx context.Context, member string) (report ha.SecretsReport) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	renewing := slices.ContainsFunc(c.conn.Pods, func(pod *corev1.Pod) bool { return pod.Name == member && pod.Annotations[objects.Renewal] != "" })
	if served := lo.FromPtr(c.engine.TLS).Served; served != nil && renewing {
		all, err := served(ctx, c.conn, member)
		if ids := lo.UniqMap(all, func(one *x509.Certificate, _ int) string { return certs.ID(one) }); err != nil {
			report.Err = err.Error()
		} else if len(ids) == 1 {
			report.Certificate = ids[0]
		}
	}
	if accepts := lo.FromPtr(c.engine.Credentials).Accepts; accepts != nil && c.rotation != "" {
		accepted, err := accepts(ctx, c.conn, member)
		if err != nil {
			report.Err = cmp.Or(report.Err, err.Error())
			return report
		}
		report.Rotation, report.Accepted = c.rotation, ha.FactOf(accepted)
	}
	return report
}
