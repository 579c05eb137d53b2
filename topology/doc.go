// +kubebuilder:object:generate=true

// Package topology describes a stateful system: the [Spec] that its owner asks for, the [Status]
// that it is in, and the names of its parts. Both types go into a CRD as they are.
//
// The package is pure: it does no I/O and never modifies its inputs.
package topology
