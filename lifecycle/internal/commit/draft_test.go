package commit

import (
	"fmt"
	"strings"
	"testing"

	"github.com/samber/lo"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ruletest"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// sealed returns the plan for one decision about db. With live, every need is met first.
func sealed(s *ruletest.Scene, live bool, rule decision.Rule) plan.Plan {
	in := s.Input()
	for {
		cluster, _ := snapshot.Take(in)
		draft := New(cluster)
		draft.Decide(decision.Scoped{Component: "db", Decision: rule(draft.Component("db"))})
		p, _ := draft.Seal()
		if !live || len(p.Needs) == 0 {
			return p
		}
		for _, n := range p.Needs {
			in.Read[n.Ref] = plan.Live
		}
	}
}

func takeDown(verb plan.Verb, reason plan.Reason, members ...string) decision.Rule {
	return func(c snapshot.Component) decision.Decision {
		return decision.Do(lo.Map(members, func(member string, _ int) plan.Action {
			a := decision.Delete(decision.StageMember, c.Pod(member).Object, plan.Disruptive, reason, "take it down")
			a.Verb = verb
			return a
		})...)
	}
}

func both(a, b decision.Rule) decision.Rule {
	return func(c snapshot.Component) decision.Decision { return a(c).And(b(c)) }
}

func setRolling(rolling bool) decision.Rule {
	return func(snapshot.Component) decision.Decision {
		return decision.Record(fmt.Sprint("that rolling is ", rolling), func(e *record.Component) { e.Rolling = rolling })
	}
}

func createJob(name string) decision.Rule {
	return func(snapshot.Component) decision.Decision {
		return decision.Do(decision.Create(decision.StageMember, &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: name}}, plan.RunHook, "run it"))
	}
}

func TestWhatIsReadLive(t *testing.T) {
	const everything = "Database/shop StatefulSet PersistentVolumeClaim Pod ConfigMap"
	for _, tc := range []struct {
		name string
		rule decision.Rule
		want string
	}{
		{name: "nothing, for a change that changes nothing", rule: setRolling(false)},
		{name: "the owner, for a safe write", rule: createJob("a"), want: "Database/shop"},
		{name: "everything, for a change of the record", rule: setRolling(true), want: everything},
		{name: "everything, for a disruption", rule: takeDown(plan.Evict, plan.RestartMember, "shop-db-1"), want: everything},
	} {
		p := sealed(ruletest.Healthy(), false, tc.rule)
		got := strings.Join(lo.Map(p.Needs, func(n plan.Need, _ int) string { return n.Ref.String() }), " ")
		if got != tc.want || len(p.Actions) > 0 {
			t.Errorf("%s: got the needs %q and %d actions, want %q and none", tc.name, got, len(p.Actions), tc.want)
		}
	}
}

func TestWhatIsPlanned(t *testing.T) {
	const refused = "wait WriteRefused"
	for _, tc := range []struct {
		name  string
		given *ruletest.Scene
		rule  decision.Rule
		want  string
	}{
		{
			name: "the record comes first, and says only what changed", given: ruletest.Healthy(),
			rule: both(both(setRolling(false), setRolling(true)), takeDown(plan.Evict, plan.RestartMember, "shop-db-1")),
			want: "0 ConfigMap/shop-ballast: record that rolling is true; the next step, RestartMember | 1 Pod/shop-db-1: take it down",
		},
		{
			name: "pods that go for one reason are one disruption", given: ruletest.Healthy(),
			rule: takeDown(plan.Delete, plan.RestartTogether, "shop-db-1", "shop-db-2"),
			want: "0 ConfigMap/shop-ballast: record the next step, RestartTogether | 1 Pod/shop-db-1: take it down | 1 Pod/shop-db-2: take it down",
		},
		{
			name: "two evictions are refused, with the changes that came with them", given: ruletest.Healthy(),
			rule: both(setRolling(true), takeDown(plan.Evict, plan.RestartMember, "shop-db-1", "shop-db-2")), want: refused,
		},
		{
			name: "so are deletions for two reasons", given: ruletest.Healthy(),
			rule: both(takeDown(plan.Delete, plan.ReplaceBroken, "shop-db-1"), takeDown(plan.Delete, plan.RebuildMember, "shop-db-2")), want: refused,
		},
		{name: "a second hook Job waits", given: ruletest.Healthy(), rule: both(createJob("a"), createJob("b")), want: "0 Job/a: run it | wait HookRunning"},
		{name: "a pause holds the record back too", given: ruletest.Healthy().Ask(topology.PausedAnnotation, "true"), rule: setRolling(true), want: "wait Paused"},
		{name: "data that the record does not know gets no entry", given: ruletest.Healthy().NoRecord(), rule: setRolling(true)},
	} {
		p := sealed(tc.given, true, tc.rule)
		parts := lo.Map(p.Actions, func(a plan.Action, _ int) string { return fmt.Sprintf("%d %s: %s", a.Stage, a.Target, a.Message) })
		for _, w := range p.Waits {
			parts = append(parts, "wait "+string(w.Reason))
		}
		if got := strings.Join(parts, " | "); got != tc.want {
			t.Errorf("%s:\n got: %s\nwant: %s", tc.name, got, tc.want)
		}
	}
}
