package lifecycle

import (
	"fmt"
	"slices"

	policyv1 "k8s.io/api/policy/v1"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/plan"
)

// minAvailable lets one member go at a time, the primary included, unless there is a reason to let none.
func (c *component) minAvailable() (int32, string) {
	memo := c.facts.Memo
	// Leavers and strays count as healthy for as long as they run.
	all := max(memo.Members, int32(len(c.sequence().running())))
	switch {
	case c.blocksDrains():
		return all, "allow no eviction of the only member"
	case memo.Members == 1:
		return all - 1, "allow the eviction of the only member"
	case c.facts.Handover.To != "":
		return all, "allow no eviction during the switchover"
	case memo.CatchingUp, memo.Down && c.facts.Ordered && len(c.sequence().withVolumes()) > 1, c.allStranded():
		return all, "allow no eviction until a replica has caught up"
	case c.built.preset.Quorum >= memo.Members:
		return all, "allow no eviction, as any would cost the quorum"
	default:
		return all - 1, "allow one eviction at a time"
	}
}

// allStranded reports that the primary has the only current copy, although every pod is ready.
func (c *component) allStranded() bool {
	return c.facts.Ordered && c.readyMembers() == c.facts.Memo.Members &&
		!slices.ContainsFunc(c.members(), func(m ha.Member) bool { return m.Report.Role != ha.Primary && m.Report.Following != ha.No })
}

func (c *component) keepBudget() step {
	minAvailable, why := c.minAvailable()
	s := c.keep(c.built.Budget(minAvailable))
	if len(s.actions) > 0 && s.actions[0].Reason == plan.UpdateObject {
		s.actions[0].Reason, s.actions[0].Message = plan.AdjustBudget, why
	}
	return s
}

func (c *component) budget() *policyv1.PodDisruptionBudget {
	return find[*policyv1.PodDisruptionBudget](&c.observation, c.ref(objects.Budget, c.names.Workload()))
}

// awaitBudget holds an eviction back that the budget would refuse.
func (c *component) awaitBudget() step {
	b := c.budget()
	if b != nil && c.budgetInPlace() && b.Status.ObservedGeneration >= b.Generation && b.Status.DisruptionsAllowed > 0 {
		return step{}
	}
	return waitFor(plan.Wait{
		Reason: plan.BudgetClosed, Target: c.ref(objects.Budget, c.names.Workload()), Since: c.lastChange(),
		Message: "the budget of " + c.name + " allows no eviction yet",
		Remedy:  fmt.Sprintf("See why with `%s describe pdb %s`.", c.kubectl(), c.names.Workload()),
	}).in(plan.Updating)
}

func (c *component) budgetInPlace() bool {
	b := c.budget()
	minAvailable, _ := c.minAvailable()
	return b != nil && b.Spec.MinAvailable != nil && b.Spec.MinAvailable.IntValue() == int(minAvailable)
}
