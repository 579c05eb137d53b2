package lifecycle

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// maxMessage keeps a condition's message well under the API's limit.
const maxMessage = 8 << 10

// report gives the plan its phase and its status.
func (d *draft) report(p *plan.Plan) {
	// Bookkeeping does not make a cluster less ready.
	work := lo.Filter(p.Actions, func(a plan.Action, _ int) bool {
		return !slices.Contains([]plan.Reason{plan.Remember, plan.ClearStaleRole, plan.AdjustBudget}, a.Reason)
	})
	p.Phase = d.phase(len(work)+len(p.Waits) > 0)
	ready, stopped := p.Phase == plan.Running, p.Phase == plan.Stopped
	if d.desired.Spec.Stopped && !stopped {
		stopped = len(d.components) > 0 && lo.EveryBy(d.components, func(c *component) bool { return c.sequence().stopped() })
	}
	if d.held() && p.Phase != plan.Deleting {
		held := deletionHeld()
		held.Target = d.ownerRef()
		held.Remedy += fmt.Sprintf(" Edit it with `%s edit %s`.", d.kubectl(), d.ownerArguments())
		p.Waits = append(p.Waits, held)
	}

	reason, message := p.Phase, activity(p.Phase, work, p.Waits)
	blocked := lo.Filter(p.Waits, func(w plan.Wait, _ int) bool { return w.Blocked })
	if len(blocked) > 0 {
		p.Phase = plan.Blocked
		if !ready {
			reason, message = blocked[0].Reason, tell(blocked)
		}
	}

	condition := func(kind string, holds bool, reason plan.Reason, message string) metav1.Condition {
		if len(message) > maxMessage {
			message = strings.ToValidUTF8(message[:maxMessage], "") + "…"
		}
		return metav1.Condition{
			Type: kind, Status: lo.Ternary(holds, metav1.ConditionTrue, metav1.ConditionFalse), Reason: string(reason), Message: message,
			ObservedGeneration: d.Owner.Generation, LastTransitionTime: metav1.NewTime(d.Now.Truncate(time.Second)),
		}
	}
	alarm := func(kind string, waits []plan.Wait) metav1.Condition {
		if len(waits) == 0 {
			return condition(kind, false, plan.AsExpected, "")
		}
		return condition(kind, true, waits[0].Reason, tell(waits))
	}
	p.Status = topology.Status{
		ObservedGeneration: d.Owner.Generation,
		Components:         d.componentStatuses(),
		Conditions: []metav1.Condition{
			condition(topology.ConditionReady, ready, reason, message),
			condition(topology.ConditionProgressing, !slices.Contains([]plan.Reason{plan.Running, plan.Stopped, plan.Blocked}, p.Phase), p.Phase, ""),
			condition(topology.ConditionStopped, stopped, lo.Ternary(stopped, plan.Stopped, p.Phase), ""),
			alarm(topology.ConditionBlocked, blocked),
			alarm(topology.ConditionStalled, blocked),
			alarm(topology.ConditionWarning, p.Warnings),
		},
	}
}

// phase is the most pressing of the components' phases.
func (d *draft) phase(busy bool) plan.Reason {
	for _, phase := range []plan.Reason{plan.Deleting, plan.Stopping, plan.Creating, plan.Starting, plan.Updating, plan.Degraded} {
		if slices.Contains(d.phases, phase) {
			return phase
		}
	}
	switch {
	case busy:
		return plan.Updating
	case d.desired.Spec.Stopped:
		return plan.Stopped
	default:
		return plan.Running
	}
}

// activity says in a line what the cluster is doing.
func activity(phase plan.Reason, actions []plan.Action, waits []plan.Wait) string {
	switch {
	case phase == plan.Running:
		return "every member is ready"
	case phase == plan.Stopped:
		return "no pod runs; the data is kept"
	case len(waits) > 0:
		return waits[0].Message
	case len(actions) > 0:
		last := actions[len(actions)-1]
		return last.Target.String() + ": " + last.Message
	default:
		return ""
	}
}

// tell writes out the first few waits, with their remedies.
func tell(waits []plan.Wait) string {
	const few = 3
	var lines []string
	for _, w := range waits[:min(len(waits), few)] {
		line := w.Message
		if !w.Since.IsZero() {
			line += " (since " + w.Since.UTC().Format(time.RFC3339) + ")"
		}
		lines = append(lines, strings.TrimSpace(line+". "+w.Remedy))
	}
	if len(waits) > few {
		lines = append(lines, fmt.Sprintf("And %d more.", len(waits)-few))
	}
	return strings.Join(lines, "\n")
}

func (v *view) componentStatuses() []topology.ComponentStatus {
	var out []topology.ComponentStatus
	for _, c := range v.components {
		if c.path == nil && (v.desired.Err == nil || !c.recorded || c.facts.Kept) {
			continue
		}
		status := topology.ComponentStatus{
			Name: c.name, Identity: c.identity(), Replicas: lo.Ternary(c.path != nil, c.spec.Size(), c.facts.Memo.Members), Ready: c.steadyMembers(),
			Updated: int32(lo.CountBy(c.members(), func(m ha.Member) bool { return !m.Terminating && c.updated(c.pod(m.Name)) })),
		}
		if leader, leads := c.group.Primary(); leads {
			status.Primary = leader.Name
		} else if c.facts.Memo.Down {
			status.Primary = c.facts.Memo.Primary
		}
		out = append(out, status)
	}
	return out
}
