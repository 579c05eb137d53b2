package ops

import (
	"testing"
	"time"

	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ruletest"
	"github.com/ballast-k8s/ballast/topology"
)

func TestSwitchoverRequest(t *testing.T) {
	to := func(member string, s *ruletest.Scene) *ruletest.Scene {
		return s.Ask(topology.SwitchoverAnnotation, member)
	}
	ruletest.Run(t, answer, []ruletest.Case{
		{
			Name:  "it is recorded, and ends a back-off",
			Given: to("shop-db-2", ruletest.Healthy()),
			Want:  "passed; record Switchover.NotBefore=0s SwitchoverRequest.Request=* SwitchoverRequest.From=shop-db-0 SwitchoverRequest.To=shop-db-2 SwitchoverRequest.At=0s",
		},
		{
			Name:  "the primary has nothing to do",
			Given: to("shop-db-0", ruletest.Healthy()),
			Want:  "passed",
		},
		{
			Name:  "it is no failover",
			Given: to("db", ruletest.Healthy().NoPrimary()),
			Want:  "passed; refuse: there is no primary, and a failover is the engine's to make",
		},
		{
			Name:  "the engine must be able to",
			Given: to("db", ruletest.Healthy().Quorum()),
			Want:  "passed; refuse: db has neither an engine nor a hook that can switch over",
		},
	})
}

func TestRequestedSwitchover(t *testing.T) {
	asked := func(ago time.Duration) *ruletest.Scene {
		return ruletest.Healthy().Entry(func(e *record.Component) {
			e.SwitchoverRequest = record.SwitchoverRequest{Request: "asked", From: "shop-db-0", To: "shop-db-2", At: ruletest.Now().Add(-ago)}
		})
	}
	ruletest.Run(t, requestedSwitchover().Next, []ruletest.Case{
		{
			Name:  "it passes if nobody has asked",
			Given: ruletest.Healthy(),
			Want:  "passed",
		},
		{
			Name:  "it begins a switchover to that member",
			Given: asked(0),
			Want:  "exclusive Updating; record Switchover.From=shop-db-0 Switchover.To=shop-db-2 Switchover.Reason=SwitchoverRequested Switchover.Why=it was asked for Switchover.At=0s; wait SwitchingOver Pod/shop-db-0; need Probe Pod/shop-db-0; recheck 30s",
		},
		{
			Name:  "it takes no other member instead",
			Given: asked(time.Minute).NotReplicating(2),
			Want:  "waiting Updating; wait NoSuccessor StatefulSet/shop-db; need Probe Pod/shop-db-0; recheck 9m0s",
		},
		{
			Name:  "it is given up at the progress deadline",
			Given: asked(10 * time.Minute),
			Want:  "passed; record SwitchoverRequest=none; refuse: it was given up at the progress deadline: the engine did not switch over; need Probe Pod/shop-db-0",
		},
		{
			Name:  "or when the member has been scaled away",
			Given: asked(0).Replicas(2).Entry(func(e *record.Component) { e.Memo.Members = 2 }),
			Want:  "passed; record SwitchoverRequest=none; refuse: it was given up: shop-db-2 is no longer a member",
		},
		{
			Name:  "any new primary ends it",
			Given: asked(0).Primary(1),
			Want:  "passed; record SwitchoverRequest=none",
		},
	})
	ruletest.RunPreview(t, requestedSwitchover().Preview, []ruletest.Case{
		{
			Name:  "the preview names the member",
			Given: asked(0),
			Want:  "Switchover Pod/shop-db-0 SwitchoverRequested to shop-db-2",
		},
	})
}
