package snapshot

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/render"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// Owner returns the metadata of the custom resource that the cluster is planned for.
func (c Cluster) Owner() Object { return ObjectOf(&c.in.Owner) }

// OwnerKind returns the owner's Kind.group.
func (c Cluster) OwnerKind() string { return c.in.Owner.GroupVersionKind().GroupKind().String() }

// OwnerNamespace returns the owner's namespace as the record keeps it: empty unless the owner is elsewhere.
func (c Cluster) OwnerNamespace() string {
	return lo.Ternary(c.OwnerElsewhere(), c.in.Owner.Namespace, "")
}

// Subject returns the owner's namespace, if it has one, and name.
func (c Cluster) Subject() string { return path.Join(c.in.Owner.Namespace, c.in.Owner.Name) }

// Paused reports whether a person has stopped every write but the status.
func (c Cluster) Paused() bool {
	value, set := c.Owner().LookupAnnotation(c.Key(topology.PausedAnnotation))
	return set && !strings.EqualFold(value, "false")
}

// HasFinalizer reports whether the owner has Ballast's finalizer.
func (c Cluster) HasFinalizer() bool {
	return slices.Contains(c.in.Owner.Finalizers, c.Key(topology.Finalizer))
}

// ManagedAs returns the value that the owner's managed-as annotation should have.
func (c Cluster) ManagedAs() string { return c.in.Owner.Name + "/" + string(c.in.Owner.UID) }

// OwnerRestored reports whether the owner was managed before, under another UID.
func (c Cluster) OwnerRestored() bool {
	was := c.Owner().Annotation(objects.ManagedAs)
	return strings.HasPrefix(was, c.in.Owner.Name+"/") && was != c.ManagedAs()
}

// MarkerRef names the ConfigMap that detects an orphan deletion. It is where its ownerReference reaches the owner.
func (c Cluster) MarkerRef() plan.Ref {
	return objects.ConfigMap.Ref(cmp.Or(c.in.Owner.Namespace, c.Namespace()), render.MarkerName(c.in.Owner.Name, c.Domain()))
}

// markerNeeds asks by name for a marker that no listing shows.
func (c Cluster) markerNeeds() []plan.Need {
	if !c.OwnerElsewhere() {
		return nil
	}
	return []plan.Need{{Ref: c.MarkerRef(), From: lo.Ternary(c.Deleting(), plan.Live, plan.Cached)}}
}

// RenderedMarker returns the marker as it should be.
func (c Cluster) RenderedMarker() Object {
	return ObjectOf(render.Marker(c.MarkerRef().Namespace, &c.in.Owner, c.Domain(), c.in.Spec.CommonMetadata))
}

// WantsOwnerReferences reports whether the objects that are safe to collect are to have the owner as theirs.
func (c Cluster) WantsOwnerReferences() bool { return c.in.OwnerReferences && !c.OwnerElsewhere() }

// ControllerReference returns an ownerReference to the owner. Where that could not reach it, it is to the record.
func (c Cluster) ControllerReference() metav1.OwnerReference {
	o := lo.Ternary(c.OwnerElsewhere() && c.configMap.Exists(), c.configMap, c.Owner())
	return metav1.OwnerReference{APIVersion: o.Ref().APIVersion, Kind: o.Ref().Kind, Name: o.Name(), UID: o.UID(), Controller: new(true)}
}

// Termination returns the spec's policy whenever that one field can be trusted, and otherwise the record's.
func (c Cluster) Termination() topology.TerminationPolicy {
	policy := c.in.Spec.TerminationPolicy
	if !policy.Known() || policy == "" && !c.HasSpec() {
		policy = c.stored.Termination
	}
	return cmp.Or(policy, topology.Halt)
}

// Deleting reports whether the owner is being deleted.
func (c Cluster) Deleting() bool { return c.Owner().Terminating() }

// DeletionHeld reports whether the termination policy holds the owner's deletion up.
func (c Cluster) DeletionHeld() bool {
	return c.Deleting() && c.Termination() == topology.DoNotTerminate
}

// TearingDown reports whether the owner is being deleted, and the policy lets that go on.
func (c Cluster) TearingDown() bool { return c.Deleting() && !c.DeletionHeld() }

// Orphaned reports whether the deletion asked to leave everything in place. The garbage collector
// disowns the marker before it takes its own finalizer off, so one of the two always shows.
func (c Cluster) Orphaned() bool {
	marker := c.Object(c.MarkerRef())
	return slices.Contains(c.in.Owner.Finalizers, metav1.FinalizerOrphanDependents) ||
		marker.Exists() && marker.WrittenFor() == c.in.Owner.UID && len(marker.OwnerReferences()) == 0
}

// BackupKinds returns the further kinds that the WipeOut policy searches for backups.
func (c Cluster) BackupKinds() []objects.Kind {
	return lo.Map(c.in.BackupKinds, func(gvk schema.GroupVersionKind, _ int) objects.Kind {
		return objects.Kind(gvk.GroupVersion().String() + "/" + gvk.Kind)
	})
}
