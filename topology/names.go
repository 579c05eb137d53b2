package topology

import (
	"cmp"
	"strconv"
	"strings"
)

// Domain is the DNS name that the keys of the labels, the requests and the finalizer begin with. The empty value is
// ballast.dev, as in the constants of this package. Operators with different domains do not see each other's clusters.
type Domain string

// Key returns one of those constants in this domain. For example.com, [ClusterLabel] is example.com/cluster.
func (d Domain) Key(key string) string {
	if d == "" {
		return key
	}
	return string(d) + "/" + strings.TrimPrefix(key, reservedPrefix)
}

// Labels on a cluster's objects.
const (
	// ClusterLabel holds the owner's name.
	ClusterLabel = "ballast.dev/cluster"
	// ComponentLabel holds the component's name.
	ComponentLabel = "ballast.dev/component"
	// BackupLabel marks an object as a backup of the cluster that its [ClusterLabel] names. The value
	// is ignored. Only the WipeOut policy deletes such an object.
	BackupLabel = "ballast.dev/backup"
)

// Finalizer is Ballast's only finalizer. It is set on the owner and on no other object.
const Finalizer = "ballast.dev/teardown"

// Annotations that users set on the owner to make a request. Each value is acted on once. To repeat
// a request, append "#" and any new text to it. IDENTITY is [ComponentStatus.Identity].
const (
	// PausedAnnotation stops all writes except status updates, unless its value is "false".
	PausedAnnotation = "ballast.dev/paused"
	// StartFromAnnotation starts a component from a member other than its last primary. Writes that
	// never reached that member are lost. The value is MEMBER@IDENTITY.
	StartFromAnnotation = "ballast.dev/start-from"
	// ReinitializeAnnotation destroys a component's data and starts it as a new one: empty, or from its restoreFrom. The value is IDENTITY.
	ReinitializeAnnotation = "ballast.dev/reinitialize"
	// RebuildAnnotation gives a replica new volumes, so that it copies the data again. The value is
	// MEMBER@IDENTITY.
	RebuildAnnotation = "ballast.dev/rebuild"
	// MoveAnnotation is like RebuildAnnotation, but puts the member on another node, and also takes the primary.
	MoveAnnotation = "ballast.dev/move"
	// UpgradeAnnotation converts a component's data to another major version. The value is VERSION@IDENTITY.
	UpgradeAnnotation = "ballast.dev/upgrade"
	// AcceptUpgradeAnnotation gives up the copy of the data that an upgrade has kept. RevertUpgradeAnnotation goes back to
	// that copy, and loses the writes since. The value of each is IDENTITY.
	AcceptUpgradeAnnotation = "ballast.dev/accept-upgrade"
	RevertUpgradeAnnotation = "ballast.dev/revert-upgrade"
	// RestartAnnotation restarts members as a rollout does. The value is COMPONENT or MEMBER. Without
	// a name, it restarts every component.
	RestartAnnotation = "ballast.dev/restart"
	// SwitchoverAnnotation requests a switchover. The value is the MEMBER to make primary, or a
	// COMPONENT, whose best candidate is then chosen.
	SwitchoverAnnotation = "ballast.dev/switchover"
	// RotateAnnotation replaces a component's generated passwords, or its generated CA. The value is
	// COMPONENT/credentials or COMPONENT/ca.
	RotateAnnotation = "ballast.dev/rotate"
	// TakeBackupAnnotation takes a full backup now. The value is COMPONENT.
	TakeBackupAnnotation = "ballast.dev/take-backup"
	// TestRestoreAnnotation runs a restore test now. The value is COMPONENT.
	TestRestoreAnnotation = "ballast.dev/test-restore"
	// RestoreAnnotation replaces a component's data with a backup, once that has been restored on a scratch volume. The
	// value is TARGET@IDENTITY for its own backups, where TARGET is "latest", a time or a backup's name. IDENTITY alone
	// stands for [Component.RestoreFrom].
	RestoreAnnotation = "ballast.dev/restore"
	// RerunHookAnnotation runs a failed or a once-only hook again. The value is COMPONENT/EVENT.
	RerunHookAnnotation = "ballast.dev/rerun-hook"
	// SkipHookAnnotation continues as if the hook's current run had succeeded. The value is
	// COMPONENT/EVENT.
	SkipHookAnnotation = "ballast.dev/skip-hook"
)

// +kubebuilder:object:generate=false

// Names gives the names of one component's objects.
type Names struct {
	_ [0]func()

	Cluster, Component string
	// Domain is that of the labels.
	Domain Domain
	// own is [Component.Names], which [Component.NamesIn] fills in.
	own ObjectNames
}

// NamesIn returns the names of the component's objects in a cluster.
func (c Component) NamesIn(cluster string, domain Domain) Names {
	return Names{Cluster: cluster, Component: c.Name, Domain: domain, own: c.Names}
}

// Workload is the name of the StatefulSet. The other names follow from it, unless the spec gives them.
func (n Names) Workload() string { return cmp.Or(n.own.StatefulSet, n.Cluster+"-"+n.Component) }

// MainService is the name of the Service that selects the primary, or every member if the component has no primary.
func (n Names) MainService() string { return cmp.Or(n.own.Service, n.Workload()) }

// ReplicasService is the name of the Service that reaches the replicas.
func (n Names) ReplicasService() string {
	return cmp.Or(n.own.ReplicasService, n.Workload()+"-replicas")
}

// HeadlessService is the name of the Service that gives each member, ready or not, a DNS name.
func (n Names) HeadlessService() string {
	return cmp.Or(n.own.HeadlessService, n.Workload()+"-headless")
}

// Service is the name of one of [Component.Services].
func (n Names) Service(name string) string { return n.Workload() + "-" + name }

// PodDisruptionBudget is the name of the component's PodDisruptionBudget.
func (n Names) PodDisruptionBudget() string { return cmp.Or(n.own.PodDisruptionBudget, n.Workload()) }

// CredentialsSecret is the name of the generated Secret with the keys username and password.
func (n Names) CredentialsSecret() string {
	return cmp.Or(n.own.GeneratedSecret, n.Workload()+"-credentials")
}

// InternalSecret is the name of the generated Secret that members use among themselves.
func (n Names) InternalSecret() string { return n.Workload() + "-internal" }

// CASecret is the name of the Secret whose key ca.crt has the CAs that the clients of a component with TLS must trust.
func (n Names) CASecret() string { return n.Workload() + "-ca" }

// Member is the name of a member and of its pod.
func (n Names) Member(ordinal int32) string { return n.Workload() + "-" + strconv.Itoa(int(ordinal)) }

// Claim is the name of the PVC that holds one of a member's volumes.
func (n Names) Claim(volume string, ordinal int32) string { return volume + "-" + n.Member(ordinal) }

// Labels returns the labels that all of the component's objects carry, and that select its members.
func (n Names) Labels() map[string]string {
	return map[string]string{n.Domain.Key(ClusterLabel): n.Cluster, n.Domain.Key(ComponentLabel): n.Component}
}

// Ordinal splits the name of a StatefulSet's pod or PVC into a prefix and an ordinal. It reports
// false for a name that does not end in an ordinal.
func Ordinal(name string) (prefix string, ordinal int32, ok bool) {
	i := strings.LastIndexByte(name, '-')
	n, err := strconv.ParseInt(name[i+1:], 10, 32)
	if i < 0 || err != nil || strconv.FormatInt(n, 10) != name[i+1:] {
		return "", 0, false
	}
	return name[:i], int32(n), true
}
