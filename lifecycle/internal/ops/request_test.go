package ops

import (
	"slices"
	"testing"

	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ruletest"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/topology"
)

// answer is a rule that answers the requests on the owner, so that a table can hold refusals too.
func answer(c snapshot.Component) decision.Decision {
	answers, decided := AnswerRequests(c.Cluster)
	var d decision.Decision
	for _, s := range decided {
		d = d.And(s.Decision)
	}
	for _, a := range slices.Concat(answers.Recorded, answers.Unaddressed) {
		if a.Refusal != "" {
			d = d.And(decision.Refuse(a.Digest, a.Refusal))
		}
	}
	return d
}

func TestARequestMustNameWhatExists(t *testing.T) {
	ruletest.Run(t, answer, []ruletest.Case{
		{
			Name:  "a risky request needs the identity",
			Given: ruletest.Healthy().Ask(topology.RebuildAnnotation, "shop-db-1"),
			Want:  "passed; refuse: the value must be MEMBER@IDENTITY; see status.components[].identity",
		},
		{
			Name:  "and not that of other data",
			Given: ruletest.Healthy().Ask(topology.ReinitializeAnnotation, "0123456789"),
			Want:  "passed; refuse: no component's data has this identity now; see status.components[].identity",
		},
		{
			Name:  "a member of another component",
			Given: ruletest.Healthy().Ask(topology.RebuildAnnotation, "shop-web-1@IDENTITY"),
			Want:  "passed; refuse: the members of db are named like shop-db-0",
		},
		{
			Name:  "a hook that the spec lacks",
			Given: ruletest.Healthy().Ask(topology.SkipHookAnnotation, "db/afterjoin"),
			Want:  "passed; refuse: db has no AfterJoin hook",
		},
		{
			Name:  "text after # is ignored",
			Given: ruletest.Healthy().Ask(topology.RestartAnnotation, "shop-db-1 #again"),
			Want:  "passed; record Restart=[shop-db-1]",
		},
	})
}

func TestARequestIsAnsweredOnce(t *testing.T) {
	c := ruletest.Healthy().Ask(topology.RestartAnnotation, "db").Cluster()
	answers, first := AnswerRequests(c)
	again, second := AnswerRequests(c.WithAnswers(answers))
	if len(first) == 0 || len(second) != 0 || len(again.Recorded) != 1 {
		t.Errorf("got %d decisions and then %d, and the answers %v", len(first), len(second), again)
	}
}

func TestOnlyRiskyAnswersOutlastTheirRequests(t *testing.T) {
	earlier := snapshot.Answers{Recorded: []record.Request{{Digest: "restart"}, {Digest: "rebuild", Risky: true}}}
	got, _ := AnswerRequests(ruletest.Healthy().Cluster().WithAnswers(earlier))
	if want := earlier.Recorded[1:]; !slices.Equal(got.Recorded, want) {
		t.Errorf("got %v, want %v", got.Recorded, want)
	}
}
