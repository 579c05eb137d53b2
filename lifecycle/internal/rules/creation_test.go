package rules

import (
	"testing"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ruletest"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/topology"
)

func TestFinishCreating(t *testing.T) {
	call := snapshot.HookCall{Event: topology.AfterCreate}
	due := func() *ruletest.Scene {
		return ruletest.Healthy().Hook(call.Event).Entry(func(e *record.Component) { e.Hooks.Due = []topology.Event{call.Event} })
	}
	ruletest.Run(t, FinishCreating, []ruletest.Case{
		{
			Name:  "a hook that was added later does not run",
			Given: ruletest.Healthy().Hook(call.Event),
			Want:  "passed",
		},
		{
			Name:  "AfterCreate waits for every member",
			Given: due().Starting(2),
			Want:  "passed",
		},
		{
			Name:  "it runs, and holds no later rule up",
			Given: due(),
			Want:  "waiting Creating; Create Job/shop-db-aftercreate RunHook",
		},
		{
			Name:  "a failure holds no later rule up either",
			Given: due().Job(call, batchv1.JobFailed),
			Want:  "waiting Creating; blocked HookFailed Job/shop-db-aftercreate",
		},
		{
			Name:  "its success is recorded",
			Given: due().Job(call, batchv1.JobComplete),
			Want:  "passed; record Hooks.Due=none Hooks.Done=[AfterCreate]",
		},
	})
}
