package kube

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/internal/sim/apiserver"
)

// collectGarbage carries out the three kinds of cascading deletion.
func (c *Cluster) collectGarbage() {
	for _, k := range c.API.Kinds() {
		for _, obj := range c.API.List(k) {
			if len(obj.GetOwnerReferences()) > 0 {
				c.collect(k, obj)
			}
		}
	}
	for _, k := range c.API.Kinds() {
		for _, obj := range c.API.List(k) {
			for _, finalizer := range []string{metav1.FinalizerOrphanDependents, metav1.FinalizerDeleteDependents} {
				if cascading(obj, finalizer) && !c.heldByDependent(obj, finalizer) {
					obj = apiserver.Edit(c.API, k, obj, func(o client.Object) { o.SetFinalizers(without(o.GetFinalizers(), finalizer)) })
				}
			}
		}
	}
}

func cascading(obj client.Object, finalizer string) bool {
	return obj.GetDeletionTimestamp() != nil && slices.Contains(obj.GetFinalizers(), finalizer)
}

// collect deletes a dependent that has no owner left. Otherwise it removes the references to
// deleted owners.
func (c *Cluster) collect(k *apiserver.Kind, obj client.Object) {
	var solid, lost []metav1.OwnerReference
	policy := metav1.DeletePropagationBackground
	for _, ref := range obj.GetOwnerReferences() {
		kind, err := c.API.KindFor(schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind))
		if err != nil { // the collector leaves alone what it cannot look up
			solid = append(solid, ref)
			continue
		}
		switch owner := c.API.Get(kind, obj.GetNamespace(), ref.Name); {
		case owner == nil || owner.GetUID() != ref.UID:
			lost = append(lost, ref)
		case cascading(owner, metav1.FinalizerDeleteDependents):
			lost = append(lost, ref)
			if c.heldByDependent(obj, metav1.FinalizerOrphanDependents) {
				policy = metav1.DeletePropagationForeground
			}
		case !cascading(owner, metav1.FinalizerOrphanDependents):
			solid = append(solid, ref)
		}
	}
	switch {
	case len(solid) == len(obj.GetOwnerReferences()):
	case len(solid) > 0 || len(lost) == 0:
		apiserver.Edit(c.API, k, obj, func(o client.Object) { o.SetOwnerReferences(solid) })
	case obj.GetDeletionTimestamp() == nil:
		c.remove(k, obj, metav1.DeleteOptions{PropagationPolicy: &policy})
	}
}

// heldByDependent reports whether an owner must keep a cascade's finalizer: for an orphan deletion
// while any object refers to it, and for a foreground one while a blocking or living one does.
func (c *Cluster) heldByDependent(owner client.Object, finalizer string) bool {
	for _, k := range c.API.Kinds() {
		for _, obj := range c.API.List(k) {
			for _, ref := range obj.GetOwnerReferences() {
				blocks := ref.BlockOwnerDeletion != nil && *ref.BlockOwnerDeletion || obj.GetDeletionTimestamp() == nil
				if ref.UID == owner.GetUID() && (blocks || finalizer == metav1.FinalizerOrphanDependents) {
					return true
				}
			}
		}
	}
	return false
}

// syncNamespaces empties each terminating namespace, all kinds at once, and then removes it.
func (c *Cluster) syncNamespaces() {
	for ns := range apiserver.All[*corev1.Namespace](c.API, apiserver.Namespaces) {
		if ns.DeletionTimestamp == nil || len(ns.Spec.Finalizers) == 0 {
			continue
		}
		empty := true
		for _, k := range c.API.Kinds() {
			for _, obj := range c.API.List(k) {
				if obj.GetNamespace() == ns.Name {
					empty = false
					c.remove(k, obj, gracefully)
				}
			}
		}
		if empty {
			apiserver.Edit(c.API, apiserver.Namespaces, ns, func(ns *corev1.Namespace) { ns.Spec.Finalizers = nil })
		}
	}
}
