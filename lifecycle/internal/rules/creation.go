package rules

import (
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ops"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// FinishCreating runs the once-only hooks that are due while the members run: AfterCreate, and whichever
// a person has asked for again. It holds nothing else up.
func FinishCreating(c snapshot.Component) decision.Decision {
	d := ops.RunDueHook(c, topology.Initialize)
	if d.Passed() && c.ReadyMembers() == c.Size() {
		d = d.And(ops.RunDueHook(c, topology.AfterCreate))
	}
	if !d.Passed() {
		d.Verdict, d.Phase = decision.Waiting, plan.Creating
	}
	return d
}
