package diagnosis

import (
	"fmt"
	"time"

	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// usersCertificate reports a Secret in tls.secret that cannot be used, or that nobody has renewed. It blocks only
// if the members have no valid certificate from before.
func usersCertificate(c snapshot.Component) decision.Decision {
	t := c.Certificates()
	w := plan.Wait{Reason: plan.CertificateInvalid, Target: t.Users, Message: fmt.Sprintf("%s, so no member of %s is given it", t.Problem, c.Name())}
	w.Remedy = "Give it the keys tls.crt, tls.key and ca.crt, with a valid certificate for the main Service and for every member's host."
	switch {
	case t.Problem != "" && t.Current.ValidAt(c.Now()):
		w.Message += "; they keep one that expires at " + t.Current.Expires.Format(time.RFC3339)
		return decision.Warn(w).After(decision.UnwatchedInterval) // it may only be early
	case t.Problem != "" && c.WantsStop():
		return decision.Warn(w)
	case t.Problem != "":
		w.Blocked = true
		return decision.Decision{Waits: []plan.Wait{w}}.And(decision.ReadLive(t.Users)).After(decision.UnwatchedInterval)
	case t.Offered.ID != "" && t.Offered == t.Current && len(c.Entry().Certificate.Pods) == 0 && c.TLSIsUrgent():
		return decision.Warn(plan.Wait{
			Reason: plan.CertificateExpiring, Target: t.Users, Remedy: "Renew it. The members take the new one by themselves.",
			Message: fmt.Sprintf("the certificate in %s expires at %s", t.Users, t.Current.Expires.Format(time.RFC3339)),
		})
	}
	return decision.Pass()
}
