package lifecycle

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/plan"
)

// generic is the engine of a component that names none. The spec says all there is to know.
func generic() ha.Engine {
	return ha.Engine{Preset: genericPreset, Validate: func(site ha.Site, at *field.Path) field.ErrorList {
		if len(site.Component.Parameters) > 0 {
			return field.ErrorList{field.Forbidden(at.Child("parameters"), "they are an engine's settings, and this component names no engine")}
		}
		return nil
	}}
}

func genericPreset(site ha.Site) ha.Preset {
	label := site.Component.RoleLabel
	if label == nil {
		return ha.Preset{}
	}
	preset := ha.Preset{Start: ha.PrimaryFirst, Roles: ha.RoleLabel{Key: label.Key}}
	if preset.Roles.Primary, preset.Roles.Replica = label.Values(); label.Assigned {
		return preset
	}

	name := metav1.ObjectMeta{Name: site.Names().Workload()}
	ownPods := rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"pods"}, Verbs: []string{"get", "patch"}}
	for ordinal := range site.Members {
		ownPods.ResourceNames = append(ownPods.ResourceNames, site.Names().Member(ordinal))
	}
	preset.Template.Spec.ServiceAccountName = name.Name
	preset.Objects = []plan.Object{
		&corev1.ServiceAccount{ObjectMeta: name},
		&rbacv1.Role{ObjectMeta: name, Rules: []rbacv1.PolicyRule{ownPods}},
		&rbacv1.RoleBinding{
			ObjectMeta: name, RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: name.Name},
			Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: site.Namespace, Name: name.Name}},
		},
	}
	return preset
}

// plainGroup is the group of an engine that does not interpret: roles come from the record, from
// a label, or from the members' own reports.
func (c *component) plainGroup() ha.Group {
	var group ha.Group
	for _, pod := range c.pods {
		m := ha.MemberOf(pod)
		m.Report = c.Reports[pod.Name]
		switch roles := c.facts.Roles; {
		case roles.Assigned && pod.Name == c.assignedPrimary(), !roles.Assigned && roles.Key != "" && pod.Labels[roles.Key] == roles.Primary:
			m.Report.Role = ha.Primary
		case roles.Assigned, roles.Key != "" && pod.Labels[roles.Key] != "":
			m.Report.Role = ha.Replica
		}
		group.Members = append(group.Members, m)
	}
	return group
}

// assignedPrimary is the member that Ballast says leads, or "" where the members decide.
func (c *component) assignedPrimary() string {
	if !c.facts.Roles.Assigned {
		return ""
	}
	return cmp.Or(c.facts.Memo.Chosen, c.facts.Memo.Primary, c.names.Member(0))
}

// assignRoles labels the pods, the old primary before the new.
func (c *component) assignRoles() []plan.Action {
	var actions []plan.Action
	roles := c.built.preset.Roles
	for _, pod := range c.pods {
		role, stage := roles.Replica, stageUpkeep
		if pod.Name == c.assignedPrimary() {
			role, stage = roles.Primary, stageWorkload
		}
		if c.facts.Roles.Assigned && pod.Labels[roles.Key] != role && pod.DeletionTimestamp == nil {
			c.needLive(c.recordRef())
			actions = append(actions, patch(stage, pod, fields{"labels": fields{roles.Key: role}}, nil, plan.AssignRole, fmt.Sprintf("label it %s=%s", roles.Key, role)))
		}
	}
	return actions
}
