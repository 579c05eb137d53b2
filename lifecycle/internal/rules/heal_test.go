package rules

import (
	"testing"

	"github.com/ballast-k8s/ballast/lifecycle/internal/ruletest"
)

func TestHeal(t *testing.T) {
	ruletest.Run(t, Heal, []ruletest.Case{
		{
			Name:  "a crashing member on the current template is left to Kubernetes",
			Given: ruletest.Healthy().Crashing(1),
			Want:  "passed",
		},
		{
			Name:  "a ready member is left to the rollout",
			Given: ruletest.Healthy().NewTemplate(),
			Want:  "passed",
		},
		{
			Name:  "crashing members get the new template at once",
			Given: ruletest.Healthy().NewTemplate().Crashing(1).Crashing(2),
			Want:  "exclusive Updating; Delete Pod/shop-db-1 ReplaceBroken; Delete Pod/shop-db-2 ReplaceBroken",
		},
		{
			Name:  "not before the controller has the new template",
			Given: ruletest.Healthy().NewTemplate().Crashing(1).ControllerBehind(),
			Want:  "passed",
		},
		{
			Name:  "not for a template that crashes too",
			Given: ruletest.Healthy().NewTemplate().Crashing(1).Restarted(2).Crashing(2),
			Want:  "passed",
		},
		{
			Name:  "a member that is only starting may yet come up",
			Given: ruletest.Healthy().NewTemplate().Starting(1),
			Want:  "passed",
		},
	})
}
