package children

import (
	"fmt"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/ha"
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

// assignRoles labels the pods of a component whose members cannot, the old primary before the new.
func assignRoles(c snapshot.Component) decision.Decision {
	var d decision.Decision
	roles, assigned := c.RoleLabel(), c.AssignedPrimary()
	if roles.Key == "" || assigned == "" && !c.OnlyProbes() {
		return d
	}
	for _, m := range c.Workload().Running() {
		role := lo.Ternary(m.Name == assigned, roles.Primary, roles.Replica)
		if assigned == "" {
			role = probedRole(c, m)
		}
		if m.Pod.Label(roles.Key) != role {
			d = d.And(decision.ReadLive(c.RecordRef())).And(write(labelRole(c, m, role)))
		}
	}
	return d
}

// probedRole returns the label that a member should have by its answer to a probe. With no answer, or with
// two members that report primary, a label stays: the Service goes on reaching the last confirmed primary.
func probedRole(c snapshot.Component, m snapshot.Member) string {
	roles := c.RoleLabel()
	primary, hasPrimary := c.Group().Primary()
	switch label := m.Pod.Label(roles.Key); {
	case m.Name == primary.Name:
		return roles.Primary
	case m.Role == ha.Replica:
		return roles.Replica
	case hasPrimary && label == roles.Primary:
		return ""
	default:
		return label
	}
}

func labelRole(c snapshot.Component, m snapshot.Member, role string) plan.Action {
	roles := c.RoleLabel()
	metadata, message := decision.Fields{"labels": decision.Fields{roles.Key: role}}, fmt.Sprintf("label it %s=%s", roles.Key, role)
	if role == "" {
		metadata["labels"], message = decision.Fields{roles.Key: nil}, "take its label "+roles.Key+" off, as its role is not known"
	}
	if c.OnlyProbes() {
		metadata["annotations"] = decision.Fields{snapshot.RolePublished: "true"}
	}
	stage := lo.Ternary(role == roles.Primary, decision.StageWorkload, decision.StageChildren)
	return decision.Patch(stage, m.Pod.Object, metadata, nil, plan.AssignRole, message)
}
