package safety

import (
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// MayUpgrade says whether a major upgrade can be checked, or begun. Every member must be a current copy on the spec's
// template, as the check speaks for that template, and one of them is to be the way back.
func MayUpgrade(c snapshot.Component) Check {
	settled := c.TemplateCurrent() && c.Size() == c.DesiredSize() && !c.Rotating() && c.Entry().Rebuild.Member == "" && len(c.WithOldVolumes()) == 0
	fit := c.CountMembers(func(m snapshot.Member) bool { return m.Steady() && m.Current() && !c.Outdated(m) })
	check := yes()
	if !settled || fit < c.Size() || c.Down() || !c.Group().HasPrimary() || len(c.SurplusMembers()) > 0 {
		check = notYet(plan.MemberOutdated, c.SetRef(), c.Name()+" is upgraded once its members are up to date, ready and in sync")
	}
	return MayRollOut(c, Person).and(check).given(confirm(c))
}

// MayDestroyUnconverted says whether the other members' volumes can go, after an upgrade or its way back. The one that has the
// data must be seen to serve it.
func MayDestroyUnconverted(c snapshot.Component) Check {
	if primary, found := c.Group().Primary(); found && primary.Unconfirmed() {
		return no(decision.Pending(plan.Wait{
			Reason: plan.ProbeFailed, Target: c.PodRef(primary.Name), Since: primary.Created,
			Message: "the operator cannot ask " + primary.Name + " whether it serves the data, so the other members keep their old volumes",
			Remedy:  "The operator must be able to reach its pod: " + primary.Err,
		})).given(confirm(c))
	}
	return withoutDataOf(c, "")
}
