package plan_test

import (
	"testing"
	"time"

	"github.com/ballast-k8s/ballast/plan"
)

func TestSettledAndBlocked(t *testing.T) {
	for name, tt := range map[string]struct {
		plan             plan.Plan
		settled, blocked bool
	}{
		"nothing":           {plan: plan.Plan{}, settled: true},
		"a later look":      {plan: plan.Plan{RequeueAfter: time.Minute}, settled: true},
		"a warning":         {plan: plan.Plan{Warnings: []plan.Wait{{Blocked: true}}}, settled: true},
		"a need":            {plan: plan.Plan{Needs: []plan.Need{{}}}},
		"an action":         {plan: plan.Plan{Actions: []plan.Action{{}}}},
		"a wait":            {plan: plan.Plan{Waits: []plan.Wait{{}}}},
		"one wait for help": {plan: plan.Plan{Waits: []plan.Wait{{}, {Blocked: true}, {}}}, blocked: true},
	} {
		if got := tt.plan.Settled(); got != tt.settled {
			t.Errorf("%s: Settled = %t, want %t", name, got, tt.settled)
		}
		if got := tt.plan.Blocked(); got != tt.blocked {
			t.Errorf("%s: Blocked = %t, want %t", name, got, tt.blocked)
		}
	}
}
