package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"
	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/duration"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

const (
	// maxLogs limits the number of causes whose logs are read, because many members tend to fail in
	// the same way.
	maxLogs     = 3
	maxLogBytes = 256 << 10
	logTimeout  = 10 * time.Second
)

type diagnosis struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	verdict
	// Causes lists the root cause first. Consequences are waits that only result from the causes.
	Causes       []cause     `json:"causes,omitempty"`
	Consequences []plan.Wait `json:"consequences,omitempty"`
	// Next is what the operator has yet to do.
	Next  []plan.Action `json:"next,omitempty"`
	Notes []string      `json:"notes,omitempty"`
}

type cause struct {
	plan.Wait
	Log *containerLog `json:"log,omitempty"`
}

type containerLog struct {
	Pod       string `json:"pod"`
	Container string `json:"container"`
	// Previous says that the lines are from before the last restart.
	Previous bool     `json:"previous,omitempty"`
	Lines    []string `json:"lines"`
	Error    string   `json:"error,omitempty"`
}

func (a *app) whyCommand() *cobra.Command {
	var tail uint16
	cmd := &cobra.Command{
		Use:               "why [CLUSTER]",
		Short:             "Explain what a cluster is waiting for, and how to fix it",
		Long:              "Show the root cause of a wait, the last log lines of the container that is stuck, and the command that fixes it.",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeArguments(nil),
		RunE:              func(cmd *cobra.Command, args []string) error { return a.why(cmd.Context(), args, int64(tail)) },
	}
	cmd.Flags().Uint16Var(&tail, "tail", 10, "How many log lines to show; 0 reads no log")
	return cmd
}

func (a *app) why(ctx context.Context, args []string, tail int64) error {
	s, snap, err := a.observeNamedOrOnly(ctx, args)
	if err != nil {
		return err
	}
	d := diagnose(snap)
	for i, cause := range d.Causes[:min(len(d.Causes), maxLogs)] {
		if pod, container := stuckContainer(snap, cause.Wait); pod != nil && tail > 0 {
			d.Causes[i].Log = s.lastLines(ctx, pod, container, tail)
		}
	}
	return cmp.Or(a.report(d, func() { d.print(a.out, snap.seen.Now) }), exitWith(d.code))
}

// diagnose takes the waits from the plugin's own plan, which has their full details and is current
// even if the operator is down. It adds what only the operator can know, such as a rejected write.
func diagnose(s snapshot) diagnosis {
	d := diagnosis{Namespace: s.owner.Namespace, Name: s.owner.Name, verdict: verdictOf(s.owner), Notes: s.probeFailures()}
	waits := s.next.Waits
	if s.restricted {
		waits = nil
		d.Notes = append(d.Notes, "without permission to read Secrets and Roles, this shows only what the operator has reported")
	} else {
		d.Next = newPreview(s).Writes
	}
	for _, w := range waits {
		if w.Reason == plan.DependencyNotReady || w.Reason == plan.DependantsRunning || w.Reason == plan.MemberOutdated {
			d.Consequences = append(d.Consequences, w)
		} else {
			d.Causes = append(d.Causes, cause{Wait: w})
		}
	}
	if d.Phase == plan.Blocked && !slices.ContainsFunc(waits, func(w plan.Wait) bool { return w.Reason == d.Reason }) {
		d.Causes = slices.Insert(d.Causes, 0, cause{Wait: plan.Wait{Reason: d.Reason, Message: d.Message, Blocked: true}})
	}
	if d.code == 0 && len(d.Causes) > 0 {
		d.code = exitPending
		d.Notes = append(d.Notes, "the operator has not reported this; if this persists, check that it is running")
	}
	if conditions := s.owner.Status.Conditions; meta.IsStatusConditionTrue(conditions, topology.ConditionWarning) {
		d.Notes = append(d.Notes, meta.FindStatusCondition(conditions, topology.ConditionWarning).Message)
	}
	if s.owner.DeletionTimestamp != nil && (d.Phase == unobserved || len(s.next.Actions) > 0) {
		d.Notes = append(d.Notes, "the deletion is waiting for the operator; if the operator has been uninstalled, run "+commandFor(s.owner, "release"))
	}
	return d
}

