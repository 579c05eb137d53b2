package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/samber/lo"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/examples/internal/v1alpha1"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// blockedGrace is how long to wait for the operator to clear a Blocked condition that the plugin's
// own plan does not confirm. The status does not say which requests the operator has seen, so the
// condition may be stale.
const blockedGrace = 15 * time.Second

// event is a line of progress. As JSON, each is one object on one line.
type event struct {
	Cluster string `json:"cluster"`
	// Seconds is the time since the wait began.
	Seconds int64       `json:"seconds"`
	Phase   plan.Reason `json:"phase,omitempty"`
	Member  string      `json:"member,omitempty"`
	Message string      `json:"message"`
	tone    tone
}

// progress prints the changes in a cluster as they happen.
type progress struct {
	app     *app
	cluster *v1alpha1.Cluster
	// began is when the wait began, or zero before that. elapsed is measured at the latest poll.
	began   time.Time
	elapsed time.Duration
	last    clusterStatus
	// restoring is the progress of restores that was printed last.
	restoring []string
}

func (p *progress) emit(e event) {
	e.Cluster, e.Seconds = subject(p.cluster), int64(p.elapsed.Seconds())
	switch out := p.app.out; {
	case p.app.output == "json":
		_ = out.json(e, "") // the operation proceeds even if its output cannot be written
	case p.began.IsZero():
		out.line(e.tone, "%s: %s", e.Cluster, e.Message)
	default:
		out.block(e.tone, fmt.Sprintf("%5ds  ", e.Seconds), strings.Join(lo.Compact([]string{string(e.Phase), e.Member, e.Message}), ": "))
	}
}

// wait polls the cluster until it matches its spec and the request, if there is one, is complete.
// It retries after transient errors, so it survives a restart of the API server.
func (p *progress) wait(ctx context.Context, s *session, before clusterStatus, o operation, timeout time.Duration) error {
	p.began, p.last = s.now(), before
	var unblockedAt time.Duration
	for lastFailure := ""; ctx.Err() == nil; s.pause(ctx) {
		snap, err := p.observe(ctx, s, timeout)
		p.elapsed = s.now().Sub(p.began)
		switch {
		case apierrors.IsNotFound(err):
			return fmt.Errorf("%s has been deleted", subject(p.cluster))
		case apierrors.IsForbidden(err), apierrors.IsUnauthorized(err):
			return err
		case err != nil && err.Error() != lastFailure && ctx.Err() == nil:
			lastFailure = err.Error()
			p.app.err.line(notable, "Retrying after an error: %v", err)
		case err == nil:
			now := statusOf(snap)
			state, asked := snap.forecast.Requests[o.request]
			done := converged(snap, now) && (!asked || state.Done)
			failure, failed := lo.Find(snap.next.Warnings, func(w plan.Wait) bool { return w.Reason == o.failure })
			p.emitChanges(now, done && !failed)
			p.emitRestores(s.restoreProgress(ctx, snap))
			if now.code != exitBlocked {
				unblockedAt = p.elapsed
			}
			switch {
			case state.Refusal != "":
				return exitf(exitBlocked, "the operator refused: %s", state.Refusal)
			case failed && state.Done:
				return exitf(exitBlocked, "%s. %s", failure.Message, failure.Remedy)
			case done:
				return nil
			case now.code == exitBlocked && now.Reason != plan.DeletionHeld && (snap.next.Blocked() && !snap.restricted || p.elapsed-unblockedAt >= blockedGrace):
				p.emitVerdict(now.verdict)
				return exitf(exitBlocked, "%s is blocked; see %s", subject(p.cluster), commandFor(p.cluster, "why"))
			}
		}
		if timeout > 0 && p.elapsed >= timeout {
			return exitf(exitPending, "timed out after %s waiting for %s to be %s. The operator is still working on it; see %s",
				timeout, subject(p.cluster), goalOf(p.cluster), commandFor(p.cluster, "why"))
		}
	}
	return ctx.Err()
}

func (p *progress) observe(ctx context.Context, s *session, timeout time.Duration) (snapshot, error) {
	ctx, cancel := context.WithTimeout(ctx, min(cmp.Or(timeout, time.Minute), time.Minute))
	defer cancel()
	var c v1alpha1.Cluster
	if err := s.client.Get(ctx, client.ObjectKeyFromObject(p.cluster), &c); err != nil {
		return snapshot{}, err
	}
	if c.UID != p.cluster.UID {
		return snapshot{}, apierrors.NewNotFound(v1alpha1.GroupVersion.WithResource("clusters").GroupResource(), c.Name)
	}
	return s.observe(ctx, &c)
}

// converged reports whether the operator reports the spec as applied, and whether the members,
// which were read after that status, confirm it.
func converged(s snapshot, now clusterStatus) bool {
	goal := goalOf(s.owner)
	return now.Phase != unobserved && meta.IsStatusConditionTrue(s.owner.Status.Conditions, goal) &&
		lo.EveryBy(membersIn(now), func(m memberStatus) bool { return m.Ready })
}

// goalOf returns the condition that is true once a cluster matches its spec.
func goalOf(c *v1alpha1.Cluster) string {
	return lo.Ternary(c.Spec.Stopped, topology.ConditionStopped, topology.ConditionReady)
}

func membersIn(c clusterStatus) []memberStatus {
	return lo.FlatMap(c.Components, func(c componentStatus, _ int) []memberStatus { return c.Members })
}

func (p *progress) emitChanges(now clusterStatus, done bool) {
	states := func(c clusterStatus) map[string]string {
		return lo.FilterSliceToMap(membersIn(c), func(m memberStatus) (string, string, bool) {
			return m.Name, strings.Join(lo.Compact([]string{m.State, lo.Ternary(m.Ready, m.Role, "")}), ", "), m.State != stateNoPod
		})
	}
	was, is := states(p.last), states(now)
	for _, m := range lo.UniqBy(append(membersIn(p.last), membersIn(now)...), func(m memberStatus) string { return m.Name }) {
		if was[m.Name] != is[m.Name] {
			p.emit(event{Member: m.Name, Message: cmp.Or(is[m.Name], "Gone"), tone: faint})
		}
	}
	// A status of done or blocked may predate the operation, so print it only when the wait ends.
	if done || now.code == exitPending && now.verdict != p.last.verdict && (now.Phase != unobserved || p.elapsed >= 5*time.Second) {
		p.emitVerdict(now.verdict)
	}
	p.last.Components = now.Components
}

func (p *progress) emitVerdict(v verdict) {
	p.last.verdict = v
	p.emit(event{Phase: v.Phase, Message: v.Message, tone: v.tone()})
}

func (p *progress) emitRestores(lines []string) {
	for _, line := range lo.Without(lines, p.restoring...) {
		p.emit(event{Message: line, tone: faint})
	}
	p.restoring = lines
}
