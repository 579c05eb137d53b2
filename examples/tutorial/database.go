// This program is an operator that runs a replicated PostgreSQL for each Database.
//
// +kubebuilder:object:generate=true
// +groupName=tutorial.example.com
// +versionName=v1
package main

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"

	"github.com/ballast-k8s/ballast/topology"
)

// Database is a PostgreSQL primary with its replicas.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Primary",type=string,JSONPath=`.status.components[0].primary`
type Database struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec DatabaseSpec `json:"spec"`
	// +optional
	Status topology.Status `json:"status,omitzero"`
}

// DatabaseSpec is what your users may set.
type DatabaseSpec struct {
	// Image contains Patroni and PostgreSQL.
	Image string `json:"image"`
	// Instances counts the primary and the replicas.
	// +kubebuilder:validation:Minimum=1
	Instances int32 `json:"instances"`
	// StorageGiB is the size of each instance's volume.
	// +kubebuilder:validation:Minimum=1
	StorageGiB int32 `json:"storageGiB"`
	// Stopped removes the pods and keeps the data.
	// +optional
	Stopped bool `json:"stopped,omitempty"`
}

// DatabaseList is a list of Databases.
//
// +kubebuilder:object:root=true
type DatabaseList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Database `json:"items"`
}

// addToScheme registers Database and the built-in kinds that Ballast creates.
func addToScheme(scheme *runtime.Scheme) error {
	version := schema.GroupVersion{Group: "tutorial.example.com", Version: "v1"}
	scheme.AddKnownTypes(version, &Database{}, &DatabaseList{})
	metav1.AddToGroupVersion(scheme, version)
	return clientgoscheme.AddToScheme(scheme)
}
