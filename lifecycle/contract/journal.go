package contract

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/plan"
)

// journal holds the reconciler's last plan, and what it and the suite have done during the cell.
type journal struct {
	mu      sync.Mutex
	planned planned
	lines   []string
}

// planned is a plan, and the annotations that the owner had when it was made.
type planned struct {
	plan     plan.Plan
	requests map[string]string
}

func (j *journal) onPlan(owner client.Object, p plan.Plan) {
	j.mu.Lock()
	before := j.planned.plan
	j.planned = planned{p, maps.Clone(owner.GetAnnotations())}
	j.mu.Unlock()
	if summary := summarize(p); summary != summarize(before) {
		j.note("%s", summary)
	}
}

func (j *journal) last() planned {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.planned
}

func (j *journal) note(format string, args ...any) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.lines = append(j.lines, time.Now().UTC().Format("15:04:05.0 ")+fmt.Sprintf(format, args...))
}

func (j *journal) clear() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.lines = nil
}

func (j *journal) String() string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return strings.Join(j.lines, "\n")
}

// summarize puts a plan on one line.
func summarize(p plan.Plan) string {
	if p.Phase == "" {
		return "the reconciler has made no plan for this spec"
	}
	parts := []string{string(p.Phase)}
	for _, a := range p.Actions {
		parts = append(parts, fmt.Sprintf("%s %s: %s", a.Verb, a.Target, a.Message))
	}
	for _, w := range slices.Concat(p.Waits, p.Warnings) {
		parts = append(parts, fmt.Sprintf("%s: %s", w.Reason, w.Message))
	}
	return strings.Join(parts, " | ")
}

// describe returns what explains a failure: the journal, and the end of each member's log.
func (s *system) describe(ctx context.Context) string {
	var out strings.Builder
	fmt.Fprintf(&out, "what happened in the namespace %s:\n%s\n", s.Namespace, &s.journal)
	var pods corev1.PodList
	if err := s.live.List(ctx, &pods, client.MatchingLabels(s.Names().Labels())); err != nil {
		fmt.Fprintf(&out, "listing the pods: %v\n", err)
	}
	for _, pod := range pods.Items {
		options := &corev1.PodLogOptions{Container: s.Component.Name, TailLines: new(int64(40))}
		text, err := s.server.typed.CoreV1().Pods(s.Namespace).GetLogs(pod.Name, options).DoRaw(ctx)
		if err != nil {
			text = []byte(err.Error() + "\n")
		}
		fmt.Fprintf(&out, "--- %s is %s; ready: %t\n%s", pod.Name, pod.Status.Phase, ready(pod), text)
	}
	return out.String()
}
