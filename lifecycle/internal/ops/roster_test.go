package ops

import (
	"testing"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ruletest"
)

func TestMendRoster(t *testing.T) {
	lost := func() *ruletest.Scene { return ruletest.Healthy().Roster(ha.Joined, ha.Absent, ha.Joined) }
	ruletest.Run(t, MendRoster, []ruletest.Case{
		{
			Name:  "a member that the engine has lost is announced again",
			Given: lost(),
			Want:  "exclusive Updating; Admit Pod/shop-db-1 ScaleOut; wait MembershipChanging Pod/shop-db-1; recheck 30s",
		},
		{
			Name:  "not while a rebuild has taken it off",
			Given: lost().Entry(func(e *record.Component) { e.Rebuild.Member = "shop-db-1" }),
			Want:  "passed",
		},
		{
			Name:  "nor if it is about to be removed",
			Given: lost().Replicas(1),
			Want:  "passed",
		},
		{
			Name:  "an unknown roster has lost nobody",
			Given: ruletest.Healthy().Roster(),
			Want:  "passed",
		},
		{
			Name:  "nobody is ever removed",
			Given: ruletest.Healthy().Roster(ha.Joined, ha.Joined, ha.Joined, ha.Joined),
			Want:  "passed",
		},
	})
}
