package rules

import (
	"testing"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ruletest"
)

func TestScale(t *testing.T) {
	const joined = ha.Joined
	ruletest.Run(t, Scale, []ruletest.Case{
		{
			Name:  "a component of the right size passes",
			Given: ruletest.Healthy(),
			Want:  "passed",
		},
		{
			Name:  "members are added all at once",
			Given: ruletest.Healthy().Replicas(5),
			Want:  "exclusive Updating; record Memo.Members=5; scale to [0 1 2 3 4] ScaleOut; need Live PersistentVolumeClaim/data-shop-db-3; need Live PersistentVolumeClaim/data-shop-db-4",
		},
		{
			Name:  "and removed all at once",
			Given: ruletest.Healthy().Replicas(1),
			Want:  "exclusive Updating; record Memo.Members=1 Retired=3; scale to [0] ScaleIn",
		},
		{
			Name:  "with a roster, one member joins",
			Given: ruletest.Healthy().Roster(joined, joined, joined).Replicas(5),
			Want:  "exclusive Updating; record Joining=shop-db-3; Admit Pod/shop-db-3 ScaleOut; wait MembershipChanging Pod/shop-db-3; need Live PersistentVolumeClaim/data-shop-db-3; recheck 30s",
		},
		{
			Name:  "or one leaves",
			Given: ruletest.Healthy().Roster(joined, joined, joined).Replicas(1),
			Want:  "exclusive Updating; record Leaving=shop-db-2; Leave Pod/shop-db-2 ScaleIn; wait MembershipChanging Pod/shop-db-2; recheck 30s",
		},
		{
			Name:  "the quorum does not move while a member that stays is down",
			Given: ruletest.Healthy().Roster(joined, joined, joined).Replicas(1).Crashing(1),
			Want:  "waiting Updating; wait MemberNotReady StatefulSet/shop-db; need Probe Pod/shop-db-0; need Probe Pod/shop-db-2",
		},
		{
			Name:  "a member that the roster has lost comes first",
			Given: ruletest.Healthy().Roster(joined, ha.Admitted, joined).Replicas(5),
			Want:  "exclusive Updating; Join Pod/shop-db-1 ScaleOut; wait MembershipChanging Pod/shop-db-1; recheck 30s",
		},
		{
			Name:  "a join in progress is left to its operation",
			Given: ruletest.Healthy().Roster().Replicas(5).Entry(func(e *record.Component) { e.Joining = "shop-db-3" }),
			Want:  "passed",
		},
	})
}
