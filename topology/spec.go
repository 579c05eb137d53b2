package topology

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/ballast-k8s/ballast/images"
)

// Spec is a cluster: one or more components that start, stop and are deleted together.
type Spec struct {
	// Components are the parts of the system. Each becomes one StatefulSet.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=128
	Components []Component `json:"components,omitempty"`

	// External lists dependencies that run elsewhere, for dependsOn to name.
	// +optional
	// +kubebuilder:validation:MaxItems=128
	External []External `json:"external,omitempty"`

	// Images says where every image of the cluster comes from.
	// +optional
	Images images.Policy `json:"images,omitempty,omitzero"`

	// CommonMetadata is put on every object of the cluster, its pods and PVCs included. A change restarts no
	// member. An object's own label or annotation of the same key stays.
	// +optional
	CommonMetadata Metadata `json:"commonMetadata,omitempty,omitzero"`

	// Stopped takes every pod down, in a safe order. Volumes, credentials and engine state stay.
	// +optional
	Stopped bool `json:"stopped,omitempty"`

	// TerminationPolicy says what deleting the cluster removes: DoNotTerminate, Halt (the
	// default), Delete or WipeOut.
	// +optional
	TerminationPolicy TerminationPolicy `json:"terminationPolicy,omitempty"`

	// CordonPolicy says what happens when the primary's node is cordoned: Ignore (the default) or
	// Switchover.
	// +optional
	CordonPolicy CordonPolicy `json:"cordonPolicy,omitempty"`

	// MaintenanceWindows limit when rollouts may restart members. If there are none, rollouts may run
	// at any time. Stops, repairs, drains and user requests never wait for a window.
	// +optional
	// +kubebuilder:validation:MaxItems=64
	MaintenanceWindows []MaintenanceWindow `json:"maintenanceWindows,omitempty"`

	// AutoRollback restores the last known good revision of the template if a member has not become
	// ready on a new one by the progress deadline. The cluster is then Blocked until the spec
	// changes.
	// +optional
	AutoRollback bool `json:"autoRollback,omitempty"`

	// ProgressDeadline is how long a wait may last before the cluster is reported as Blocked. Nothing
	// that works is given up when the deadline passes. The default is 10m.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^([0-9]{1,5}(\.[0-9]{1,9})?(ms|s|m|h)){1,3}$`
	ProgressDeadline *metav1.Duration `json:"progressDeadline,omitempty"`
}

// Deadline returns ProgressDeadline, or its default.
func (s Spec) Deadline() time.Duration {
	if s.ProgressDeadline == nil || s.ProgressDeadline.Duration <= 0 {
		return 10 * time.Minute
	}
	return s.ProgressDeadline.Duration
}

// +kubebuilder:validation:Enum=DoNotTerminate;Halt;Delete;WipeOut

// TerminationPolicy says what deleting a cluster removes. The empty value means [Halt].
type TerminationPolicy string

// The termination policies, from the one that keeps most to the one that keeps least.
const (
	// DoNotTerminate blocks the deletion and keeps the system running.
	DoNotTerminate TerminationPolicy = "DoNotTerminate"
	// Halt removes the workloads. It keeps volumes, credentials, engine state and the record,
	// so that a cluster of the same name comes back with its data.
	Halt TerminationPolicy = "Halt"
	// Delete removes everything but the backups: those in a repository, and the objects that carry [BackupLabel].
	Delete TerminationPolicy = "Delete"
	// WipeOut removes everything.
	WipeOut TerminationPolicy = "WipeOut"
)

// Known reports whether p is empty or one of the policies above.
func (p TerminationPolicy) Known() bool {
	return p == "" || p == DoNotTerminate || p == Halt || p == Delete || p == WipeOut
}

// +kubebuilder:validation:Enum=Ignore;Switchover

// CordonPolicy says what happens when the primary's node is cordoned. The empty value means
// [CordonIgnore].
type CordonPolicy string

// The cordon policies. With either policy, a drain taint on the primary's node causes a switchover.
const (
	// CordonIgnore leaves the primary where it is. A drain still completes.
	CordonIgnore CordonPolicy = "Ignore"
	// CordonSwitchover switches over to a member on a node that is not cordoned, if one can become
	// primary.
	CordonSwitchover CordonPolicy = "Switchover"
)

