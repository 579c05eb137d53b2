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

// Engine teaches Ballast one system. Every function is optional: with only a Name, it is the
// generic engine, whose members have no roles and start together.
type Engine struct {
	_ [0]func()

	// Name is what a component's engine field says.
	Name string

	// The planner calls the next four. They must be pure, and must not modify their arguments.

	// Validate returns the component's errors, under at, its path in the spec.
	Validate func(site Site, at *field.Path) field.ErrorList
	// Preset says how to run a component that Validate accepted.
	Preset func(Site) Preset
	// Interpret reads roles and history from the evidence. During a teardown the Site may hold
	// nothing but names.
	Interpret func(Evidence) Group
	// Amend returns the state objects that must change, as changed copies, or as new objects
	// where they are missing. They are written before any member starts. Use it for settings that
	// live in the engine's state, and to act on Evidence.DataID and Evidence.Chosen.
	Amend func(Evidence) []plan.Object

	// The rest do I/O. Each must be safe to repeat, and must return when its context ends.

	// Probe asks one member about itself.
	Probe func(ctx context.Context, c Conn, member string) (Report, error)
	// Switchover moves the lead from call.Member to call.Successor. It must do nothing if
	// call.Member does not lead. An error means that the outcome is unknown.
	Switchover func(ctx context.Context, c Conn, call plan.Call) error
	// Restart restarts call.Member's server inside its pod, without moving the lead. It must do
	// nothing unless the member's settings call for a restart.
	Restart func(ctx context.Context, c Conn, call plan.Call) error

	// With Join or Leave, members come and go one at a time, and Interpret must give a Roster.
	// Each is called until the roster shows its effect.

	// Admit announces call.Member before it starts, after which it is at least Admitted.
	Admit func(ctx context.Context, c Conn, call plan.Call) error
	// Join makes call.Member Joined, once its pod runs.
	Join func(ctx context.Context, c Conn, call plan.Call) error
	// Leave makes call.Member Absent, before it stops.
	Leave func(ctx context.Context, c Conn, call plan.Call) error
}

// Site is one component in its place.
type Site struct {
	_ [0]func()

	Namespace, Cluster string
	Component          topology.Component
	// Members is how many members there are or are about to be. While a component shrinks, it is
	// more than the spec's replicas.
	Members int32

	// The rest is history. It changes without an edit, so keep it out of the template unless the
	// members must restart for it. A Conn's Site has none of it.

	// Current is how many members there are now.
	Current int32
	// Initialized says that the system has run, so a blank member must join it and not found another.
	Initialized bool
	// Sizes are the numbers of members that a component whose preset updates Together has had, and
	// is about to, in rising order. For any other, only the last one or two are there.
	Sizes []int32
}

// Domain returns the DNS name under which the members have theirs. It leaves out the cluster's
// domain, which a pod's search path adds.
func (s Site) Domain() string { return s.Names().HeadlessService() + "." + s.Namespace + ".svc" }

// Host returns a member's DNS name. It resolves whether or not the member is ready.
func (s Site) Host(ordinal int32) string { return s.Names().Member(ordinal) + "." + s.Domain() }

// Names returns the names of the component's objects.
func (s Site) Names() topology.Names {
	return topology.Names{Cluster: s.Cluster, Component: s.Component.Name}
}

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
	// PrimaryFirst suits primary-replica systems, where a replica that starts alone may take the
	// lead without the newest writes.
	PrimaryFirst Order = "PrimaryFirst"
)

// Preset is how an engine runs a component, before the spec's own fields are laid over it.
type Preset struct {
	_ [0]func()

	// Template must name its main container after the component. A change to it restarts every
	// member, so keep out of it whatever need not.
	Template corev1.PodTemplateSpec
	// Ports are offered by the Services.
	Ports []topology.Port
	// DataPath is where the volume named "data" is mounted. Without such a volume, an emptyDir is.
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
	// OwnEndpoints says that the members write the main Service's Endpoints themselves.
	OwnEndpoints bool

	// Start is the order of a start. The default is Together.
	Start Order
	// Update is Together if members that differ in image, command, variables or files cannot work
	// with each other. Otherwise they restart one at a time, the primary last.
	Update Order
	// Quorum is how many of Site.Current members must be ready for the system to serve. The budget
	// never goes below it. Zero means all of them, or where there is a primary, that one.
	Quorum int32
	// SettingsDelay is the longest that a running member takes to notice changed parameters, and
	// to say whether it needs a restart.
	SettingsDelay time.Duration
	// State lists the objects in which the members keep their shared state. They must carry the
	// component's labels. They are handed to Interpret, and kept or removed with the volumes.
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
	// State holds those of Preset.State that exist.
	State []plan.Object
	// Reports are the results of probes, by member.
	Reports map[string]Report

	// DataID is the Group.DataID under which data is known to exist, or empty. If the engine's
	// state has lost it, Amend should put it back, or blank members would start an empty system.
	DataID string
	// Chosen is a member that a person has told to lead, although it may lag. Amend should lift
	// whatever would hold it back.
	Chosen string
}

// DialFunc opens a connection to a pod's address.
type DialFunc func(ctx context.Context, network, address string) (net.Conn, error)

// Conn is what an engine needs to reach a component's members.
type Conn struct {
	_ [0]func()

	Site Site
	Pods []*corev1.Pod
	Dial DialFunc
	// Secret reads one key of a Secret in the component's namespace. It may cost a request to
	// the API server, so a probe that runs on a settled cluster should do without.
	Secret func(ctx context.Context, name, key string) (string, error)
}
