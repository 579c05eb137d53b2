package topology

import (
	"strconv"
	"strings"
)

// Labels on a cluster's objects.
const (
	// ClusterLabel holds the owner's name.
	ClusterLabel = "ballast.dev/cluster"
	// ComponentLabel holds the component's name.
	ComponentLabel = "ballast.dev/component"
	// BackupLabel, with any value and beside [ClusterLabel], marks an object as a backup of that
	// cluster: only the WipeOut policy removes it.
	BackupLabel = "ballast.dev/backup"
)

// Finalizer is the only finalizer, and it is on the owner alone.
const Finalizer = "ballast.dev/teardown"

// Annotations that people put on the owner. A request is acted on once for each value; to repeat
// one, add "#" and any new text to it. IDENTITY is [ComponentStatus.Identity].
const (
	// PausedAnnotation, unless it is "false", stops every write but the status.
	PausedAnnotation = "ballast.dev/paused"
	// StartFromAnnotation, MEMBER@IDENTITY, starts a component from another member than its last
	// primary. Writes that never reached that member are lost.
	StartFromAnnotation = "ballast.dev/start-from"
	// ReinitializeAnnotation, IDENTITY, destroys a component's data and starts it empty.
	ReinitializeAnnotation = "ballast.dev/reinitialize"
	// RebuildAnnotation, MEMBER@IDENTITY, gives a replica new volumes, so that it copies the data afresh.
	RebuildAnnotation = "ballast.dev/rebuild"
	// RestartAnnotation, COMPONENT or MEMBER, restarts members as a rollout does. With no name, it
	// restarts every component.
	RestartAnnotation = "ballast.dev/restart"
	// SwitchoverAnnotation, MEMBER or COMPONENT, moves the lead to that member, or to the best one.
	SwitchoverAnnotation = "ballast.dev/switchover"
	// RerunHookAnnotation, COMPONENT/EVENT, runs a failed or a once-only hook again.
	RerunHookAnnotation = "ballast.dev/rerun-hook"
	// SkipHookAnnotation, COMPONENT/EVENT, goes on as if the hook's present run had succeeded.
	SkipHookAnnotation = "ballast.dev/skip-hook"
)

// +kubebuilder:object:generate=false

// Names gives the names of one component's objects.
type Names struct {
	_                  [0]func()
	Cluster, Component string
}

// Workload is the name of the StatefulSet, of its budget, and of the Service that reaches the
// primary, or every member where there is no primary.
func (n Names) Workload() string { return n.Cluster + "-" + n.Component }

// ReplicasService is the name of the Service that reaches the replicas.
func (n Names) ReplicasService() string { return n.Workload() + "-replicas" }

// HeadlessService is the name of the Service that gives each member, ready or not, a DNS name.
func (n Names) HeadlessService() string { return n.Workload() + "-headless" }

// Service is the name of one of [Component.Services].
func (n Names) Service(name string) string { return n.Workload() + "-" + name }

// CredentialsSecret is the name of the generated Secret with the keys username and password.
func (n Names) CredentialsSecret() string { return n.Workload() + "-credentials" }

// InternalSecret is the name of the generated Secret that members use among themselves.
func (n Names) InternalSecret() string { return n.Workload() + "-internal" }

// Member is the name of a member, which is also its pod's.
func (n Names) Member(ordinal int32) string { return n.Workload() + "-" + strconv.Itoa(int(ordinal)) }

// Claim is the name of a member's claim for a volume.
func (n Names) Claim(volume string, ordinal int32) string { return volume + "-" + n.Member(ordinal) }

// Labels returns the labels that all of the component's objects carry, and that select its members.
func (n Names) Labels() map[string]string {
	return map[string]string{ClusterLabel: n.Cluster, ComponentLabel: n.Component}
}

// Ordinal splits the name of a StatefulSet's pod or claim into what precedes the ordinal, and the
// ordinal. It reports false for any other name.
func Ordinal(name string) (prefix string, ordinal int32, ok bool) {
	i := strings.LastIndexByte(name, '-')
	n, err := strconv.ParseInt(name[i+1:], 10, 32)
	if i < 0 || err != nil || strconv.FormatInt(n, 10) != name[i+1:] {
		return "", 0, false
	}
	return name[:i], int32(n), true
}
