package rules

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ops"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ruletest"
)

func TestAnEarlierRuleOvertakesALaterOne(t *testing.T) {
	switchingOver := func(e *record.Component) {
		e.Switchover = record.Switchover{From: "shop-db-0", To: "shop-db-1", At: ruletest.Now()}
	}
	ruletest.Run(t, Decide, []ruletest.Case{
		{
			Name:  "a settled component runs",
			Given: ruletest.Healthy(),
			Want:  "passed Running",
		},
		{
			Name:  "a stop overtakes a rollout",
			Given: ruletest.Healthy().NewTemplate().WantStop(),
			Want:  "exclusive Stopping; record Memo.Down=true; scale to [0] StopReplicas",
		},
		{
			Name:  "but not a switchover whose outcome is open",
			Given: ruletest.Healthy().Entry(switchingOver).WantStop(),
			Want:  "exclusive Updating; wait SwitchingOver Pod/shop-db-0; recheck 30s",
		},
		{
			Name:  "scaling comes before a rollout, which keeps its slot",
			Given: ruletest.Healthy().NewTemplate().Replicas(2).Entry(func(e *record.Component) { e.Rolling = true }),
			Want:  "exclusive Updating; record Memo.Members=2 Retired=3; scale to [0 1] ScaleIn; need HeldTurn Database/shop",
		},
		{
			Name:  "a rule that only waits lets the later ones speak",
			Given: ruletest.Healthy().NoPrimary().Replicas(2),
			Want:  "waiting NoPrimary" + strings.Repeat("; wait NoPrimary StatefulSet/shop-db", 3), // the outage, the scale-in and Watch,
		},
		{
			Name:  "no rule is asked about data that the record does not know",
			Given: ruletest.Healthy().NoRecord().WantStop(),
			Want:  "exclusive; blocked RecordMissing ConfigMap/shop-ballast",
		},
	})
}

func TestEachPreviewBeginsWhereTheLastOneEnded(t *testing.T) {
	ruletest.RunPreview(t, Preview, []ruletest.Case{
		{
			Name:  "a member that is removed is not restarted",
			Given: ruletest.Healthy().NewTemplate().Replicas(1),
			Want:  "Delete Pod/shop-db-2 ScaleIn; Delete Pod/shop-db-1 ScaleIn; Evict Pod/shop-db-0 RestartMember",
		},
		{
			Name:  "a member that is added can take over",
			Given: ruletest.New().Replicas(1).Running().NewTemplate().Replicas(2),
			Want:  "Create Pod/shop-db-1 ScaleOut; Switchover Pod/shop-db-0 RestartMember to shop-db-1; Evict Pod/shop-db-0 RestartMember",
		},
		{
			Name:  "nothing follows a stop",
			Given: ruletest.New().Replicas(1).Running().NewTemplate().WantStop(),
			Want:  "Delete Pod/shop-db-0 StopPrimary",
		},
	})
}

func TestEveryOperationWithStepsIsAmongTheRules(t *testing.T) {
	asked := 0
	for p := ops.BeforeEverything; p <= ops.WithScaling; p++ {
		for _, op := range ops.At(p) {
			if !slices.ContainsFunc(inOrder(), func(r rule) bool { return reflect.ValueOf(r.decide).Pointer() == reflect.ValueOf(op.Next).Pointer() }) {
				t.Errorf("%s is never asked", op.Name)
			}
			asked++
		}
	}
	for _, op := range ops.At(0) {
		if op.Next != nil || op.Preview != nil {
			t.Errorf("%s has steps, but no priority", op.Name)
		}
	}
	if asked == 0 {
		t.Error("no operation has a priority")
	}
}
