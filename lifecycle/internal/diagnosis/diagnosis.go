// Package diagnosis turns a rule's wait into something that a person can act on.
//
// A rule knows only what it waits for, such as "db-1 is not ready". This package looks at the pod, its
// node, its PVCs and its events, and adds the cause, since when it has lasted, and the command that helps.
//
// A message holds nothing that changes while the trouble lasts, such as a count of restarts, because
// each change would be a write of the status.
package diagnosis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/podstatus"
	"github.com/ballast-k8s/ballast/lifecycle/internal/remedy"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// examination is one look at a component. It notes which events it has asked for.
type examination struct {
	snapshot.Component
	reads decision.Decision
}

// Explain returns the decision with each of its waits explained.
func Explain(c snapshot.Component, d decision.Decision) decision.Decision {
	x := examination{Component: c}
	// Several rules may be held up by one thing.
	d.Waits = lo.UniqBy(lo.Map(d.Waits, func(w plan.Wait, _ int) plan.Wait { return x.explain(w) }),
		func(w plan.Wait) string { return w.Target.String() + " " + w.Message })
	return d.And(x.reads)
}

// Member says why a member is not ready. The decision passes, and holds the needs of that answer.
func Member(c snapshot.Component, member string) (why string, reads decision.Decision) {
	x := examination{Component: c}
	w := x.member(plan.Wait{Target: c.PodRef(member), Message: member + " is not ready"})
	return w.Message, x.reads
}

// Job adds to the wait for a Job why its pod does not run, if that is known. The decision passes, and
// holds the needs of that answer.
func Job(c snapshot.Component, job snapshot.Job, subject string, w plan.Wait) (plan.Wait, decision.Decision) {
	x := examination{Component: c}
	pod := c.LastPodOf(job)
	if !pod.Exists() {
		w = x.podRefused(w, job.Object)
		return w, x.reads
	}
	// A Job's pod that fails is the Job's to retry.
	if found := x.cause(pod.Copy()); found.Reason != "" && found.Reason != plan.CrashLoop {
		w.Reason, w.Message, w.Remedy = found.Reason, subject+" cannot run: "+found.Message, found.Remedy
	}
	return w, x.reads
}

func (x *examination) explain(w plan.Wait) plan.Wait {
	c, aboutMember := x.Component, x.Binding().IsMember(w.Target.Name)
	switch w.Reason {
	case plan.DataMissing:
		w.Remedy = cmp.Or(w.Remedy, "Restore the volumes.") + " " + startEmpty(c)
	case plan.PrimaryVolumeMissing:
		w.Remedy = "Restore its volume. " + startFromAnother(c) + " " + startEmpty(c)
	case plan.PrimaryUnknown:
		w.Remedy = "Start from a member, and lose the writes that it lacks: run " + remedy.StartFrom(c) + "."
	case plan.MemberNotReady, plan.MemberStopping, plan.PrimaryNotLeading:
		if paused, is := pausedEngine(c, w); is {
			return paused
		}
		if aboutMember {
			holdsOthersUp := w.Reason == plan.PrimaryNotLeading && c.Initialized() && c.Size() > 1
			w = blameDependency(c, x.member(w))
			if holdsOthersUp && w.Reason != plan.DependencyNotReady {
				w.Remedy += " " + startFromAnother(c)
			}
		}
	case plan.MemberNotReplicating:
		if aboutMember {
			w.Remedy = notReplicating(c, w.Target.Name)
		}
	case plan.ControllerBehind:
		w.Since, w.Remedy = c.LastChange(), "Check that kube-controller-manager runs."
	}
	switch w.Reason {
	case plan.ControllerBehind, plan.BudgetClosed, plan.NoSuccessor, plan.NoPrimary, plan.NoQuorum, plan.MemberNotReplicating, plan.SettingsSpreading,
		plan.MembershipChanging, plan.VolumeResizing, plan.ProbeFailed, plan.MemberCopying, plan.CertificateNotServed, plan.CredentialsRotating:
		w.Since = FirstSeen(c.Cluster, w)
	}
	return w
}

func notReplicating(c snapshot.Component, member string) string {
	logs := remedy.Kubectl(c.Cluster, "logs", member, "-c", c.Name())
	if len(credentials(c)) > 0 || slices.ContainsFunc(c.Findings(), func(f ha.Finding) bool { return f.Reason == plan.CredentialsChanged }) {
		return "It may be unable to log in, as " + logs + " will say: see the warning about the credentials."
	}
	m, _ := c.Group().Member(member)
	return strings.TrimSpace(fmt.Sprintf("If it has diverged or lacks WAL, as %s will say, have it discard its own data and copy the primary's: %s. %s",
		logs, remedy.Rebuild(c, member), m.Advice))
}

// pausedEngine puts the pause in the place of a wait for a member whose pod runs, and whose server does not.
func pausedEngine(c snapshot.Component, w plan.Wait) (plan.Wait, bool) {
	paused, is := remedy.EnginePaused(c)
	m, _ := c.Group().Member(w.Target.Name)
	return paused, is && m.Pod.Phase() == corev1.PodRunning && !m.Terminating && !m.Up() && !m.Pod.Failing()
}

func startEmpty(c snapshot.Component) string {
	if _, backedUp := c.Backup(); backedUp {
		return "To replace what is left with the latest backup, run " + remedy.Request(c.Cluster, topology.RestoreAnnotation, "latest@"+c.Identity()) + "."
	}
	return "To destroy what is left and start empty, run " + remedy.Reinitialize(c) + "."
}

