package rules

import (
	"testing"

	"github.com/ballast-k8s/ballast/lifecycle/internal/ruletest"
)

func TestEvacuate(t *testing.T) {
	ruletest.Run(t, Evacuate, []ruletest.Case{
		{
			Name:  "a replica's node may be drained",
			Given: ruletest.Healthy().Draining(1),
			Want:  "passed",
		},
		{
			Name:  "the primary moves to a node that stays",
			Given: ruletest.Healthy().Draining(0, 1),
			Want:  "exclusive Updating; record Switchover.From=shop-db-0 Switchover.To=shop-db-2 Switchover.Reason=NodeDraining Switchover.Why=node node-0 has the drain taint ToBeDeletedByClusterAutoscaler Switchover.At=0s; wait SwitchingOver Pod/shop-db-0; need Probe Pod/shop-db-0; recheck 30s",
		},
		{
			Name:  "with no such node it only warns",
			Given: ruletest.Healthy().Draining(0, 1, 2),
			Want:  "passed; warn NoSuccessor StatefulSet/shop-db; need Probe Pod/shop-db-0",
		},
		{
			Name:  "an engine without a switchover passes",
			Given: ruletest.Healthy().Quorum().Draining(0),
			Want:  "passed",
		},
	})
}

func TestPreviewEvacuate(t *testing.T) {
	ruletest.RunPreview(t, previewEvacuate, []ruletest.Case{
		{
			Name:  "the primary moves",
			Given: ruletest.Healthy().Draining(0),
			Want:  "Switchover Pod/shop-db-0 NodeDraining to shop-db-1",
		},
		{
			Name:  "it has nowhere to go",
			Given: ruletest.Healthy().Draining(0, 1, 2),
			Want:  "",
		},
	})
}
