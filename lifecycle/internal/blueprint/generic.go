package blueprint

import (
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// generic is the engine of a component that names none. The spec says all there is to know.
func generic() ha.Engine {
	files := &ha.TLS{Steps: []ha.TLSMode{ha.TLSOffered}} // what the members do with them is their own configuration
	return ha.Engine{Preset: genericPreset, TLS: files, Validate: func(site ha.Site, at *field.Path) field.ErrorList {
		if len(site.Component.Parameters) > 0 {
			return field.ErrorList{field.Forbidden(at.Child("parameters"), "they are an engine's settings, and this component names no engine")}
		}
		return nil
	}}
}

// rolesOf returns the spec's role label as a preset has it. It is zero if there is none.
func rolesOf(label *topology.RoleLabel) (roles ha.RoleLabel) {
	if label != nil {
		roles.Key = label.Key
		roles.Primary, roles.Replica = label.Values()
	}
	return roles
}

func genericPreset(site ha.Site) ha.Preset {
	label := site.Component.RoleLabel
	if label == nil {
		return ha.Preset{}
	}
	preset := ha.Preset{Start: ha.PrimaryFirst, Roles: rolesOf(label)}
	if label.Assigned {
		return preset
	}

	// The members label their own pods, and need the right to.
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
