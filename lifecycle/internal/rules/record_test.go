package rules

import (
	"testing"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ruletest"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
)

func TestAwaitRecord(t *testing.T) {
	rule := func(c snapshot.Component) decision.Decision {
		if !LacksRecord(c.Cluster) {
			return decision.Pass()
		}
		return AwaitRecord(c.Cluster)
	}
	const blocked = "exclusive; blocked RecordMissing ConfigMap/shop-ballast; need Live ConfigMap/shop-ballast"
	ruletest.Run(t, rule, []ruletest.Case{
		{
			Name:  "a cluster with its record passes",
			Given: ruletest.Healthy(),
			Want:  "passed",
		},
		{
			Name:  "so does a new one",
			Given: ruletest.New(),
			Want:  "passed",
		},
		{
			Name:  "volumes without a record block",
			Given: ruletest.Healthy().NoRecord(),
			Want:  blocked,
		},
		{
			Name:  "so does a restored owner whose objects have yet to come",
			Given: ruletest.New().Ask(objects.ManagedAs, "shop/earlier"),
			Want:  blocked,
		},
	})
}
