package lifecycle

import (
	"fmt"
	"time"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/plan"
)

// evacuate moves the lead off a retiring node. With nowhere to go, it only warns: the system is
// as the spec asks, and the later rules may yet make room.
func evacuate(c *component) step {
	if !c.canSwitchOver() {
		return step{}
	}
	move := c.confirmed(c.policy().Evacuate(c.counted()))
	if move.From == "" {
		return step{}
	}
	next := c.handOver(move, move.Reason, move.Message)
	if next.claims {
		return next
	}
	for i := range next.waits {
		next.waits[i].Since, next.waits[i].Blocked = time.Time{}, false
	}
	return step{warnings: next.waits, recheck: next.recheck}
}

// switchOver carries out a person's request, or gives it up.
func switchOver(c *component) step {
	asked := c.facts.Asked
	leader, leads := c.group.Primary()
	if asked.Request == "" || leads && leader.Name != asked.From {
		c.facts.Asked = record.Asked{}
		return step{}
	}
	giveUp := func(why string) step {
		c.facts.Asked = record.Asked{}
		c.refuse(asked.Request, "it was given up"+why)
		return step{}
	}
	if asked.To != "" && ordinalOf(asked.To) >= max(c.facts.Memo.Members, c.spec.Size()) {
		return giveUp(": " + asked.To + " is no longer a member")
	}
	move := c.successor(func(m ha.Member) string { return lo.Ternary(asked.To == "" || asked.To == m.Name, "", "not asked for") })
	if c.overdue(asked.At) || !c.canSwitchOver() {
		return giveUp(" at the progress deadline: " + lo.CoalesceOrEmpty(move.Message, "the engine did not move the lead"))
	}
	left := asked.At.Add(c.desired.Spec.Deadline()).Sub(c.Now)
	if m, _ := c.group.Member(asked.To); barred(m) { // waiting will not mend that
		grace := lo.Latest(asked.At, c.lastChange()).Add(handoverDeadline).Sub(c.Now)
		if grace <= 0 {
			return giveUp(": " + move.Message)
		}
		left = min(left, grace)
	}
	return c.handOver(move, plan.SwitchoverRequested, "it was asked for").after(left)
}

// nodeWarnings says what a drain will run into.
func (c *component) nodeWarnings() []plan.Wait {
	var warnings []plan.Wait
	for _, m := range c.members() {
		name := c.pod(m.Name).Spec.NodeName
		blind := c.Forbidden[objects.Node.Ref("", name)]
		retiring, _ := c.policy().Retiring(m.Node)
		switch {
		case c.blocksDrains() && (blind || retiring != "" || m.Node != nil && m.Node.Spec.Unschedulable):
			warnings = append(warnings, plan.Wait{
				Reason: plan.DrainBlocked, Target: objects.Node.Ref("", name),
				Message: fmt.Sprintf("%s is the only member of %s, and blocks a drain of node %s", m.Name, c.name, name),
				Remedy:  fmt.Sprintf("To accept the outage, run `%s delete pod %s`. Or add a member.", c.kubectl(), m.Name),
			})
		case blind && c.canSwitchOver():
			return []plan.Wait{{
				Reason: plan.NodesUnreadable, Target: objects.Node.Ref("", ""),
				Message: "the operator may not read Nodes, so no cordon or drain taint moves the primary of " + c.name + ", and no lost node is named",
				Remedy:  "Drains stay safe. To have the rest, let the operator get, list and watch nodes.",
			}}
		}
	}
	return warnings
}

func (c *component) blocksDrains() bool { return c.spec.BlockDrains && c.facts.Memo.Members == 1 }
