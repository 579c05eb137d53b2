package rules

import (
	"time"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ops"
	"github.com/ballast-k8s/ballast/lifecycle/internal/safety"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// Evacuate switches over when the primary's node is about to be drained. With no successor it only warns:
// the system is as the spec asks, and the later rules may yet make room.
func Evacuate(c snapshot.Component) decision.Decision {
	if !c.CanSwitchOver() {
		return decision.Pass()
	}
	s := safety.ConfirmSwitchover(c, c.Evacuation())
	if s.From == "" {
		return decision.Pass()
	}
	d := ops.SwitchOver(c, s, s.Reason, s.Message)
	if d.Exclusive() {
		return d
	}
	warnings := lo.Map(d.Waits, func(w plan.Wait, _ int) plan.Wait {
		w.Since, w.Blocked = time.Time{}, false
		return w
	})
	return d.AsPass().And(decision.Warn(warnings...)).After(d.Recheck)
}

func previewEvacuate(c snapshot.Component) decision.Preview {
	move := c.Evacuation()
	if move.To == "" {
		return decision.Foresee(c)
	}
	return ops.PreviewSwitchover(c, move, move.Reason)
}
