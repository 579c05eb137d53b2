// Package v1alpha1 holds Etcd and SharedEtcd, the addon's kinds. They offer a few fields of their own, and none of Ballast's spec.
//
// +kubebuilder:object:generate=true
// +groupName=addons.example.com
package v1alpha1

import (
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ballast-k8s/ballast/topology"
)

// GroupVersion is the API group and version of this package's kinds.
var GroupVersion = schema.GroupVersion{Group: "addons.example.com", Version: "v1alpha1"}

// Etcd is an etcd cluster.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.members,statuspath=.status.members
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Members",type=integer,JSONPath=`.status.members`
// +kubebuilder:printcolumn:name="Leader",type=string,JSONPath=`.status.components[0].primary`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Etcd struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec EtcdSpec `json:"spec"`
	// +optional
	Status EtcdStatus `json:"status,omitzero"`
}

// EtcdSpec is what should run.
type EtcdSpec struct {
	// Image must have etcd 3.4 or later on its path.
	Image string `json:"image"`

	// Members is the number of voting members. They are added and removed one at a time.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=9
	Members int32 `json:"members"`

	// Storage is the size of each member's volume.
	Storage resource.Quantity `json:"storage"`

	// Stopped takes every member down, and keeps the data.
	// +optional
	Stopped bool `json:"stopped,omitempty"`

	// TerminationPolicy says what deleting this object removes. The default, Halt, keeps the data.
	// +optional
	TerminationPolicy topology.TerminationPolicy `json:"terminationPolicy,omitempty"`

	// Clients lists who may connect, besides the controller. The default is every pod in the
	// namespace. A client has full access, because the addon sets up neither users nor TLS.
	// +optional
	Clients []networkingv1.NetworkPolicyPeer `json:"clients,omitempty"`
}

// EtcdStatus is Ballast's status, with a field of the addon's own beside it.
type EtcdStatus struct {
	topology.Status `json:",inline"`

	// Members is how many members are ready.
	// +optional
	Members int32 `json:"members"`
}

// EtcdList is a list of Etcds.
//
// +kubebuilder:object:root=true
type EtcdList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Etcd `json:"items"`
}

// AddToScheme registers this package's kinds.
func AddToScheme(s *runtime.Scheme) error {
	s.AddKnownTypes(GroupVersion, &Etcd{}, &EtcdList{}, &SharedEtcd{}, &SharedEtcdList{})
	metav1.AddToGroupVersion(s, GroupVersion)
	return nil
}
