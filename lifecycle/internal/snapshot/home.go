package snapshot

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/topology"
)

// A cluster's objects are found by their namespace, and by labels in its domain. With another of either, the
// operator would see none of them, leave them behind, and begin an empty cluster. So the owner remembers both.

// Namespace returns that of the cluster's objects.
func (s *scope) Namespace() string { return cmp.Or(s.in.Namespace, s.in.Owner.Namespace) }

// Key returns a label's, a request's or the finalizer's key in the cluster's domain.
func (s *scope) Key(key string) string { return s.in.Builder.Domain.Key(key) }

// Domain returns that of the cluster's labels.
func (c Cluster) Domain() topology.Domain { return c.in.Builder.Domain }

// OwnerElsewhere reports whether the owner is in another namespace, where no ownerReference of a child can reach it.
func (c Cluster) OwnerElsewhere() bool {
	return c.in.Owner.Namespace != "" && c.in.Owner.Namespace != c.Namespace()
}

// OwnerAnnotations returns those that Ballast keeps on the owner. One that it should lack is empty.
func (c Cluster) OwnerAnnotations() map[string]string {
	annotations := map[string]string{objects.ManagedAs: c.ManagedAs(), objects.LabelDomain: string(c.Domain()), objects.ChildrenIn: ""}
	if c.Namespace() != c.in.Owner.Namespace {
		annotations[objects.ChildrenIn] = c.Namespace()
	}
	return annotations
}

// HomeErr says why the cluster's objects cannot be looked for. The snapshot then holds nothing.
func (c Cluster) HomeErr() error {
	owner := c.Owner()
	if c.in.Namespace == "" && c.in.Owner.Namespace == "" && owner.Name() != "" {
		return fmt.Errorf("%s has no namespace, and Desired.Namespace names none for its objects", owner.Name())
	}
	if problems := validation.IsDNS1123Label(c.in.Namespace); c.in.Namespace != "" && len(problems) > 0 {
		return fmt.Errorf("%s: %q is not valid: %s", c.in.Fields.Of("namespace"), c.in.Namespace, problems[0])
	}
	if err := c.in.Builder.DomainErr(); err != nil || owner.Annotation(objects.ManagedAs) != c.ManagedAs() {
		return err
	}
	if was := cmp.Or(owner.Annotation(objects.ChildrenIn), c.in.Owner.Namespace); was != c.Namespace() {
		return fmt.Errorf("%s: the objects of %s are in %q, and cannot move to %q", c.in.Fields.Of("namespace"), owner.Name(), was, c.Namespace())
	}
	if was := topology.Domain(owner.Annotation(objects.LabelDomain)); was != c.Domain() {
		return fmt.Errorf("the objects of %s have the label %s, and Planner.Domain would look for %s",
			owner.Name(), was.Key(topology.ClusterLabel), c.Key(topology.ClusterLabel))
	}
	return nil
}

// ComponentOf returns the name of the component that an object is labelled with.
func (s *scope) ComponentOf(o Object) string {
	return cmp.Or(o.Label(s.Key(topology.ComponentLabel)), o.Label(s.Key(objects.HelperOf)))
}

// IsHelper reports whether an object is a hook's or a check's, and so no member.
func (s *scope) IsHelper(o Object) bool { return o.Label(s.Key(objects.HelperOf)) != "" }

// IsBackup reports whether an object is marked as a backup.
func (s *scope) IsBackup(o Object) bool {
	_, marked := o.meta().GetLabels()[s.Key(topology.BackupLabel)]
	return marked
}

// HasLabel reports whether an object has the cluster's label, and so shows in a listing.
func (s *scope) HasLabel(o Object) bool {
	return o.Exists() && o.Label(s.Key(topology.ClusterLabel)) == s.in.Owner.Name
}
