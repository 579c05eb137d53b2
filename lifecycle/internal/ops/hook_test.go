package ops

import (
	"testing"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ruletest"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/topology"
)

func TestRunHook(t *testing.T) {
	call := snapshot.HookCall{Event: topology.AfterJoin, Member: "shop-db-2"}
	run := func(c snapshot.Component) decision.Decision { return RunHook(c, call) }
	defined := func() *ruletest.Scene { return ruletest.Healthy().Hook(call.Event) }
	edited := func(c *topology.Component) { c.Hooks[0].Command = []string{"edited"} }
	done := func(e *record.Component) { e.Hooks.Done = []topology.Event{call.Event} }
	ruletest.Run(t, run, []ruletest.Case{
		{
			Name:  "an event without a hook passes",
			Given: ruletest.Healthy(),
			Want:  "passed",
		},
		{
			Name:  "the Job is created",
			Given: defined(),
			Want:  "exclusive; Create Job/shop-db-afterjoin RunHook",
		},
		{
			Name:  "and waited for",
			Given: defined().Job(call),
			Want:  "exclusive; wait HookRunning Job/shop-db-afterjoin",
		},
		{
			Name:  "not beside another hook's",
			Given: defined().Hook(topology.AfterCreate).Job(snapshot.HookCall{Event: topology.AfterCreate}),
			Want:  "exclusive; wait HookRunning StatefulSet/shop-db",
		},
		{
			Name:  "a failure blocks",
			Given: defined().Job(call, batchv1.JobFailed),
			Want:  "exclusive; blocked HookFailed Job/shop-db-afterjoin",
		},
		{
			Name:  "editing a failed hook runs it again",
			Given: defined().Job(call, batchv1.JobFailed).DB(edited),
			Want:  "exclusive; Create Job/shop-db-afterjoin RunHook",
		},
		{
			Name:  "editing one that succeeded does not",
			Given: defined().Job(call, batchv1.JobComplete).DB(edited),
			Want:  "passed; record Hooks.Done=[AfterJoin]",
		},
		{
			Name:  "the record outlasts the Job",
			Given: defined().Entry(done),
			Want:  "passed",
		},
	})
}

func TestHookRequests(t *testing.T) {
	call := snapshot.HookCall{Event: topology.AfterJoin, Member: "shop-db-2"}
	defined := func() *ruletest.Scene {
		return ruletest.New().Generic().Running().Hook(call.Event).Hook(topology.AfterCreate).Hook(topology.Switchover)
	}
	const rerun, skip = topology.RerunHookAnnotation, topology.SkipHookAnnotation
	ruletest.Run(t, answer, []ruletest.Case{
		{
			Name:  "a failed hook gets a new run",
			Given: defined().Job(call, batchv1.JobFailed).Ask(rerun, "db/AfterJoin"),
			Want:  "passed; record Hooks.Runs=map[AfterJoin:1]",
		},
		{
			Name:  "a running one does not",
			Given: defined().Job(call).Ask(rerun, "db/AfterJoin"),
			Want:  "passed; refuse: it is still running",
		},
		{
			Name:  "a once-only hook becomes due again",
			Given: defined().Ask(rerun, "db/AfterCreate"),
			Want:  "passed; record Hooks.Due=[AfterCreate] Hooks.Runs=map[AfterCreate:1]",
		},
		{
			Name:  "a hook that is waited for can be skipped",
			Given: defined().Job(call).Ask(skip, "db/AfterJoin"),
			Want:  "passed; record Hooks.Done=[AfterJoin]",
		},
		{
			Name:  "but not in advance",
			Given: defined().Ask(skip, "db/AfterJoin"),
			Want:  "passed; refuse: nothing waits for it now",
		},
		{
			Name:  "and never a switchover",
			Given: defined().Ask(skip, "db/Switchover"),
			Want:  "passed; refuse: skipping it would change the primary on a guess; it ends at its deadline",
		},
	})
}
