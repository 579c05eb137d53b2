package lifecycle

import (
	"fmt"
	"strings"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// isMembersClaim reports whether the component's StatefulSet made a claim, for this data or another.
// A clone has the same labels and annotations, but not the name.
func (c *component) isMembersClaim(claim *corev1.PersistentVolumeClaim) bool {
	prefix, _, numbered := topology.Ordinal(claim.Name)
	volume, suffixed := strings.CutSuffix(prefix, "-"+c.names.Workload())
	return numbered && suffixed && c.hasLabels(claim) && claim.Annotations[objects.Data] != "" &&
		(!c.recorded || lo.Contains(c.facts.Volumes, volume))
}

// ownClaims returns the claims of this component's data, for the members from one ordinal up to another.
func (c *component) ownClaims(from, to int32) []*corev1.PersistentVolumeClaim {
	return lo.Filter(c.claims, func(claim *corev1.PersistentVolumeClaim, _ int) bool {
		ordinal := ordinalOf(claim.Name)
		return from <= ordinal && ordinal < to && claim.Annotations[objects.Data] == c.facts.DataID
	})
}

// claimedMembers is one more than the highest ordinal that has a claim.
func (c *component) claimedMembers() int32 {
	var n int32
	for _, claim := range c.claims {
		n = max(n, min(ordinalOf(claim.Name), mostMembers)+1)
	}
	return n
}

func claimsByName(claims []*corev1.PersistentVolumeClaim) map[string]*corev1.PersistentVolumeClaim {
	return lo.KeyBy(claims, func(claim *corev1.PersistentVolumeClaim) string { return claim.Name })
}

// lookForClaims asks for new members' claims by name. A listing by label would miss a stranger's,
// and the StatefulSet controller would mount it.
func (c *component) lookForClaims(from, to int32) {
	for ordinal := from; ordinal < to; ordinal++ {
		for _, volume := range c.facts.Volumes {
			c.needLive(c.ref(objects.Claim, c.names.Claim(volume, ordinal)))
		}
	}
}

// foreignClaims returns a wait for each claim that members would mount, and that is not of this data.
func (c *component) foreignClaims(from, to int32) []plan.Wait {
	var waits []plan.Wait
	for ordinal := from; ordinal < to; ordinal++ {
		for _, volume := range c.facts.Volumes {
			ref := c.ref(objects.Claim, c.names.Claim(volume, ordinal))
			switch claim := find[*corev1.PersistentVolumeClaim](&c.observation, ref); {
			case claim == nil:
			case !c.isMembersClaim(claim):
				waits = append(waits, nameTaken(ref))
			case claim.Annotations[objects.Data] != c.facts.DataID:
				waits = append(waits, plan.Wait{
					Reason: plan.DataMismatch, Target: ref, Blocked: true,
					Message: fmt.Sprintf("%s belongs to data %q, but the record is of data %q", ref, claim.Annotations[objects.Data], c.facts.DataID),
					Remedy: fmt.Sprintf("Restore the claims and the record from one backup. If the claim is right, run `%s annotate --overwrite pvc %s %s=%s`.",
						c.kubectl(), ref.Name, objects.Data, c.facts.DataID),
				})
			}
		}
	}
	return waits
}

// trackClaims notes which claims hold the data, where the engine cannot tell a blank member.
func (c *component) trackClaims() {
	claims := c.ownClaims(0, c.facts.Memo.Members)
	if c.group.Initialized == ha.Unknown && !c.facts.Memo.Down && c.readyMembers() == c.facts.Memo.Members && !c.allReplaced() {
		c.facts.Witnesses = lo.SliceToMap(claims, func(claim *corev1.PersistentVolumeClaim) (string, types.UID) { return claim.Name, claim.UID })
	}
}

// replaced reports a claim that has the name of one that held the data, and so is probably blank.
func (c *component) replaced(claim *corev1.PersistentVolumeClaim, _ int) bool {
	uid, witnessed := c.facts.Witnesses[claim.Name]
	return witnessed && uid != claim.UID
}

func (c *component) allReplaced() bool {
	claims := c.ownClaims(0, c.facts.Memo.Members)
	return len(lo.Filter(claims, c.replaced)) > 0 &&
		!lo.SomeBy(claims, func(claim *corev1.PersistentVolumeClaim) bool { return c.facts.Witnesses[claim.Name] == claim.UID })
}
