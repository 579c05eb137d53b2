package children

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/remedy"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// reload has running members take a new certificate, until a probe finds them serving it.
//
// Their pods are annotated meanwhile. That has probes ask for the certificate. It also has the kubelet refresh the
// files at once, and not within a minute or two.
func reload(c snapshot.Component, planned []plan.Action) decision.Decision {
	var d decision.Decision
	id, renewing := c.Entry().Certificate.ID, c.Renewing()
	for _, m := range c.Group().All() {
		if m.Terminating || writes(planned, m.Pod.Ref()) {
			continue
		}
		due := slices.ContainsFunc(renewing, func(other snapshot.Member) bool { return other.Name == m.Name })
		switch marked := m.Pod.Annotation(objects.Renewal); {
		case due && marked != id:
			d = d.And(markRenewal(m, id, "have the kubelet refresh its certificate"))
		case !due && marked != "":
			d = d.And(markRenewal(m, "", "it serves the new certificate"))
		case due && m.Up() && !c.ServesNewest(m):
			d = d.And(awaitReload(c, m))
		}
	}
	return d
}

// markRenewal rests on live reads. With a stale record, each plan would undo what the last one has found.
func markRenewal(m snapshot.Member, id, message string) decision.Decision {
	want := m.Pod.Metadata()
	delete(want.Annotations, objects.Renewal)
	if id != "" {
		metav1.SetMetaDataAnnotation(want, objects.Renewal, id)
	}
	return writeLive(decision.Alone(decision.Relabel(decision.StageChildren, m.Pod.Object, want, plan.UpdateObject, message)...)...)
}

func awaitReload(c snapshot.Component, m snapshot.Member) decision.Decision {
	w := plan.Wait{
		Reason: plan.CertificateNotServed, Target: m.Pod.Ref(), Message: m.Name + " does not serve the new certificate yet",
		Remedy: "See why with " + remedy.Kubectl(c.Cluster, "logs", m.Name, "-c", c.Name()) + ", or restart it with " + remedy.Restart(c, m.Name) + ".",
	}
	d := decision.Decision{Waits: []plan.Wait{w}}.After(decision.ProbeInterval)
	if c.Engine().Reload && c.SecretsError(m) == "" {
		d.Actions = decision.SafeCall(c, plan.Reload, m.Name, plan.RenewCertificate, "have it read the new certificate")
	}
	return d
}
