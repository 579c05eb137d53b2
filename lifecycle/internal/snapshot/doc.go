// Package snapshot is the planner's read-only view of one cluster: the spec, the record and the
// observed objects, validated, rendered and interpreted once.
//
// Nothing that it hands out can change it. A [Cluster] and a [Component] are values with unexported
// fields. Kubernetes objects come wrapped, as an [Object], a [Pod] and so on, and the only way to the
// object itself is a deep copy. Slices and the record are copied on the way out.
//
// A rule that wants to know what follows from a change of the record asks [Component.With] for
// another value, and the one that it was given stays as it was. Only package commit writes the record.
//
// The words for a member's health are defined here, on [Member], and nowhere else.
package snapshot
