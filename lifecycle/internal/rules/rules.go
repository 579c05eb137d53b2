// Package rules decides the next step for one component.
//
// A rule is a function from a [snapshot.Component] to a [decision.Decision], in a file of its own. The
// rules are asked in the order of the list below until one is exclusive, and that is all there is to
// pre-emption: a stop overtakes a rollout because it comes first. Nothing is ever cancelled, since no rule
// remembers where it was. Each looks at the cluster as it is now.
package rules

import (
	"slices"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/diagnosis"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ops"
	"github.com/ballast-k8s/ballast/lifecycle/internal/safety"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
)

// rule is a rule, and its preview if it does anything to members or data that can be foreseen.
type rule struct {
	decide  decision.Rule
	preview decision.Previewer
}

// inOrder lists the rules, and among them the operations in progress.
func inOrder() []rule {
	return slices.Concat(
		operations(ops.BeforeEverything),
		[]rule{{decide: AwaitStatefulSet}},
		operations(ops.BeforeStop),
		[]rule{{Stop, previewStop}, {decide: Guard}, {decide: AwaitCertificate}, {decide: AwaitRepository}, {Template, previewPreset}},
		operations(ops.BeforeStart),
		[]rule{{decide: Heal}, {Start, previewStart}, {decide: FinishCreating}},
		operations(ops.BeforeEvacuation),
		[]rule{{Evacuate, previewEvacuate}},
		operations(ops.BeforeScaling),
		[]rule{{decide: RepairRange}},
		operations(ops.WithScaling),
		[]rule{{Scale, ops.PreviewResize}, {ReplaceVolumes, previewReplaceVolumes}, {Rollout, previewRollout}},
		[]rule{{decide: Watch}, {decide: WatchDeployments}, {decide: WatchTLS}},
	)
}

func operations(p ops.Priority) []rule {
	return lo.Map(ops.At(p), func(op ops.Operation, _ int) rule { return rule{op.Next, op.Preview} })
}

// Decide asks the rules about a component of a valid spec.
func Decide(c snapshot.Component) decision.Decision {
	switch {
	case c.AwaitsAdoption():
		return ops.AwaitAdoption(c)
	case c.Unrecorded():
		return recordMissing(c)
	}
	d := decision.InOrder(c, lo.Map(inOrder(), func(r rule, _ int) decision.Rule { return r.decide })...)
	after := d.Result(c)
	if after.ChangingHands() {
		return d
	}
	if after.HoldsSlot(after.Entry()) { // whichever rule has won, the rollout is not over
		d = d.And(safety.RolloutSlot(c.Cluster))
	}
	for _, op := range ops.At(ops.Beside) {
		d = d.Then(c, op.Next)
	}
	after = d.Result(c)
	return diagnosis.Outage(after, d).And(d).And(diagnosis.Warnings(after)).And(warnOfPreset(after))
}

// Preview plays the rules forward for a component of a valid spec, with every step succeeding.
func Preview(c snapshot.Component) decision.Preview {
	p := decision.Preview{After: c.AssumeNoLock(), Final: c.Unrecorded()}
	for _, r := range inOrder() {
		if r.preview != nil {
			p = p.Then(r.preview)
		}
	}
	return p
}
