package children

import (
	"fmt"

	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// staleRoles takes the primary's label off a member that was demoted without a chance to say so. It would
// get the primary's traffic when its node returns.
func staleRoles(c snapshot.Component) decision.Decision {
	roles := c.RoleLabel()
	primary, hasPrimary := c.Group().Primary()
	if _, locked := c.Group().Lock(); roles.Key == "" || !hasPrimary || !locked {
		return decision.Pass()
	}
	var actions []plan.Action
	for _, pod := range c.Pods() {
		if pod.Name() != primary.Name && pod.Label(roles.Key) == roles.Primary && !pod.Terminating() {
			actions = append(actions, decision.Patch(decision.StageChildren, pod.Object, decision.Fields{"labels": decision.Fields{roles.Key: nil}}, nil,
				plan.ClearStaleRole, "it is still labelled primary, but the primary is "+primary.Name))
		}
	}
	return writeLive(actions...)
}

// assignRoles labels the pods of a component whose primary Ballast chooses, the old primary before the new.
func assignRoles(c snapshot.Component) decision.Decision {
	var d decision.Decision
	roles, primary := c.RoleLabel(), c.AssignedPrimary()
	if primary == "" {
		return d
	}
	for _, pod := range c.Pods() {
		role, stage := roles.Replica, decision.StageChildren
		if pod.Name() == primary {
			role, stage = roles.Primary, decision.StageWorkload
		}
		if pod.Label(roles.Key) != role && !pod.Terminating() {
			label := decision.Patch(stage, pod.Object, decision.Fields{"labels": decision.Fields{roles.Key: role}}, nil,
				plan.AssignRole, fmt.Sprintf("label it %s=%s", roles.Key, role))
			d = d.And(decision.ReadLive(c.RecordRef())).And(write(label))
		}
	}
	return d
}
