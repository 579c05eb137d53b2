package lifecycle

import (
	"cmp"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/topology"
)

// identity names the data as it is held now. It takes in the UIDs of the owner and the record, so
// that no restore or Git revert brings back a request together with an identity that it fits.
func (c *component) identity() string {
	if !c.recorded && !c.unrecorded {
		return ""
	}
	data, holder := c.was.Components[c.name].DataID, ""
	if !c.recorded {
		data = cmp.Or(c.claimedData(), c.group.DataID)
	}
	if c.stored != nil {
		holder = string(c.stored.UID)
	}
	return objects.Digest(c.name, data, string(c.Owner.UID), holder)[:10]
}

// claimedData is the data that the claims, or else the set's claim templates, say they hold.
func (c *component) claimedData() string {
	switch {
	case len(c.claims) > 0:
		return c.claims[0].Annotations[objects.Data]
	case c.set != nil && len(c.set.Spec.VolumeClaimTemplates) > 0:
		return c.set.Spec.VolumeClaimTemplates[0].Annotations[objects.Data]
	}
	return ""
}

// adopt gives a component that has lost its record a new entry, from what is there.
func (c *component) adopt() {
	if !c.unrecorded {
		return
	}
	c.unrecorded, c.adopted = false, true
	f := &c.facts
	f.DataID, f.Initialized, f.Retired = cmp.Or(c.claimedData(), f.DataID), true, c.claimedMembers()
	f.Memo = record.Memo{Members: max(f.Memo.Members, windowOf(c.set).end())}
}

func (c *component) reinitializeCommand() string {
	return c.request(topology.ReinitializeAnnotation, c.identity())
}

// startFromCommand names the leader, or else the first member that could stand in for the last primary.
func (c *component) startFromCommand() string {
	s := c.sequence()
	member := c.names.Member(0)
	last, _ := c.group.LastPrimary(c.facts.Memo.Primary, c.facts.Memo.Epoch)
	candidates := lo.Filter(s.withVolumes(), func(ordinal int32, _ int) bool {
		m, _ := c.group.Member(s.member(ordinal))
		return s.member(ordinal) != c.facts.Memo.Primary && m.Report.HasData != ha.No
	})
	if _, leads := c.group.Primary(); last != "" && (leads || c.unrecorded) {
		member = last
	} else if len(candidates) > 0 {
		member = s.member(candidates[0])
	}
	return c.request(topology.StartFromAnnotation, member+"@"+c.identity())
}
