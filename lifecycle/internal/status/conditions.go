package status

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// maxMessage keeps a condition's message well under the API's limit.
const maxMessage = 8 << 10

// A condition's message has room for this many.
const fewWaits, fewWarnings = 3, 10

// conditions describes a plan. doing is its phase as it would be if nothing were blocked, and work its
// actions without the bookkeeping. Ready's message begins with the outages, whatever else is wrong.
func conditions(c snapshot.Cluster, p plan.Plan, doing plan.Reason, work []plan.Action, outages []plan.Wait) []metav1.Condition {
	blocked := lo.Filter(p.Waits, func(w plan.Wait, _ int) bool { return w.Blocked })
	ready, reason, message := doing == plan.Running, doing, activity(doing, work, lo.Reject(p.Waits, func(w plan.Wait, _ int) bool { return isOutage(w.Reason) && len(outages) > 0 }))
	if len(blocked) > 0 && !ready {
		reason, message = blocked[0].Reason, describe(blocked, fewWaits)
	}
	for _, w := range slices.Backward(outages) {
		if !strings.HasPrefix(message, w.Message) {
			message = strings.TrimSuffix(w.Message+"; "+message, "; ")
		}
	}
	for _, component := range listed(c) {
		if source := component.Group().StandbyOf(); source != "" && ready {
			message += fmt.Sprintf("; %s is a standby of %s, and takes no writes", component.Name(), source)
		}
	}
	progressing := p.Phase != plan.Running && p.Phase != plan.Stopped && p.Phase != plan.Blocked
	stopped := doing == plan.Stopped || c.WantsStop() && noPodRuns(c)

	at := moment{c.Owner().Generation(), c.Now()}
	return []metav1.Condition{
		at.condition(topology.ConditionReady, ready, reason, message),
		at.condition(topology.ConditionProgressing, progressing, p.Phase, ""),
		at.condition(topology.ConditionStopped, stopped, lo.Ternary(stopped, plan.Stopped, p.Phase), ""),
		at.alarm(topology.ConditionBlocked, blocked),
		at.alarm(topology.ConditionStalled, blocked),
		at.alarm(topology.ConditionWarning, p.Warnings),
	}
}

func noPodRuns(c snapshot.Cluster) bool {
	all := c.Components()
	return len(all) > 0 && lo.EveryBy(all, func(c snapshot.Component) bool { return c.Workload().Stopped() })
}

// WithFailure adds to a plan the wait for a request that keeps failing. A plan that is blocked already keeps its
// conditions, as they name an earlier cause. One without any gets those that the wait decides.
func WithFailure(p plan.Plan, w plan.Wait, now time.Time) plan.Plan {
	wasBlocked := p.Phase == plan.Blocked && len(p.Status.Conditions) > 0
	p.Waits = append(slices.Clone(p.Waits), w)
	switch {
	case wasBlocked:
		return p
	case w.Blocked:
		p.Phase = plan.Blocked
	case p.Phase == "" || p.Phase == plan.Running || p.Phase == plan.Stopped:
		p.Phase = plan.Updating
	}
	at, message := moment{p.Status.ObservedGeneration, now}, describe([]plan.Wait{w}, 1)
	var blocked []plan.Wait
	if w.Blocked {
		blocked = []plan.Wait{w}
	}
	p.Status.Conditions = slices.Clone(p.Status.Conditions)
	for _, c := range []metav1.Condition{
		at.condition(topology.ConditionReady, false, w.Reason, message),
		at.condition(topology.ConditionProgressing, !w.Blocked, p.Phase, ""),
		at.alarm(topology.ConditionBlocked, blocked),
		at.alarm(topology.ConditionStalled, blocked),
	} {
		meta.SetStatusCondition(&p.Status.Conditions, c)
	}
	return p
}

// moment is the generation and the time that conditions are about.
type moment struct {
	generation int64
	now        time.Time
}

func (m moment) condition(kind string, holds bool, reason plan.Reason, message string) metav1.Condition {
	if len(message) > maxMessage {
		message = strings.ToValidUTF8(message[:maxMessage], "") + "…"
	}
	return metav1.Condition{
		Type: kind, Status: lo.Ternary(holds, metav1.ConditionTrue, metav1.ConditionFalse), Reason: string(reason), Message: message,
		ObservedGeneration: m.generation, LastTransitionTime: metav1.NewTime(m.now.Truncate(time.Second)),
	}
}

// alarm is a condition that holds while there are waits to tell of.
func (m moment) alarm(kind string, waits []plan.Wait) metav1.Condition {
	if len(waits) == 0 {
		return m.condition(kind, false, plan.AsExpected, "")
	}
	// Waits mostly share one cause. Each warning has its own, and nothing else in the status names it.
	return m.condition(kind, true, waits[0].Reason, describe(waits, lo.Ternary(kind == topology.ConditionWarning, fewWarnings, fewWaits)))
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

// describe writes out the first few waits, with their remedies.
func describe(waits []plan.Wait, few int) string {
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
