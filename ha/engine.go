package ha

import (
	"context"
	"net"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// Engine adapts one system to Ballast. Every function is optional. An Engine with only a Name is
// the generic engine, whose members have no roles and start together.
type Engine struct {
	_ [0]func()

	// Name is what a component's engine field says.
	Name string

	// The planner calls the next five functions. They must be pure and must not modify their
	// arguments.

	// Validate returns the errors in the component. at is the component's path in the spec.
	Validate func(site Site, at *field.Path) field.ErrorList
	// ValidateTemplate returns what the main container of a component's own template lacks; see
	// [topology.Component.OwnTemplate]. An engine without it runs on its preset alone, and adopts nothing.
	ValidateTemplate func(main corev1.Container, at *field.Path) field.ErrorList

	// Preset says how to run a component that Validate accepted. For one with its own template, Ballast
	// leaves out Template, DataPath, Objects, Username, InternalKeys and Roles.
	Preset func(Site) Preset
	// PresetChanges lists the revisions of the preset after the first, oldest first, so the first entry is
	// revision 2. To change what Preset renders, add one, and go on rendering the earlier revisions byte
	// for byte as Site.PresetRevision asks. A running component takes the newest with its next rollout.
	PresetChanges []PresetChange
	// Interpret derives the members' roles and history from the evidence. During a teardown, the Site
	// may hold only names.
	Interpret func(Evidence) Group
	// Amend returns the state objects that must change, as changed copies, or as new objects
	// where they are missing. They are written before any member starts. Use it for settings that
	// live in the engine's state, and to act on Evidence.DataID and Evidence.Chosen.
	Amend func(Evidence) []plan.Object

	// The remaining functions do I/O. Each must be safe to repeat, and must return when its context
	// ends.

	// Probe asks one member about itself. An engine that has a Probe and no Interpret learns roles only by
	// probing: Ballast then probes every member, publishes the label in Preset.Roles, and gives the pods
	// the last primary in BALLAST_PRIMARY and BALLAST_PRIMARY_HOST.
	Probe func(ctx context.Context, c Conn, member string) (Report, error)
	// Switchover makes call.Successor the primary in place of call.Member. It must do nothing if
	// call.Member is not the primary. An error means that the outcome is unknown.
	Switchover func(ctx context.Context, c Conn, call plan.Call) error
	// Restart restarts call.Member's server inside its pod, without changing the primary. It must do
	// nothing unless the member's settings require a restart.
	Restart func(ctx context.Context, c Conn, call plan.Call) error
	// Checkpoint does ahead of time what would make call.Member slow to stop. It is called before a [Proxy] holds
	// the clients for one of the two above, and they go ahead even if it fails.
	Checkpoint func(ctx context.Context, c Conn, call plan.Call) error

	// If Join or Leave is set, members are added and removed one at a time, and Interpret must return
	// a Roster. Each function is called repeatedly until the roster shows its effect.

	// Admit registers call.Member before it starts. Afterwards the member is at least Admitted.
	Admit func(ctx context.Context, c Conn, call plan.Call) error
	// Join makes call.Member Joined, once its pod runs.
	Join func(ctx context.Context, c Conn, call plan.Call) error
	// Leave makes call.Member Absent, before it stops.
	Leave func(ctx context.Context, c Conn, call plan.Call) error

	// TLS is nil for an engine that refuses the field tls.
	TLS *TLS
	// Credentials is nil for an engine whose passwords only a hook can change.
	Credentials *Credentials

	// Backups is nil for an engine that is backed up by hooks, if at all.
	Backups *Backups
	// Proxy is nil for an engine that holds no clients.
	Proxy *Proxy
	// Upgrades is nil for an engine whose data never has to be converted.
	Upgrades *Upgrades
}

// PresetChange is one revision of an engine's preset.
type PresetChange struct {
	_ [0]struct{}

	// Summary says what the revision changes. It completes "the new preset …", as in "keeps a lagging
	// replica in its Service".
	Summary string
	// Safety means that a component on an earlier revision gets a warning.
	Safety bool
}

// Site is one component together with its context: its namespace, its cluster and its history.
type Site struct {
	_ [0]func()

	Namespace, Cluster string
	Component          topology.Component
	// LabelDomain is the planner's. [Site.Names] applies it.
	LabelDomain topology.Domain
	// Members is how many members there are or are about to be. While a component shrinks, it is
	// more than the spec's replicas.
	Members int32

	// The remaining fields describe the component's history. They change without an edit of the spec,
	// so keep them out of the pod template unless the members must restart when they change. They are
	// not set in a Conn's Site.

	// Current is how many members there are now.
	Current int32
	// Initialized means that the system has run before, so an empty member must join it rather than
	// bootstrap a new one.
	Initialized bool
	// Sizes lists the member counts that the component has had or is about to have, in ascending
	// order. The list is complete only if the preset's Update is Together. Otherwise it holds just
	// the last one or two.
	Sizes []int32
	// PresetRevision is the revision of the preset to render; see Engine.PresetChanges. Zero means 1.
	PresetRevision int
	// TLS is the mode to render: one of the engine's steps, or none. A member's own is [TLSModeOf] its pod.
	TLS TLSMode

	// Archive is the one folder of the repository that the members may write, if there is one; see [Backups].
	Archive string
	// DependencySecret names the credentials Secret of the first of DependsOn, if that has one.
	DependencySecret string
}

// Domain returns the DNS domain of the members' host names. It omits the Kubernetes cluster's
// domain, which a pod's search path adds.
func (s Site) Domain() string { return s.Names().HeadlessService() + "." + s.Namespace + ".svc" }

// Host returns a member's DNS name. It resolves whether or not the member is ready.
func (s Site) Host(ordinal int32) string { return s.Names().Member(ordinal) + "." + s.Domain() }

// Names returns the names of the component's objects.
func (s Site) Names() topology.Names { return s.Component.NamesIn(s.Cluster, s.LabelDomain) }

// CredentialsSecret returns the name of the Secret with the keys username and password: the
// user's own, or the generated one.
func (s Site) CredentialsSecret() string {
	if s.Component.CredentialsSecret != "" {
		return s.Component.CredentialsSecret
	}
	return s.Names().CredentialsSecret()
}

// Order is the order in which members start. They stop in the reverse order.
type Order string

// The orders.
const (
	// Together suits quorum systems, where a member that starts alone waits for the others.
	Together Order = "Together"
	// PrimaryFirst suits primary-replica systems, where a replica that starts alone may become
	// primary without the newest writes.
	PrimaryFirst Order = "PrimaryFirst"
)

// Preset is an engine's default way to run a component. The fields of the spec are merged over it.
type Preset struct {
	_ [0]func()

	// Template is the pod template. Its main container must be named after the component. Any change
	// to it restarts every member, so leave out settings that can change without a restart.
	Template corev1.PodTemplateSpec
	// Ports are exposed by the Services.
	Ports []topology.Port
	// DataPath is where the volume named "data" is mounted. If the component has no such volume, an
	// emptyDir is mounted there.
	DataPath string
	// Objects are further objects that the members need, such as their RBAC.
	Objects []plan.Object

	// Username, if set, asks for a generated credentials Secret, unless the spec names its own.
	Username string
	// InternalKeys, if set, asks for a generated Secret with these keys, for the members alone.
	InternalKeys []string

	// Roles is the label by which members publish their role. Without it, the main Service
	// reaches every member.
	Roles RoleLabel
	// OwnEndpoints means that the members write the main Service's Endpoints themselves.
	OwnEndpoints bool

	// Start is the order of a start. The default is Together.
	Start Order
	// Update is Together if members that differ in image, command, variables or files cannot work
	// with each other. Otherwise they restart one at a time, the primary last.
	Update Order
	// Quorum is how many of Site.Current members must be ready for the system to serve. The
	// PodDisruptionBudget never allows fewer. Zero means all members, or just the primary if the
	// system has one.
	Quorum int32
	// FixedMembers means that the pod template lists the members. Admit, Join and Leave are then not called, and
	// the size changes together with the template: by one member at a time, unless Update is Together.
	FixedMembers bool

	// SoleCopies, if set, says why any member may hold the only copy of some data although all the others
	// are healthy. Ballast then gives up the volumes of no member that works.
	SoleCopies string
	// Refills means that a member with empty volumes copies the data from the others by itself. Only then can
	// [topology.Component.ReplaceVolumes] be set.
	Refills bool
	// HoldsClients means that the engine's Proxy is to be called.
	HoldsClients bool
	// SettingsDelay is the longest time that a running member takes to notice changed parameters and
	// report whether it needs a restart.
	SettingsDelay time.Duration
	// ConfirmsSettings means that a probe returns an [Inspection], at the latest after a few tries. After a change
	// of the parameters, Ready then waits for each member's, and a rollout begins without waiting out SettingsDelay.
	ConfirmsSettings bool
	// ProbeInterval is the longest time between two probes, for as long as there are members to probe. It
	// bounds how late a failover or a sickness is seen that no Kubernetes object shows. The default is 10
	// seconds.
	ProbeInterval time.Duration
	// State lists the objects in which the members keep their shared state. They must carry the
	// component's labels. They are passed to Interpret, and are kept or deleted together with the
	// volumes.
	State []plan.Ref
}

// RoleLabel is a pod label that tells a member's role.
type RoleLabel struct {
	_ [0]struct{}

	Key string
	// Primary and Replica are the label's values for those roles.
	Primary, Replica string
}

// Evidence is what has been observed of one component.
type Evidence struct {
	_ [0]func()

	Site Site
	// Pods are in the order of their ordinals.
	Pods []*corev1.Pod
	// State holds the objects in Preset.State that exist.
	State []plan.Object
	// Reports are the results of probes, by member.
	Reports map[string]Report

	// DataID is the Group.DataID of the data that is known to exist, or empty. If the engine's state
	// has lost it, Amend should restore it. Otherwise empty members would bootstrap a new system.
	DataID string
	// Chosen is a member that a user has chosen to become primary, even though it may lag. Amend
	// should remove whatever would prevent its promotion.
	Chosen string
	// Unconfirmed is set from a change of the parameters until the members have confirmed it, if the preset
	// ConfirmsSettings. Amend may then add what a probe needs to tell the new settings from the old.
	Unconfirmed bool
	// Switchover has From and To set from when Ballast has recorded a switchover until that is over. Amend
	// may prepare it, as by making To synchronous, and the engine's Switchover is not called while
	// Interpret says that To cannot lead. Amend must undo all that once the field is empty again.
	//
	// With the reason [plan.UpgradeData], no switchover follows. The members stop, and To must then have every
	// write that was acknowledged.
	Switchover Move
	// Stopping is set from the plan that stops the replicas until the next start. A failover at that moment has Ballast
	// stop the new primary in their place, so Amend should let no member be promoted that lacks a write.
	Stopping bool
	// Converted is set, with no member running, once an upgrade or its way back has put other data on the volumes. Amend
	// must have the state name DataID, and forget its history and its last primary.
	Converted bool
}

// DialFunc opens a connection to a pod's address.
type DialFunc func(ctx context.Context, network, address string) (net.Conn, error)

// Conn is what an engine needs to reach a component's members.
type Conn struct {
	_ [0]func()

	Site Site
	Pods []*corev1.Pod
	Dial DialFunc
	// Secret reads one key of a Secret in the component's namespace. It may cost a request to the API
	// server, so avoid it in a probe that runs on a settled cluster.
	Secret func(ctx context.Context, name, key string) (string, error)
	// Rotation has the keys of the credentials Secret and of the internal one, while the passwords are being changed.
	Rotation map[string]Password
}
