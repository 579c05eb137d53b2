package patroni

import (
	"cmp"
	"path"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/pgwire"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

const (
	postgresPortName = "postgres"
	postgresPort     = pgwire.Port
	apiPort          = 8008

	postgresID int64 = 999 // the user and the group
	dataPath         = "/var/lib/postgresql/data"
	socketDir        = "/tmp"

	superuser              = "postgres"
	replicationUser        = "replicator"
	replicationPasswordKey = "replication-password"
	apiUser                = "ballast"
	apiPasswordKey         = "api-password"

	scopeLabel        = "cluster-name"
	roleLabel         = "role"
	primaryLabelValue = "master"
	replicaLabelValue = "replica"
)

func preset(site ha.Site) ha.Preset {
	s := settingsOf(site)
	state := storeOf(site, s)
	if _, given := site.Component.Parameters["loop_wait"]; site.Component.OwnTemplate && !given {
		s.loopWait = ownLoopWait
	}
	return ha.Preset{
		Template:     template(site, s),
		Ports:        []topology.Port{{Name: postgresPortName, Port: postgresPort, Protocol: corev1.ProtocolTCP}},
		DataPath:     dataMount(site),
		Objects:      rbacObjects(site, state),
		Username:     superuser,
		InternalKeys: []string{apiPasswordKey, replicationPasswordKey},
		Roles:        ha.RoleLabel{Key: roleLabel, Primary: primaryLabelValue, Replica: replicaLabelValue},
		OwnEndpoints: s.endpoints,
		Start:        ha.PrimaryFirst,
		Refills:      true,
		// A member reads new settings in one cycle, and publishes the outcome in the next.
		SettingsDelay: time.Duration(2*s.loopWait+3) * time.Second,
		State:         state.refs(),
	}
}

// scopeLabels returns the labels by which Patroni finds its members and its state.
func scopeLabels(names topology.Names) map[string]string {
	labels := names.Labels()
	labels[scopeLabel] = names.MainService()
	return labels
}

func dataVolume(site ha.Site) (topology.Volume, bool) {
	for _, v := range site.Component.AllVolumes() {
		if v.Name == topology.DataVolume {
			return v, true
		}
	}
	return topology.Volume{}, false
}

// dataMount returns where the data volume is mounted.
func dataMount(site ha.Site) string {
	v, _ := dataVolume(site)
	return path.Clean(cmp.Or(v.MountPath, dataPath))
}

// memberNames returns the names of the members that exist or are about to.
func memberNames(site ha.Site) []string {
	var names []string
	for ordinal := range max(site.Members, site.Component.Size()) {
		names = append(names, site.Names().Member(ordinal))
	}
	return names
}

// rbacObjects returns the RBAC objects that let the members change their own state objects and
// pods, but no other existing object. The create, list and watch rules are wider, because RBAC
// cannot restrict a create, or a list by labels, to names.
func rbacObjects(site ha.Site, state store) []plan.Object {
	name := site.Names().Workload()
	meta := func() metav1.ObjectMeta {
		return metav1.ObjectMeta{Namespace: site.Namespace, Name: name, Labels: site.Names().Labels()}
	}
	rule := func(resource string, names []string, verbs ...string) rbacv1.PolicyRule {
		return rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{resource}, ResourceNames: names, Verbs: verbs}
	}
	rules := []rbacv1.PolicyRule{
		rule(state.resource(), nil, "create", "list", "watch"),
		rule(state.resource(), state.names(), "get", "patch"),
		rule("pods", nil, "list", "watch"),
	}
	// A rule without names would cover every pod.
	if members := memberNames(site); len(members) > 0 {
		rules = append(rules, rule("pods", members, "patch"))
	}
	rbac := rbacv1.SchemeGroupVersion.String()
	return []plan.Object{
		&corev1.ServiceAccount{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ServiceAccount"}, ObjectMeta: meta()},
		&rbacv1.Role{TypeMeta: metav1.TypeMeta{APIVersion: rbac, Kind: "Role"}, ObjectMeta: meta(), Rules: rules},
		&rbacv1.RoleBinding{
			TypeMeta:   metav1.TypeMeta{APIVersion: rbac, Kind: "RoleBinding"},
			ObjectMeta: meta(),
			RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: name},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: site.Namespace, Name: name}},
		},
	}
}
