// +kubebuilder:object:generate=true

// Package topology describes a stateful system: the [Spec] that its owner asks for, the [Status]
// that reports its state, and the [Names] of its objects. Spec and Status can be embedded in a CRD
// as they are.
//
// A cluster consists of components, such as a ZooKeeper ensemble and the brokers that use it. Each
// [Component] runs as one StatefulSet, whose pods are called members. A component can name an
// engine, which knows how to run one particular system, and can depend on other components. Those
// dependencies decide the order in which components start, update and stop; see [Spec.StartOrder].
//
// The package is pure: it does no I/O and never modifies its inputs.
package topology