// Component is a set of identically configured members, run by one StatefulSet.
type Component struct {
	// Name is a DNS label, unique in the cluster. The main container has this name.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`

	// Engine names the system that the component runs. Without one, the component is generic.
	// It cannot change once the component exists.
	// +optional
	Engine string `json:"engine,omitempty"`

	// Image is the main container's image.
	// +optional
	// +kubebuilder:validation:Pattern=`^\S*$`
	Image string `json:"image,omitempty"`

	// Replicas is the number of members. The default is 1. To run no pod, set the cluster's stopped.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000
	Replicas *int32 `json:"replicas,omitempty"`

	// Resources are the main container's requests and limits.
	// +optional
	Resources corev1.ResourceRequirements `json:"resources,omitempty,omitzero"`

	// Command replaces the main container's command.
	// +optional
	Command []string `json:"command,omitempty"`

	// Env is added to the main container. A variable replaces the engine's of the same name.
	// +optional
	// +kubebuilder:validation:MaxItems=1024
	Env []corev1.EnvVar `json:"env,omitempty"`

	// Ports are exposed on the main container and on the Services, in addition to the engine's ports.
	// +optional
	// +kubebuilder:validation:MaxItems=128
	Ports []Port `json:"ports,omitempty"`

	// Services are created in addition to the main, -replicas and -headless Services.
	// +optional
	// +kubebuilder:validation:MaxItems=64
	Services []Service `json:"services,omitempty"`

	// PublishPeerPorts lists every port of the main container in the headless Service, including those that
	// only the members and the operator use. A service mesh with strict mutual TLS needs that.
	// +optional
	PublishPeerPorts bool `json:"publishPeerPorts,omitempty"`

	// Storage is shorthand for one volume named "data", mounted where the engine keeps its data.
	// +optional
	Storage *resource.Quantity `json:"storage,omitempty"`

	// Volumes lists persistent volumes. Each member gets its own PVC for each of them. To add or remove one
	// once the component exists, set ReplaceVolumes.
	// +optional
	// +kubebuilder:validation:MaxItems=64
	Volumes []Volume `json:"volumes,omitempty"`

	// ReplaceVolumes lets another storage class, a smaller size or another set of volumes take effect. The members
	// then give up their volumes one at a time, and copy the data from the others.
	// +optional
	ReplaceVolumes bool `json:"replaceVolumes,omitempty"`

	// Files appear in every container. A change restarts the members, unless the file is live.
	// +optional
	// +kubebuilder:validation:MaxItems=256
	Files []File `json:"files,omitempty"`

	// RestartOn lists your own Secrets and ConfigMaps. A change to any of them restarts the members.
	// +optional
	// +kubebuilder:validation:MaxItems=64
	RestartOn []Source `json:"restartOn,omitempty"`

	// BlockDrains prevents the eviction of the component's pod while the component has only one
	// member.
	// +optional
	BlockDrains bool `json:"blockDrains,omitempty"`

	// CredentialsSecret names your own Secret with the keys username and password. Ballast never
	// changes or deletes it. If it is not set, credentials are generated for an engine that needs
	// them. An edit of its password is carried into the system, and then the members restart.
	// +optional
	CredentialsSecret string `json:"credentialsSecret,omitempty"`

	// TLS encrypts the connections of clients, members and the operator.
	// +optional
	TLS *TLS `json:"tls,omitempty"`

	// Backup has the component backed up.
	// +optional
	Backup *Backup `json:"backup,omitempty"`

	// RestoreFrom has a new component begin with the data of a backup. It has no effect on one that has data.
	// +optional
	RestoreFrom *RestoreSource `json:"restoreFrom,omitempty"`

	// Parameters are the engine's settings. Nested keys are joined with dots.
	// +optional
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	Parameters Parameters `json:"parameters,omitempty"`

	// DependsOn names the components and external dependencies whose addresses this component
	// receives. It starts and is updated after them, and stops before them.
	// +optional
	// +kubebuilder:validation:MaxItems=256
	DependsOn []string `json:"dependsOn,omitempty"`

	// StopBefore names components that stop only after this one has, even if they depend on it.
	// +optional
	// +kubebuilder:validation:MaxItems=128
	StopBefore []string `json:"stopBefore,omitempty"`

	// RoleLabel gives a generic component a primary and replicas. With an engine and OwnTemplate, it names the
	// label in which the members publish their role.
	// +optional
	RoleLabel *RoleLabel `json:"roleLabel,omitempty"`

	// Hooks are commands that run as Jobs, at moments in the component's life.
	// +optional
	// +kubebuilder:validation:MaxItems=11
	Hooks []Hook `json:"hooks,omitempty"`

	// HelperMetadata is put on the pods of hooks, image pull checks and volume checks. It overrides the label
	// and the annotation by which they refuse a service mesh's sidecar.
	// +optional
	HelperMetadata Metadata `json:"helperMetadata,omitempty,omitzero"`

	// Template is a pod template, merged over the engine's as kubectl merges a strategic patch.
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	Template *runtime.RawExtension `json:"template,omitempty"`

	// OwnTemplate says that Template is the whole pod template. The engine then only observes the members and
	// calls them, and their Services, Secrets and RBAC are yours. It cannot change once the component exists.
	// +optional
	OwnTemplate bool `json:"ownTemplate,omitempty"`

	// Names replaces the names of the component's objects. They cannot change once the component exists.
	// +optional
	Names ObjectNames `json:"names,omitempty,omitzero"`

	// Adopt takes over the StatefulSet in Names, which needs OwnTemplate. For as long as it is set, a change to
	// that StatefulSet by anyone else blocks the cluster, and is not undone.
	// +optional
	Adopt *Adoption `json:"adopt,omitempty"`
}

// Size returns Replicas, or its default.
func (c Component) Size() int32 {
	if c.Replicas == nil {
		return 1
	}
	return *c.Replicas
}

// AllVolumes returns Volumes, preceded by the one that Storage stands for.
func (c Component) AllVolumes() []Volume {
	if c.Storage == nil {
		return c.Volumes
	}
	return append([]Volume{{Name: DataVolume, Size: *c.Storage}}, c.Volumes...)
}

// DataVolume is the name of the volume that holds the engine's data.
const DataVolume = "data"

// Volume is persistent storage, for which each member gets its own PVC.
type Volume struct {
	// Name is a DNS label, unique in the component.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`

	// Size is the storage to request. It can grow, and with the component's replaceVolumes, shrink.
	Size resource.Quantity `json:"size"`

	// MountPath is where the main container mounts it. The default is the engine's data path
	// for the volume named "data", and /<name> for any other.
	// +optional
	// +kubebuilder:validation:Pattern=`^(/|$)`
	MountPath string `json:"mountPath,omitempty"`

	// StorageClassName is the PVC's storage class. The default is the Kubernetes cluster's default
	// class.
	// +optional
	StorageClassName *string `json:"storageClassName,omitempty"`
}
