package lifecycle

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// explain adds to a rule's wait what the rule does not know: the cause, since when, and the
// command that helps.
func (c *component) explain(w plan.Wait) plan.Wait {
	empty := func() string { return "To destroy what is left and start empty, run " + c.reinitializeCommand() + "." }
	another := func() string {
		return "To start from another member, and give up the writes that it lacks, run " + c.startFromCommand() + "."
	}
	switch w.Reason {
	case plan.DataMissing:
		w.Remedy = cmp.Or(w.Remedy, "Restore the volumes.") + " " + empty()
	case plan.PrimaryVolumeMissing:
		w.Remedy = "Restore its volume. " + another() + " " + empty()
	case plan.PrimaryUnknown:
		w.Remedy = "Name the member with the newest data: " + c.startFromCommand() + "."
	case plan.MemberNotReady, plan.MemberStopping, plan.PrimaryNotLeading:
		if c.isMemberName(w.Target.Name) {
			alone := w.Reason == plan.PrimaryNotLeading && c.facts.Initialized && c.facts.Memo.Members > 1
			if w = c.blame(c.diagnose(w)); alone && w.Reason != plan.DependencyNotReady {
				w.Remedy += " " + another()
			}
		}
	case plan.MemberNotReplicating:
		if c.isMemberName(w.Target.Name) {
			w.Remedy = fmt.Sprintf("If it has diverged or lacks WAL, as `%s logs %s -c %s` will say, have it copy the data afresh: %s.",
				c.kubectl(), w.Target.Name, c.name, c.request(topology.RebuildAnnotation, w.Target.Name+"@"+c.identity()))
		}
	case plan.ControllerBehind:
		w.Since, w.Remedy = c.lastChange(), "Check that kube-controller-manager runs."
	}
	switch w.Reason {
	case plan.ControllerBehind, plan.BudgetClosed, plan.NoSuccessor, plan.NoPrimary, plan.MemberNotReplicating, plan.MembershipChanging, plan.VolumeResizing:
		w.Since = c.firstSeen(w)
	}
	return w
}

// firstSeen dates a wait whose Since is only the earliest that it can have begun. On a cluster that
// has been quiet for long, that would put every passing wait beyond the deadline at once.
func (v *view) firstSeen(w plan.Wait) time.Time {
	if v.Last == nil || w.Since.IsZero() {
		return w.Since
	}
	for _, old := range v.Last.Waits {
		if old.Target == w.Target && (old.Reason == w.Reason || old.Reason == plan.PodRefused) && !old.Since.IsZero() {
			return old.Since
		}
	}
	return v.stamp()
}

// diagnose says why a member's pod is not where it should be.
func (c *component) diagnose(w plan.Wait) plan.Wait {
	pod := c.pod(w.Target.Name)
	if pod == nil {
		if c.set != nil {
			w.Since, w.Remedy = c.lastChange(), fmt.Sprintf("See why with `%s describe statefulset %s`.", c.kubectl(), c.set.Name)
			w.Since = c.firstSeen(w)
			w = c.podRefused(w, c.set)
		}
		return w
	}
	w.Since = c.troubledSince(pod, w)
	if pod.DeletionTimestamp != nil {
		w.Since = pod.DeletionTimestamp.Time
	}
	w.Remedy = fmt.Sprintf("See why with `%s describe pod %s` and `%[1]s logs %[2]s -c %s`.", c.kubectl(), pod.Name, c.name)
	if found := c.cause(pod); found.Reason != "" {
		w.Reason, w.Message, w.Remedy, w.Container = found.Reason, found.Message, found.Remedy, found.Container
	}
	if pod.DeletionTimestamp == nil && c.facts.Proven != "" && !c.proven(pod) {
		w.Remedy += " It runs a new template, and the rollout halts with it; reverting the spec replaces it at once."
	}
	return w
}

// blame passes a member's trouble on to a dependency that is down, if that could explain it.
func (c *component) blame(w plan.Wait) plan.Wait {
	if !slices.Contains([]plan.Reason{plan.MemberNotReady, plan.PrimaryNotLeading, plan.CrashLoop, plan.InitStuck}, w.Reason) {
		return w
	}
	for _, d := range c.dependencies() {
		if !d.serves() {
			return plan.Wait{Reason: plan.DependencyNotReady, Target: d.setRef(), Message: fmt.Sprintf("%s waits for %s", w.Target.Name, d.name)}
		}
	}
	// The hook may have exited with 0 and done nothing.
	for _, d := range append(c.dependencies(), c) {
		if !c.facts.Initialized && slices.Contains(d.facts.Hooks.Done, topology.Initialize) {
			w.Remedy += fmt.Sprintf(" If it lacks what the Initialize hook of %s should have made, run that again: %s.",
				d.name, c.request(topology.RerunHookAnnotation, d.name+"/"+string(topology.Initialize)))
		}
	}
	w.Remedy = strings.TrimSpace(w.Remedy)
	return w
}

// rootCausesFirst orders waits so that a status begins with what is wrong, not with who suffers from it.
func rootCausesFirst(waits []plan.Wait) {
	rank := func(w plan.Wait) int {
		switch w.Reason {
		case plan.DependencyNotReady, plan.DependantsRunning:
			return 4
		case plan.NoPrimary, plan.MemberOutdated, plan.BudgetClosed, plan.NoSuccessor, plan.MembershipChanging, plan.ControllerBehind:
			return 3
		case plan.MemberNotReady, plan.MemberNotReplicating, plan.MemberStopping:
			return 2
		case plan.CrashLoop:
			return 1
		default:
			return 0
		}
	}
	slices.SortStableFunc(waits, func(a, b plan.Wait) int { return cmp.Compare(rank(a), rank(b)) })
}
