package lifecycle

import (
	"fmt"
	"slices"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/render"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// growVolumes raises the claims' requests. It needs no pod, as a full disk may be why there is none.
func (c *component) growVolumes() step {
	var s step
	for i, v := range c.spec.AllVolumes() {
		if larger, shrinks := c.shrinks(v); shrinks {
			s.waits = append(s.waits, plan.Wait{
				Reason: plan.ShrinkRefused, Target: c.setRef(), Blocked: true,
				Message: fmt.Sprintf("%s: %s is less than the %s that is claimed, and volumes cannot shrink", render.VolumePath(c.spec, i, c.path), &v.Size, &larger),
				Remedy:  fmt.Sprintf("Set it back to %s. The rest of the spec is applied.", &larger),
			})
			continue
		}
		for _, claim := range c.claimsOf(v) {
			switch capacity := claim.Status.Capacity.Storage(); {
			case claim.Status.Phase != corev1.ClaimBound: // the server resizes no other
			case requestOf(claim).Cmp(v.Size) < 0:
				// It goes last, so that a class that cannot expand holds nothing else up.
				s.actions = append(s.actions, patch(stageMember, claim, nil, fields{"resources": fields{"requests": fields{"storage": v.Size}}},
					plan.GrowVolume, fmt.Sprintf("grow it from %s to %s", requestOf(claim), &v.Size)))
			case capacity.Cmp(v.Size) < 0 && c.pod(c.names.Member(ordinalOf(claim.Name))) != nil: // a file system grows only when mounted
				s.waits = append(s.waits, c.resizing(claim, v.Size))
			}
		}
	}
	return s
}

func (c *component) resizing(claim *corev1.PersistentVolumeClaim, size resource.Quantity) plan.Wait {
	w := plan.Wait{
		Reason: plan.VolumeResizing, Target: objects.RefOf(claim), Since: c.lastChange(),
		Message: fmt.Sprintf("%s is growing from %s to %s", objects.RefOf(claim), claim.Status.Capacity.Storage(), &size),
		Remedy: fmt.Sprintf("See how far it is with `%s describe pvc %s`. If its driver cannot grow a mounted volume, run %s.",
			c.kubectl(), claim.Name, c.request(topology.RestartAnnotation, c.names.Member(ordinalOf(claim.Name)))),
	}
	return w
}

// shrinks reports a size that the spec has lowered below what is claimed. Neither a capacity that
// the provider rounded up, nor a claim that someone else has grown, is a shrink.
func (c *component) shrinks(v topology.Volume) (resource.Quantity, bool) {
	template := c.claimTemplate(v.Name)
	if template == nil || requestOf(template).Cmp(v.Size) <= 0 {
		return resource.Quantity{}, false
	}
	return *requestOf(template), slices.ContainsFunc(c.claimsOf(v), func(claim *corev1.PersistentVolumeClaim) bool { return requestOf(claim).Cmp(v.Size) > 0 })
}

// staleClaimTemplates reports whether a new member would claim something else than the spec says.
func (c *component) staleClaimTemplates() bool {
	return slices.ContainsFunc(c.spec.AllVolumes(), func(v topology.Volume) bool {
		t := c.claimTemplate(v.Name)
		return t != nil && (requestOf(t).Cmp(v.Size) != 0 || v.StorageClassName != nil && lo.FromPtr(t.Spec.StorageClassName) != *v.StorageClassName)
	})
}

// claimsFit reports whether the server has accepted the spec's sizes for all that is bound.
func (c *component) claimsFit() bool {
	return lo.EveryBy(c.spec.AllVolumes(), func(v topology.Volume) bool {
		_, shrinks := c.shrinks(v)
		return !shrinks && !slices.ContainsFunc(c.claimsOf(v), func(claim *corev1.PersistentVolumeClaim) bool {
			return claim.Status.Phase == corev1.ClaimBound && requestOf(claim).Cmp(v.Size) < 0
		})
	})
}

// renewSet replaces the StatefulSet, whose claim templates cannot be edited. The pods stay, and
// fence hands them to the new one. It waits for the old one to take the template, so that the
// server is known to accept the new one.
func (c *component) renewSet() []plan.Action {
	if c.set == nil || c.set.DeletionTimestamp != nil || !c.staleClaimTemplates() || !c.claimsFit() || !c.templateInPlace() || c.facts.Discard {
		return nil
	}
	c.verify()
	a := remove(stageWorkload, c.set, plan.Safe, plan.GrowVolume, "make way for one with the new claim templates; its pods stay")
	// With no pod to keep, an orphan deletion would only leave its revisions behind.
	a.Orphan, a.Preconditions.ResourceVersion = !c.sequence().stopped(), c.set.ResourceVersion
	return []plan.Action{a}
}

func (c *component) claimTemplate(volume string) *corev1.PersistentVolumeClaim {
	if c.set == nil {
		return nil
	}
	for i, t := range c.set.Spec.VolumeClaimTemplates {
		if t.Name == volume {
			return &c.set.Spec.VolumeClaimTemplates[i]
		}
	}
	return nil
}

// claimsOf returns the members' claims for one volume.
func (c *component) claimsOf(v topology.Volume) []*corev1.PersistentVolumeClaim {
	return lo.Filter(c.ownClaims(0, c.facts.Memo.Members), func(claim *corev1.PersistentVolumeClaim, _ int) bool {
		return claim.Name == c.names.Claim(v.Name, ordinalOf(claim.Name)) && claim.DeletionTimestamp == nil
	})
}

func requestOf(claim *corev1.PersistentVolumeClaim) *resource.Quantity {
	return claim.Spec.Resources.Requests.Storage()
}
