package ops

import (
	"testing"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ruletest"
	"github.com/ballast-k8s/ballast/topology"
)

func TestJoin(t *testing.T) {
	joining := func(standing ha.Standing) *ruletest.Scene {
		return ruletest.Healthy().Roster(ha.Joined, ha.Joined, ha.Joined, standing).Replicas(4).Entry(func(e *record.Component) { e.Joining = "shop-db-3" })
	}
	started := func(standing ha.Standing) *ruletest.Scene {
		return joining(standing).Range(0, 4).Restarted(3).Entry(func(e *record.Component) { e.Memo.Members = 4 })
	}
	ruletest.Run(t, join().Next, []ruletest.Case{
		{
			Name:  "it passes if no member joins",
			Given: ruletest.Healthy(),
			Want:  "passed",
		},
		{
			Name:  "first the BeforeJoin hook",
			Given: joining(ha.Absent).Hook(topology.BeforeJoin),
			Want:  "exclusive Updating; Create Job/shop-db-beforejoin RunHook; need Live PersistentVolumeClaim/data-shop-db-3",
		},
		{
			Name:  "then it is announced",
			Given: joining(ha.Absent),
			Want:  "exclusive Updating; Admit Pod/shop-db-3 ScaleOut; wait MembershipChanging Pod/shop-db-3; need Live PersistentVolumeClaim/data-shop-db-3; recheck 30s",
		},
		{
			Name:  "then it starts",
			Given: joining(ha.Admitted),
			Want:  "exclusive Updating; record Memo.Members=4; scale to [0 1 2 3] ScaleOut; need Live PersistentVolumeClaim/data-shop-db-3",
		},
		{
			Name:  "a member that crashes gets no vote",
			Given: started(ha.Admitted).Crashing(3),
			Want:  "waiting Updating",
		},
		{
			Name:  "one that runs does",
			Given: started(ha.Admitted),
			Want:  "exclusive Updating; Join Pod/shop-db-3 ScaleOut; wait MembershipChanging Pod/shop-db-3; recheck 30s",
		},
		{
			Name:  "then the AfterJoin hook",
			Given: started(ha.Joined).Hook(topology.AfterJoin),
			Want:  "exclusive Updating; Create Job/shop-db-afterjoin RunHook",
		},
		{
			Name:  "then it has joined",
			Given: started(ha.Joined),
			Want:  "exclusive Updating; record Joining=none",
		},
		{
			Name:  "a member that is no longer wanted leaves again",
			Given: started(ha.Joined).Replicas(3),
			Want:  "exclusive Updating; record Joining=none Leaving=shop-db-3; Leave Pod/shop-db-3 ScaleIn; wait MembershipChanging Pod/shop-db-3; recheck 30s",
		},
	})
}
