package rules

import (
	"testing"

	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ruletest"
	"github.com/ballast-k8s/ballast/topology"
)

func TestStop(t *testing.T) {
	noVolumes := func(c *topology.Component) { c.Storage = nil }
	busy := func(e *record.Component) { e.Rolling, e.SwitchoverRequest.Request = true, "asked" }
	stopping := func() *ruletest.Scene {
		return ruletest.Healthy().WantStop().Entry(func(e *record.Component) { e.Memo.Down = true })
	}
	ruletest.Run(t, Stop, []ruletest.Case{
		{
			Name:  "a running cluster passes",
			Given: ruletest.Healthy(),
			Want:  "passed",
		},
		{
			Name:  "the replicas go first",
			Given: ruletest.Healthy().WantStop(),
			Want:  "exclusive Stopping; record Memo.Down=true; scale to [0] StopReplicas",
		},
		{
			Name:  "a stop ends a rollout and a requested switchover",
			Given: stopping().Entry(busy),
			Want:  "exclusive Stopping; record Rolling=none SwitchoverRequest=none; scale to [0] StopReplicas",
		},
		{
			Name:  "the primary waits until the replicas are gone",
			Given: stopping().Range(0, 1).Gone(2),
			Want:  "exclusive Stopping; wait MemberStopping Pod/shop-db-1",
		},
		{
			Name:  "the primary goes last",
			Given: stopping().Range(0, 1).Gone(1, 2),
			Want:  "exclusive Stopping; scale to [] StopPrimary",
		},
		{
			Name:  "a quorum stops at once",
			Given: stopping().Quorum(),
			Want:  "exclusive Stopping; scale to [] StopMembers",
		},
		{
			Name:  "with no pod left it is stopped",
			Given: stopping().Stopped(),
			Want:  "exclusive Stopped",
		},
		{
			Name:  "without volumes the data is gone, and is forgotten",
			Given: ruletest.New().DB(noVolumes).Running().WantStop().Stopped(),
			Want:  "exclusive Stopping; record Discard=true; Delete StatefulSet/shop-db Reinitialize",
		},
	})
}

func TestPreviewStop(t *testing.T) {
	ruletest.RunPreview(t, previewStop, []ruletest.Case{
		{
			Name:  "a running cluster has no steps",
			Given: ruletest.Healthy(),
			Want:  "",
		},
		{
			Name:  "the primary is last",
			Given: ruletest.Healthy().WantStop(),
			Want:  "Delete Pod/shop-db-1 StopReplicas; Delete Pod/shop-db-2 StopReplicas; Delete Pod/shop-db-0 StopPrimary",
		},
	})
}