// stuckContainer returns the container whose log explains a wait. The pod is nil if that container
// has never run.
func stuckContainer(s snapshot, w plan.Wait) (*corev1.Pod, corev1.ContainerStatus) {
	var pod *corev1.Pod
	switch w.Target.Kind {
	case "Pod":
		pod = s.pod(w.Target.Name)
	case "Job": // its newest attempt
		for _, o := range s.seen.Objects {
			attempt, isPod := o.(*corev1.Pod)
			if isPod && attempt.Labels["batch.kubernetes.io/job-name"] == w.Target.Name && (pod == nil || pod.CreationTimestamp.Before(&attempt.CreationTimestamp)) {
				pod = attempt
			}
		}
	}
	if pod == nil || w.Reason == plan.NodeUnreachable || w.Reason == plan.ProvingPull {
		return nil, corev1.ContainerStatus{}
	}
	name := cmp.Or(w.Container, pod.Labels[topology.ComponentLabel], pod.Spec.Containers[0].Name)
	status, ran := lo.Find(slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses), func(c corev1.ContainerStatus) bool {
		return c.Name == name && (c.State.Running != nil || c.State.Terminated != nil || c.LastTerminationState.Terminated != nil)
	})
	return lo.Ternary(ran, pod, nil), status
}

func (s *session) lastLines(ctx context.Context, pod *corev1.Pod, c corev1.ContainerStatus, tail int64) *containerLog {
	ctx, cancel := context.WithTimeout(ctx, logTimeout)
	defer cancel()
	// For a container that has ended, the current log is already that of the run that failed.
	log := &containerLog{Pod: pod.Name, Container: c.Name, Lines: []string{}, Previous: c.State.Running != nil && c.RestartCount > 1 && !c.Ready}
	text, err := s.logs(ctx, client.ObjectKeyFromObject(pod), &corev1.PodLogOptions{Container: c.Name, Previous: log.Previous, TailLines: &tail, LimitBytes: new(int64(maxLogBytes))})
	if err != nil {
		log.Error = err.Error()
		return log
	}
	for line := range strings.Lines(string(text)) {
		log.Lines = append(log.Lines, strings.TrimRight(line, "\r\n"))
	}
	return log
}

func (d diagnosis) print(out printer, now time.Time) {
	out.line(d.tone(), "%s/%s: %s", d.Namespace, d.Name, d.Phase)
	if len(d.Causes) == 0 || d.Phase == unobserved {
		out.block(plain, "  ", d.Message)
	}
	for i, c := range d.Causes {
		title := lo.Ternary(i == 0, "Cause: ", "Also: ") + string(c.Reason)
		if !c.Since.IsZero() {
			title += ", for " + duration.HumanDuration(max(now.Sub(c.Since), 0))
		}
		out.section(title)
		out.block(lo.Ternary(c.Blocked, bad, plain), "  ", c.Message)
		if c.Log != nil {
			c.Log.print(out)
		}
		out.block(good, "  ", c.Remedy)
	}
	if len(d.Consequences) > 0 {
		out.section("Waiting as a result")
	}
	for _, w := range d.Consequences {
		out.block(plain, "  ", w.Message)
		out.block(good, "  ", w.Remedy)
	}
	if len(d.Next) > 0 && d.code != 0 {
		out.section("The operator's next writes")
		out.table("  ", lo.Map(d.Next, func(a plan.Action, _ int) row { return actionRow("", a) }))
	}
	printNotes(out, d.Notes)
}

func (l containerLog) print(out printer) {
	of := fmt.Sprintf("The %slog of container %s in %s", lo.Ternary(l.Previous, "previous ", ""), l.Container, l.Pod)
	switch {
	case l.Error != "":
		out.line(plain, "  %s cannot be read: %s", of, l.Error)
	case len(l.Lines) == 0:
		out.line(plain, "  %s is empty.", of)
	default:
		out.line(plain, "  %s ends with:", of)
		out.block(faint, "    | ", strings.Join(l.Lines, "\n"))
	}
}
