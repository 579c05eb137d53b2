package ops

import (
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ruletest"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

func TestRestartRequest(t *testing.T) {
	earlier := func(e *record.Component) { e.Restart = []types.UID{"a pod that is gone", "shop-db-2"} }
	ruletest.Run(t, answer, []ruletest.Case{
		{
			Name:  "no name is every pod",
			Given: ruletest.Healthy().Ask(topology.RestartAnnotation, ""),
			Want:  "passed; record Restart=[shop-db-0 shop-db-1 shop-db-2]",
		},
		{
			Name:  "a member is added to those that still wait",
			Given: ruletest.Healthy().Entry(earlier).Ask(topology.RestartAnnotation, "shop-db-1"),
			Want:  "passed; record Restart=[shop-db-1 shop-db-2]",
		},
	})
}

func TestRestart(t *testing.T) {
	restartFirst := func(c snapshot.Component) decision.Decision {
		return Restart(c, c.Members()[0], plan.RestartMember, "restart it", nil)
	}
	ruletest.Run(t, restartFirst, []ruletest.Case{
		{
			Name:  "a replica is evicted",
			Given: ruletest.Healthy().Primary(1),
			Want:  "exclusive Updating; Evict Pod/shop-db-0 RestartMember",
		},
		{
			Name:  "once the PDB allows it",
			Given: ruletest.Healthy().Primary(1).PDB(2, 0),
			Want:  "exclusive Updating; wait BudgetClosed PodDisruptionBudget/shop-db",
		},
		{
			Name:  "and says what it should",
			Given: ruletest.Healthy().Primary(1).PDB(1, 2),
			Want:  "exclusive Updating; wait BudgetClosed PodDisruptionBudget/shop-db",
		},
		{
			Name:  "one that does not replicate is deleted",
			Given: ruletest.Healthy().Primary(1).NotReplicating(0).PDB(2, 0),
			Want:  "exclusive Updating; Delete Pod/shop-db-0 RestartMember",
		},
		{
			Name:  "so is the only member",
			Given: ruletest.New().Replicas(1).Running(),
			Want:  "exclusive Updating; Delete Pod/shop-db-0 RestartMember",
		},
		{
			Name:  "the primary stays while it has no successor",
			Given: ruletest.Healthy().Barred(1).Barred(2),
			Want:  "waiting Updating; wait NoSuccessor StatefulSet/shop-db; need Probe Pod/shop-db-0",
		},
	})
}
