package ops

import (
	"testing"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ruletest"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/topology"
)

func TestLeave(t *testing.T) {
	leaving := func(standing ha.Standing) *ruletest.Scene {
		return ruletest.Healthy().Roster(ha.Joined, ha.Joined, standing).Replicas(2).Entry(func(e *record.Component) { e.Leaving = "shop-db-2" })
	}
	stopping := func() *ruletest.Scene {
		return leaving(ha.Absent).Range(0, 2).Entry(func(e *record.Component) { e.Memo.Members = 2 })
	}
	before := snapshot.HookCall{Event: topology.BeforeLeave, Member: "shop-db-2"}
	ruletest.Run(t, leave().Next, []ruletest.Case{
		{
			Name:  "it passes if no member leaves",
			Given: ruletest.Healthy(),
			Want:  "passed",
		},
		{
			Name:  "first the BeforeLeave hook",
			Given: leaving(ha.Joined).Hook(before.Event),
			Want:  "exclusive Updating; Create Job/shop-db-beforeleave RunHook",
		},
		{
			Name:  "if that fails and the member is wanted again, it stays",
			Given: leaving(ha.Joined).Hook(before.Event).Job(before, batchv1.JobFailed).Replicas(3),
			Want:  "exclusive Updating; record Leaving=none Hooks.Runs=map[BeforeLeave:1]",
		},
		{
			Name:  "then it is taken off the roster, even if it is wanted again",
			Given: leaving(ha.Joined).Replicas(3),
			Want:  "exclusive Updating; Leave Pod/shop-db-2 ScaleIn; wait MembershipChanging Pod/shop-db-2; recheck 30s",
		},
		{
			Name:  "it keeps running while the roster is unknown",
			Given: leaving(ha.Joined).Roster(),
			Want:  "waiting Updating; wait MembershipChanging Pod/shop-db-2; recheck 2s",
		},
		{
			Name:  "then it stops",
			Given: leaving(ha.Absent),
			Want:  "exclusive Updating; record Memo.Members=2 Retired=3; scale to [0 1] ScaleIn",
		},
		{
			Name:  "and is waited for",
			Given: stopping(),
			Want:  "exclusive Updating; wait MemberStopping Pod/shop-db-2",
		},
		{
			Name:  "then the AfterLeave hook",
			Given: stopping().Gone(2).Hook(topology.AfterLeave),
			Want:  "exclusive Updating; Create Job/shop-db-afterleave RunHook",
		},
		{
			Name:  "then it has left",
			Given: stopping().Gone(2),
			Want:  "exclusive Updating; record Leaving=none",
		},
	})
}
