package rules

import (
	"testing"

	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ruletest"
	"github.com/ballast-k8s/ballast/plan"
)

func TestRepairRange(t *testing.T) {
	unwritten := func(e *record.Component) {
		e.Memo.Members, e.Step = 2, record.Step{Reason: plan.ScaleIn, UID: "shop-db"}
	}
	ruletest.Run(t, RepairRange, []ruletest.Case{
		{
			Name:  "a settled component passes",
			Given: ruletest.Healthy(),
			Want:  "passed",
		},
		{
			Name:  "a manual scaling is undone",
			Given: ruletest.Healthy().Range(0, 5),
			Want:  "exclusive Updating; scale to [0 1 2] RepairDrift",
		},
		{
			Name:  "a scale-out that was only recorded is written",
			Given: ruletest.Healthy().Entry(func(e *record.Component) { e.Memo.Members = 4 }),
			Want:  "exclusive Updating; scale to [0 1 2 3] RepairDrift",
		},
		{
			Name:  "a scale-in that was only recorded is decided afresh",
			Given: ruletest.Healthy().Entry(unwritten),
			Want:  "passed; record Memo.Members=3",
		},
		{
			Name:  "unless the member has left the roster already",
			Given: ruletest.Healthy().Roster().Entry(unwritten),
			Want:  "exclusive Updating; scale to [0 1] RepairDrift",
		},
	})
}
