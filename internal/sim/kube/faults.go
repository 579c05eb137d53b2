package kube

import (
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Faults describes what is wrong with containers and volumes. The functions may be nil. They are
// called again after every change, and must not call the server.
type Faults struct {
	Images map[string]ImageFault
	// CrashLoops are the pods whose first container crashes, also after they are created again.
	// OOMKills are those in which it runs out of memory.
	CrashLoops, OOMKills map[client.ObjectKey]bool
	// SidecarCrashes are the pods whose other containers crash. Init containers are not among those.
	SidecarCrashes map[client.ObjectKey]bool
	// Pull simulates the registries. An error's text appears in the container's status.
	Pull func(pod *corev1.Pod, image string) error
	// Exit gives the exit code of a container that runs to its end: an init container, or one in a
	// pod whose restart policy is not Always. The default is 0.
	Exit func(pod *corev1.Pod, container string) int32
	// Classes is keyed by the name of a storage class.
	Classes map[string]ClassFault
}

// ImageFault is what is wrong with an image. The zero value means no fault.
type ImageFault int

// The faults of an image.
const (
	Unpullable ImageFault = iota + 1
	// Crashes makes a container exit with code 1.
	Crashes
	// Hangs makes a container neither end nor become ready.
	Hangs
	// OutOfMemory makes a container get killed with code 137.
	OutOfMemory
)

// ClassFault is what is wrong with the driver of a storage class. The zero value means no fault. To
// make a class refuse expansion, create a StorageClass without allowVolumeExpansion, as in
// Kubernetes.
type ClassFault int

// The faults of a storage class.
const (
	// NeverBinds leaves new PVCs pending.
	NeverBinds ClassFault = iota + 1
	// NeverGrows accepts a larger request but never fulfils it.
	NeverGrows
	// GrowsOffline grows a file system only for a pod that was created after the volume grew.
	GrowsOffline
)

func noFaults() Faults {
	return Faults{
		Images: map[string]ImageFault{}, Classes: map[string]ClassFault{},
		CrashLoops: map[client.ObjectKey]bool{}, OOMKills: map[client.ObjectKey]bool{}, SidecarCrashes: map[client.ObjectKey]bool{},
	}
}