func startFromAnother(c snapshot.Component) string {
	return "To start from another member, and give up the writes that it lacks, run " + remedy.StartFrom(c) + "."
}

// member says why a member's pod is not where it should be.
func (x *examination) member(w plan.Wait) plan.Wait {
	c := x.Component
	pod := c.Pod(w.Target.Name)
	if !pod.Exists() {
		if !c.Set().Exists() {
			return w
		}
		w.Since, w.Remedy = c.LastChange(), "See why with "+remedy.Kubectl(c.Cluster, "describe statefulset", c.Set().Name())+"."
		w.Since = FirstSeen(c.Cluster, w)
		return x.podRefused(w, c.Set().Object)
	}

	whole := pod.Copy()
	w.Since = troubledSince(c.Cluster, whole, w)
	w.Remedy = fmt.Sprintf("See why with %s and %s.",
		remedy.Kubectl(c.Cluster, "describe pod", pod.Name()), remedy.Kubectl(c.Cluster, "logs", pod.Name(), "-c", c.Name()))
	m, _ := c.Group().Member(pod.Name())
	switch found := x.cause(whole); {
	case found.Reason != "":
		w.Reason, w.Message, w.Remedy, w.Container = found.Reason, found.Message, found.Remedy, found.Container
	case m.Terminating:
	case m.Copying:
		w.Reason, w.Message = plan.MemberCopying, m.Name+" is copying the data"
	case m.Ready: // its server has stopped answering, and no object says since when
		w.Since = FirstSeen(c.Cluster, w)
	case m.Good() && m.Following == ha.Yes && !m.SidecarDown && !pod.Starting():
		lag := lagging(c, m)
		w.Reason, w.Message, w.Remedy = lag.Reason, lag.Message+", so its pod is not ready", lag.Remedy
	}
	if !pod.Terminating() && c.Entry().LastGood != "" && !c.KnownGood(pod) {
		w.Remedy += " It runs a new template, and the rollout halts with it; reverting the spec replaces it at once."
	}
	return w
}

// blameDependency passes a member's trouble on to a dependency that is down, if that could explain it.
func blameDependency(c snapshot.Component, w plan.Wait) plan.Wait {
	if !slices.Contains([]plan.Reason{plan.MemberNotReady, plan.PrimaryNotLeading, plan.CrashLoop, plan.InitStuck}, w.Reason) {
		return w
	}
	for _, d := range c.Dependencies() {
		if !d.Serves() {
			return plan.Wait{Reason: plan.DependencyNotReady, Target: d.SetRef(), Message: fmt.Sprintf("%s waits for %s", w.Target.Name, d.Name())}
		}
	}
	// The hook may have exited with 0 and done nothing.
	for _, d := range append(c.Dependencies(), c) {
		if !c.Initialized() && d.HookDone(topology.Initialize) {
			w.Remedy += fmt.Sprintf(" If it lacks what the Initialize hook of %s should have made, run that again: %s.",
				d.Name(), remedy.RerunHook(d, topology.Initialize))
		}
	}
	w.Remedy = strings.TrimSpace(w.Remedy)
	return w
}

// FirstSeen dates a wait whose Since is only the earliest that it can have begun. On a cluster that
// has been quiet for long, that would put every passing wait beyond the deadline at once.
func FirstSeen(c snapshot.Cluster, w plan.Wait) time.Time {
	last, remembered := c.LastWaits()
	if !remembered || w.Since.IsZero() {
		return w.Since
	}
	for _, old := range last {
		newPrimary := w.Reason == plan.MemberNotReplicating && old.Message != w.Message // which names it
		if old.Target == w.Target && (old.Reason == w.Reason || old.Reason == plan.PodRefused) && !old.Since.IsZero() && !newPrimary {
			return old.Since
		}
	}
	return c.Timestamp()
}

// ToRemember returns the waits by which [FirstSeen] dates the next plan's. A switchover hides what ails the members, and
// attempts that keep failing must not put off the deadline for that.
func ToRemember(waits []plan.Wait, last *plan.Plan) []plan.Wait {
	if last == nil || !slices.ContainsFunc(waits, func(w plan.Wait) bool { return w.Reason == plan.SwitchingOver }) {
		return waits
	}
	hidden := lo.Filter(last.Waits, func(old plan.Wait, _ int) bool {
		shown := slices.ContainsFunc(waits, func(w plan.Wait) bool { return w.Target == old.Target && w.Reason == old.Reason })
		return !shown && old.Target == objects.Pod.Ref(old.Target.Namespace, old.Target.Name)
	})
	return slices.Concat(waits, hidden)
}

// troubledSince dates the wait for a pod that is not ready. Each moment of readiness in a crash loop
// renews the pod's own date, so by that alone the deadline would never come.
func troubledSince(c snapshot.Cluster, pod *corev1.Pod, w plan.Wait) time.Time {
	if pod.DeletionTimestamp != nil {
		return pod.DeletionTimestamp.Time
	}
	since := podstatus.ReadySince(pod)
	if !slices.ContainsFunc(podstatus.Containers(pod), func(s corev1.ContainerStatus) bool { return s.RestartCount > 0 }) {
		return since
	}
	last, _ := c.LastWaits()
	for _, old := range last {
		crashing := old.Reason == plan.CrashLoop || old.Reason == plan.OutOfMemory
		if old.Target == w.Target && crashing && !old.Since.Before(pod.CreationTimestamp.Time) {
			since = lo.Earliest(since, old.Since)
		}
	}
	return since
}
