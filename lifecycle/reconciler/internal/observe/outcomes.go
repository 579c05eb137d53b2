package observe

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler/internal/reader"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/plan/executor"
	"github.com/ballast-k8s/ballast/topology"
)

// RevealsUnwatched reports whether a write failed for a reason that no watch will ever show: its name
// is taken by an object without the cluster label, or its namespace is terminating. The next reconcile
// would make the same plan, so call [Observer.Learn] and plan again in this one.
func RevealsUnwatched(outcomes []executor.Outcome) bool {
	return slices.ContainsFunc(outcomes, func(o executor.Outcome) bool {
		return apierrors.IsAlreadyExists(o.Err) || apierrors.HasStatusCause(o.Err, corev1.NamespaceTerminatingCause)
	})
}

// Learn adds what applying a plan has shown to the observations, for the next call to [Observer.Plan].
func (o *Observer) Learn(ctx context.Context, outcomes []executor.Outcome) error {
	var needs []plan.Need
	for _, outcome := range outcomes {
		target := outcome.Action.Target
		switch {
		case apierrors.HasStatusCause(outcome.Err, corev1.NamespaceTerminatingCause):
			// The error says enough, and the operator may have no permission to read the Namespace.
			namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: target.Namespace, DeletionTimestamp: new(metav1.NewTime(o.seen.Now))}}
			o.objects[objects.RefOf(namespace)] = namespace
		case outcome.Applied && outcome.Object != nil && outcome.Action.Verb != plan.Patch: // a patch's response is unstructured
			reader.EnsureKind(outcome.Object, target.GroupVersionKind())
			o.objects[target] = outcome.Object
		case outcome.Applied || outcome.Err != nil:
			needs = append(needs, plan.Need{Ref: target, From: plan.Live})
		}
	}
	// A listing from before the writes no longer counts as live.
	for ref, source := range o.seen.Read {
		if source == plan.Live && ref.Name == "" {
			o.seen.Read[ref] = plan.Cached
		}
	}
	return o.meet(ctx, needs)
}

// CacheIsBehind reports, after [Observer.Learn], that a create ran into one of the cluster's own objects. The watch will
// show that one. Until then a second plan would only undo what the first does for want of it, in every reconcile.
func (o *Observer) CacheIsBehind(outcomes []executor.Outcome) bool {
	return slices.ContainsFunc(outcomes, func(outcome executor.Outcome) bool {
		found := o.objects[outcome.Action.Target]
		return apierrors.IsAlreadyExists(outcome.Err) && found != nil &&
			found.GetLabels()[o.sources.Planner.Domain.Key(topology.ClusterLabel)] == o.seen.Owner.Name
	})
}
