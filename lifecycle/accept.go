package lifecycle

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/topology"
)

func (c *component) acceptReinitialize(_, _ string) error {
	c.adopt()
	c.facts.Discard = true
	return nil
}

func (c *component) acceptStartFrom(member, _ string) error {
	leader, leads := c.group.Primary()
	m, _ := c.group.Member(member)
	s := c.sequence()
	s.claims = claimsByName(c.claims) // a person vouches for a replaced claim
	switch ordinal := ordinalOf(member); {
	case c.facts.Discard:
		return errors.New("the data is being discarded")
	case c.recorded && ordinal >= c.facts.Memo.Members:
		return fmt.Errorf("%s is not one of the %s", member, count(c.facts.Memo.Members, "member"))
	case !s.hasVolumes(ordinal):
		return fmt.Errorf("%s has no volume", member)
	case m.Report.HasData == ha.No:
		return fmt.Errorf("%s is blank", member)
	case leads && leader.Name != member && c.facts.Ordered:
		return fmt.Errorf("%s leads, and has the newest data", leader.Name)
	case c.facts.Roles.Assigned && c.pod(member) != nil && member != c.assignedPrimary():
		return fmt.Errorf("%s runs as a replica, and learns its role only when it starts; stop the cluster first", member)
	}
	c.adopt()
	c.facts.EngineID, c.facts.Witnesses = cmp.Or(c.group.DataID, c.facts.EngineID), nil
	if c.facts.Ordered && !leads || !c.facts.Ordered && c.facts.Memo.Down {
		c.facts.Memo.Chosen, c.facts.Memo.Down = member, true
	}
	return nil
}

// acceptRebuild pins the request to the volumes that the member has now.
func (c *component) acceptRebuild(member, digest string) error {
	if c.unrecorded || c.facts.Discard || c.desired.Spec.Stopped {
		return errors.New("the component is not running")
	}
	if other := c.facts.Rebuild.Member; other != "" {
		return fmt.Errorf("%s is being rebuilt", other)
	}
	if err := c.checkRebuild(member); err != nil {
		return err
	}
	job := record.Rebuild{Request: digest, Member: member}
	for _, claim := range c.ownClaims(ordinalOf(member), ordinalOf(member)+1) {
		if isBackup(claim) {
			return fmt.Errorf("its claim %s is marked as a backup", claim.Name)
		}
		job.UIDs = append(job.UIDs, claim.UID)
	}
	if pod := c.pod(member); pod != nil {
		job.UIDs = append(job.UIDs, pod.UID)
	}
	c.facts.Rebuild = job
	return nil
}

// acceptRestart pins the request to the pods that run now.
func (c *component) acceptRestart(member, _ string) error {
	restart := slices.Clone(c.facts.Restart)
	for _, pod := range c.pods {
		if member == "" || member == pod.Name {
			restart = append(restart, pod.UID)
		}
	}
	c.facts.Restart = lo.Intersect(c.podUIDs(), restart)
	slices.Sort(c.facts.Restart)
	return nil
}

func (c *component) acceptSwitchover(member, digest string) error {
	leader, leads := c.group.Primary()
	switch {
	case c.engine().Switchover == nil && !c.hasHook(topology.Switchover):
		return fmt.Errorf("%s has neither an engine nor a hook that can switch over", c.name)
	case c.facts.Memo.Members == 1:
		return fmt.Errorf("%s has only one member", c.name)
	case !leads || c.facts.Memo.Down || c.unrecorded:
		return errors.New("no member leads, and a failover is the engine's to make")
	case leader.Name != member:
		c.facts.Asked = record.Asked{Request: digest, From: leader.Name, To: member, At: c.stamp()}
		c.facts.Handover.NotBefore = c.stamp() // a person need not wait out the back-off
	}
	return nil
}
