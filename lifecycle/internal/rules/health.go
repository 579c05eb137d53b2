package rules

import (
	"fmt"
	"time"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/remedy"
	"github.com/ballast-k8s/ballast/lifecycle/internal/safety"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// connectTime is how long a member that has just become ready may take to replicate, before that is a fault.
const connectTime = 15 * time.Second

// health reports what a pod's readiness hides.
func health(c snapshot.Component) decision.Decision {
	var d decision.Decision
	primary, hasPrimary := c.Group().Primary()
	for _, m := range c.Members() {
		if m.VolumeTerminating && !m.Terminating {
			d = d.And(volumeTerminating(c, m))
		}
		switch {
		case !m.Up():
		case m.Ready && (m.Copying || m.HasData == ha.No):
			d = d.And(waiting(plan.Updating, plan.Wait{
				Reason: plan.MemberCopying, Target: c.PodRef(m.Name), Since: m.Pod.ReadySince(),
				Message: m.Name + " is copying the data, and does not have all of it yet",
				Remedy:  "Follow it with " + remedy.Kubectl(c.Cluster, "logs", m.Name, "-c", c.Name()) + ".",
			})).After(decision.NextProbe(c))
		case m.Unconfirmed():
			d = d.And(unhealthy(c, m.Pod.ReadySince(), plan.Wait{
				Reason: plan.ProbeFailed, Target: c.PodRef(m.Name), Message: "the operator cannot ask " + m.Name + " about its health",
				Remedy: "No step that rests on it is taken meanwhile. The operator must be able to reach its pod: " + m.Err,
			}))
		case m.Following == ha.No && m.Name != primary.Name && hasPrimary && !m.Copying && (m.Ready || !m.Pod.Starting() || c.Overdue(m.Created)):
			d = d.And(unhealthy(c, lo.Latest(m.Pod.ReadySince(), primary.Pod.ReadySince()), plan.Wait{
				Reason: plan.MemberNotReplicating, Target: c.PodRef(m.Name),
				Message: fmt.Sprintf("%s is not replicating from the primary, %s", m.Name, primary.Name),
			}))
		}
	}
	return d
}

// unhealthy is a wait that makes the component degraded, unless its cause has only just started.
func unhealthy(c snapshot.Component, since time.Time, w plan.Wait) decision.Decision {
	grace := since.Add(connectTime).Sub(c.Now())
	w.Since = since
	return waiting(lo.Ternary(grace > 0, plan.Updating, plan.Degraded), w).After(grace).After(decision.NextProbe(c))
}

func volumeTerminating(c snapshot.Component, m snapshot.Member) decision.Decision {
	check := safety.KeepsLastCopy(c, safety.Only(m.Name))
	if !check.OK {
		return decision.Decision{Phase: plan.Degraded}.And(check.Wait())
	}
	if m.Name == c.Entry().Rebuild.Member {
		return check.Before(decision.Pass())
	}
	pvc := c.Workload().Volumes.Terminating(m.Name)[0]
	request, when := remedy.Rebuild, ""
	switch primary, _ := c.Group().Primary(); { // a primary's rebuild would be refused
	case primary.Name != m.Name:
	case c.Ordered() || c.CanSwitchOver():
		when = " once it is no longer the primary"
	default:
		request = remedy.Restart
	}
	return check.Before(waiting(plan.Degraded, plan.Wait{
		Reason: plan.VolumeTerminating, Target: pvc.Ref(), Blocked: true,
		Message: fmt.Sprintf("%s is being deleted, so %s loses its data when it next restarts", pvc.Ref(), m.Name),
		Remedy:  "Other members have the data. To discard this one's copy and give it a new volume" + when + ", run " + request(c, m.Name) + ".",
	}))
}
