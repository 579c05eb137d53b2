package ops

import (
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ruletest"
	"github.com/ballast-k8s/ballast/lifecycle/internal/safety"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

func TestSwitchOver(t *testing.T) {
	begin := func(c snapshot.Component) decision.Decision {
		return SwitchOver(c, safety.ConfirmSwitchover(c, c.Successor(nil)), plan.ScaleIn, "why")
	}
	failed := func(times int) func(*record.Component) {
		return func(e *record.Component) {
			e.Switchover = record.Switchover{From: "shop-db-0", Failures: times, NotBefore: ruletest.Now().Add(time.Minute)}
		}
	}
	ruletest.Run(t, begin, []ruletest.Case{
		{
			Name:  "it is recorded, and the engine is not called yet",
			Given: ruletest.Healthy(),
			Want:  "exclusive Updating; record Switchover.From=shop-db-0 Switchover.To=shop-db-1 Switchover.Reason=ScaleIn Switchover.Why=why Switchover.At=0s; wait SwitchingOver Pod/shop-db-0; need Probe Pod/shop-db-0; recheck 30s",
		},
		{
			Name:  "the primary must confirm the successor",
			Given: ruletest.Healthy().Unreachable(0),
			Want:  "waiting Updating; wait NoSuccessor StatefulSet/shop-db; need Probe Pod/shop-db-0; recheck 30s",
		},
		{
			Name:  "a third member that is coming back is waited for",
			Given: ruletest.Healthy().Starting(2),
			Want:  "waiting Updating; need Probe Pod/shop-db-0; recheck 30s",
		},
		{
			Name:  "it backs off after a failure",
			Given: ruletest.Healthy().Entry(failed(1)),
			Want:  "waiting Updating; wait SwitchoverFailed StatefulSet/shop-db; need Probe Pod/shop-db-0; recheck 1m0s",
		},
		{
			Name:  "and calls for a person after three",
			Given: ruletest.Healthy().Entry(failed(3)),
			Want:  "waiting Updating; blocked SwitchoverFailed StatefulSet/shop-db; need Probe Pod/shop-db-0; recheck 1m0s",
		},
	})
}

func TestContinueSwitchover(t *testing.T) {
	begun := func(s *ruletest.Scene, ago time.Duration) *ruletest.Scene {
		return s.PDB(3, 0).Entry(func(e *record.Component) {
			e.Switchover = record.Switchover{From: "shop-db-0", To: "shop-db-1", Reason: plan.ScaleIn, At: ruletest.Now().Add(-ago)}
		})
	}
	recorded := func(ago time.Duration) *ruletest.Scene { return begun(ruletest.Healthy(), ago) }
	call := snapshot.HookCall{Event: topology.Switchover, Member: "shop-db-0", Successor: "shop-db-1"}
	byHook := func() *ruletest.Scene {
		return begun(ruletest.New().Generic().Running().Hook(call.Event), 0)
	}
	ruletest.Run(t, switchover().Next, []ruletest.Case{
		{
			Name:  "it passes if there is none",
			Given: ruletest.Healthy(),
			Want:  "passed",
		},
		{
			Name:  "the PDB is closed first",
			Given: recorded(0).PDB(2, 1),
			Want:  "exclusive Updating; wait SwitchingOver Pod/shop-db-0; recheck 30s",
		},
		{
			Name:  "then the engine is called",
			Given: recorded(0),
			Want:  "exclusive Updating; Switchover Pod/shop-db-0 ScaleIn to shop-db-1; need Probe Pod/shop-db-0; need Live PodDisruptionBudget/shop-db; recheck 2s",
		},
		{
			Name:  "not if the successor has fallen behind, though another is fit",
			Given: recorded(0).NotReplicating(1),
			Want:  "exclusive Updating; wait SwitchingOver Pod/shop-db-0; need Probe Pod/shop-db-0; recheck 500ms",
		},
		{
			Name:  "a successor that stays behind is given up, as writes may be waiting for it",
			Given: recorded(5 * time.Second).Lagging(1),
			Want:  "passed; record Switchover.To=none Switchover.Failures=1 Switchover.NotBefore=30s; need Probe Pod/shop-db-0",
		},
		{
			Name:  "no call is made between two primaries",
			Given: recorded(10 * time.Second).NoPrimary(),
			Want:  "exclusive Updating; wait SwitchingOver Pod/shop-db-0; recheck 20s",
		},
		{
			Name:  "an old primary that only looks ready keeps the PDB closed",
			Given: recorded(0).Primary(1).NotReplicating(0),
			Want:  "exclusive Updating; wait SwitchingOver Pod/shop-db-0; recheck 30s",
		},
		{
			Name:  "it is over once there is another primary",
			Given: recorded(0).Primary(2),
			Want:  "passed; record Switchover=none",
		},
		{
			Name:  "it is given up at its deadline",
			Given: recorded(30 * time.Second),
			Want:  "passed; record Switchover.To=none Switchover.Failures=1 Switchover.NotBefore=30s",
		},
		{
			Name:  "a hook stands in for the engine",
			Given: byHook(),
			Want:  "exclusive Updating; Create Job/shop-db-switchover RunHook; need Live PodDisruptionBudget/shop-db",
		},
		{
			Name:  "once it has succeeded, the roles are assigned anew",
			Given: byHook().Job(call, batchv1.JobComplete),
			Want:  "exclusive Updating; record Memo.Primary=shop-db-1 Hooks.Done=[Switchover]; wait SwitchingOver Pod/shop-db-0; recheck 30s",
		},
		{
			Name:  "a hook that fails is a failed attempt",
			Given: byHook().Job(call, batchv1.JobFailed),
			Want:  "passed; record Hooks.Runs=map[Switchover:1] Switchover.To=none Switchover.Failures=1 Switchover.NotBefore=30s",
		},
	})
}
