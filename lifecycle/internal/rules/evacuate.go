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

// Evacuate switches over when the primary's node is about to be drained, or its pod is impaired. With no
// successor it only warns: the system is as the spec asks, and the later rules may yet make room.
func Evacuate(c snapshot.Component) decision.Decision {
	if !c.CanSwitchOver() {
		return decision.Pass()
	}
	s := safety.ConfirmSwitchover(c, c.Evacuation())
	if s.From == "" {
		return relieve(c)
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

// sidecarGrace is how long the primary's pod may be out of its Service before another member takes over.
// A sidecar that restarts once is back sooner than a switchover would be.
const sidecarGrace = 10 * time.Second

// relieve switches over from a primary that works, but that no client can reach or that is about to lose its
// volume. The engine sees nothing wrong with it, and so would never fail over. With no successor it passes,
// and Watch says what is wrong.
func relieve(c snapshot.Component) decision.Decision {
	primary, hasPrimary := c.Group().Primary()
	why := "the PVC of " + primary.Name + " is being deleted"
	switch left := primary.Pod.ReadySince().Add(sidecarGrace).Sub(c.Now()); {
	case hasPrimary && primary.VolumeTerminating && (c.Ordered() || c.CanSwitchOver()):
	case !hasPrimary || !c.Ordered() || primary.Ready: // a quorum's clients reach any member
		return decision.Pass()
	case left > 0:
		return decision.Pass().After(left)
	default:
		why = "the pod of " + primary.Name + " is not ready"
	}
	s := safety.ConfirmSwitchover(c, c.Successor(func(m snapshot.Member) string {
		return lo.Ternary(m.Steady(), "", "it has only just restarted")
	}))
	d := ops.SwitchOver(c, s, plan.PrimaryImpaired, why)
	if d.Exclusive() {
		return d
	}
	return d.AsPass().After(d.Recheck)
}

func previewEvacuate(c snapshot.Component) decision.Preview {
	move := c.Evacuation()
	if move.To == "" {
		return decision.Foresee(c)
	}
	return ops.PreviewSwitchover(c, move, move.Reason)
}
