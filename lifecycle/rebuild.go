package lifecycle

import (
	"errors"
	"fmt"
	"slices"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/plan"
)

// rebuild gives one member new volumes, as a person has asked, so that it copies the data afresh.
func rebuild(c *component) step {
	job := c.facts.Rebuild
	if job.Member == "" {
		return step{}
	}
	old := lo.Filter(c.claims, func(claim *corev1.PersistentVolumeClaim, _ int) bool { return slices.Contains(job.UIDs, claim.UID) })
	intact := lo.Filter(old, func(claim *corev1.PersistentVolumeClaim, _ int) bool { return claim.DeletionTimestamp == nil })
	m, _ := c.group.Member(job.Member)
	pod := c.pod(job.Member)
	// Any pod that is on a node holds the old claims. Without claims, the pod itself holds the data.
	holds := pod != nil && (len(old) > 0 && pod.Spec.NodeName != "" || slices.Contains(job.UIDs, pod.UID))

	switch {
	case len(old) == 0 && !holds:
		c.facts.Rebuild = record.Rebuild{}
		return step{}
	case len(intact) == len(old) && !m.Terminating: // it is not too late to think again
		if err := c.checkRebuild(job.Member); err != nil {
			c.facts.Rebuild = record.Rebuild{}
			c.refuse(job.Request, err.Error())
			return step{}
		}
		if m.CaughtUp() && !c.canSpare(m) {
			return pending(plan.MemberOutdated, objects.RefOf(pod), job.Member+" works, so it is rebuilt once the others are ready")
		}
	}

	switch leader, leads := c.group.Primary(); {
	case len(intact) > 0:
		// Where members are admitted, a blank one is a new one. scale admits it again.
		if c.engine().Admit != nil {
			if next := c.dismiss(job.Member); next.phase != "" {
				return next
			}
		}
		return removeAll(stageData, intact, plan.DestroysData, plan.RebuildMember, job.Member+" is to copy the data afresh").in(plan.Updating)
	case !holds || m.Terminating:
		return removeAll(stageData, old, plan.DestroysData, plan.RebuildMember, "").in(plan.Updating)
	case c.facts.Ordered && (!leads || leader.Name == job.Member && !c.canSwitchOver()): // it may have the newest data after all
		return pending(plan.NoPrimary, objects.RefOf(pod), job.Member+" gives up its volumes once another member leads")
	default:
		return c.vacate(m, plan.RebuildMember, "release its old volumes", nil)
	}
}

// checkRebuild refuses to destroy the last copy, or the newest.
func (c *component) checkRebuild(member string) error {
	leader, leads := c.group.Primary()
	switch {
	case ordinalOf(member) >= c.facts.Memo.Members:
		return fmt.Errorf("%s is not one of the %s", member, count(c.facts.Memo.Members, "member"))
	case c.facts.Memo.Down:
		return errors.New("the component is not running")
	case leader.Name == member:
		return fmt.Errorf("%s leads; switch over first", member)
	case c.facts.Ordered && !leads:
		return fmt.Errorf("no member leads, so %s may have the newest data", member)
	case !c.facts.Ordered && !lo.EveryBy(c.members(), func(m ha.Member) bool { return m.Ready || m.Name == member }):
		return fmt.Errorf("another member is down, so %s may have the only copy of some data", member)
	case !slices.ContainsFunc(c.members(), func(m ha.Member) bool { return m.Name != member && m.Ready && c.sequence().hasVolumes(m.Ordinal) }):
		return fmt.Errorf("%s has the last copy", member)
	}
	return nil
}
