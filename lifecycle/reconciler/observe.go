package reconciler

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/lifecycle/internal/settled"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/plan/executor"
	"github.com/ballast-k8s/ballast/topology"
)

// maxRounds is far more than a plan needs. It turns a planner that never stops asking into an error.
const maxRounds = 32

var errOwnerChanged = errors.New("the owner has changed since it was read")

// observer meets the planner's needs, for one reconcile of one cluster.
type observer struct {
	*Reconciler
	desired lifecycle.Desired
	seen    lifecycle.Observed
	objects map[plan.Ref]plan.Object
	// basis is that of the last plan, or nil if that plan is not settled.
	basis *settled.Basis
}

func (r *Reconciler) newObserver(owner client.Object, d lifecycle.Desired) (*observer, error) {
	gvk, err := r.client.GroupVersionKindFor(owner)
	switch {
	case err != nil:
		return nil, err
	case owner.GetNamespace() == "" || owner.GetUID() == "":
		return nil, fmt.Errorf("%s %q has no namespace or no UID: an owner must be a namespaced object, as read from the API server", gvk.Kind, owner.GetName())
	}
	o := &observer{Reconciler: r, desired: d, objects: make(map[plan.Ref]plan.Object, 32)}
	o.seen.Owner = *meta.AsPartialObjectMetadata(owner)
	o.seen.Owner.SetGroupVersionKind(gvk)
	o.seen.Last = r.memories.of(owner).last
	o.seen.Read, o.seen.Forbidden, o.seen.Reports = make(map[plan.Ref]plan.Source, 16), map[plan.Ref]bool{}, map[string]ha.Report{}

	// The planner has no scheme, so it is told the kinds of the embedder's objects.
	o.desired.Objects = make(map[string][]plan.Object, len(d.Objects))
	for component, list := range d.Objects {
		list = slices.Clone(list)
		for i, object := range list {
			if object == nil || objects.KindOf(object) != "" {
				continue
			}
			if gvk, err := r.client.GroupVersionKindFor(object); err == nil { // if not, the planner names the object
				list[i] = objects.Copy(object)
				list[i].GetObjectKind().SetGroupVersionKind(gvk)
			}
		}
		o.desired.Objects[component] = list
	}
	return o, nil
}

func (o *observer) observed() lifecycle.Observed {
	seen := o.seen
	seen.Objects = slices.Collect(maps.Values(o.objects))
	return seen
}

// plan shows the planner what it asks for, until it decides.
func (o *observer) plan(ctx context.Context) (plan.Plan, error) {
	var p plan.Plan
	for range maxRounds {
		o.seen.Now = o.options.Now()
		p, o.basis = settled.Plan(o.options.Planner, o.desired, o.observed())
		if len(p.Needs) == 0 {
			return p, nil
		}
		if err := o.meet(ctx, p.Needs); err != nil {
			return plan.Plan{}, err
		}
	}
	return plan.Plan{}, fmt.Errorf("the planner still needs %v after %d rounds", p.Needs, maxRounds)
}

// recheck reads what a settled plan rests on. It returns the basis to keep, or nil if the plan must be made again.
func (o *observer) recheck(ctx context.Context, basis *settled.Basis) *settled.Basis {
	if err := o.meet(ctx, basis.Needs()); err != nil {
		return nil // planning meets the same error, and reports it
	}
	next, _ := basis.Recheck(o.desired, o.observed())
	return next
}

// releaseUnneeded gives up what the final plan did not ask for.
func (o *observer) releaseUnneeded() {
	cluster := client.ObjectKeyFromObject(&o.seen.Owner)
	if o.seen.Gate == ha.Unknown {
		o.leave(cluster)
	}
	o.cache.keepOnly(cluster, o.seen.Read)
}

func (o *observer) meet(ctx context.Context, needs []plan.Need) error {
	o.cache.prepare(ctx, needs)
	var probes []string
	for _, n := range needs {
		switch n.From {
		case plan.Probe:
			probes = append(probes, n.Ref.Name)
			continue
		case plan.Events:
			o.readEvents(ctx, n.Ref)
			continue
		case plan.Turn, plan.HeldTurn:
			o.seen.Gate = o.enter(n.Ref, n.From == plan.HeldTurn)
			continue
		}
		switch err := o.read(ctx, n); {
		case err == nil:
			o.seen.Read[n.Ref] = n.From
		case n.Optional && apierrors.IsForbidden(err):
			o.seen.Forbidden[n.Ref] = true
		default:
			return fmt.Errorf("reading %s: %w", n.Ref, err)
		}
	}
	return o.probe(ctx, probes)
}

func (o *observer) read(ctx context.Context, n plan.Need) error {
	from := o.cache
	if n.From == plan.Live {
		from = byLabel{o.options.LiveReader, o.client.Scheme()}
	}
	switch {
	case n.Ref.Name == o.seen.Owner.Name && n.Ref == objects.RefOf(&o.seen.Owner):
		return o.readOwner(ctx)
	case n.Ref.Name == "":
		return o.list(ctx, from, n.Ref)
	}
	object, err := from.get(ctx, n.Ref, o.seen.Owner.Name)
	if object != nil {
		o.objects[n.Ref] = object
	} else if err == nil {
		delete(o.objects, n.Ref)
	}
	return err
}

func (o *observer) list(ctx context.Context, from cachedReader, kind plan.Ref) error {
	items, err := from.list(ctx, kind, o.seen.Owner.Name)
	if err != nil {
		return err
	}
	if o.seen.Read[kind] != "" {
		maps.DeleteFunc(o.objects, func(ref plan.Ref, old plan.Object) bool {
			return ref.APIVersion == kind.APIVersion && ref.Kind == kind.Kind && old.GetLabels()[topology.ClusterLabel] == o.seen.Owner.Name
		})
	}
	for _, object := range items {
		ref := kind
		ref.Name = object.GetName()
		o.objects[ref] = object
	}
	return nil
}

// readEvents finds none where they cannot be listed, as without the right or through a fake client
// without the index. They only add detail to a diagnosis.
func (o *observer) readEvents(ctx context.Context, about plan.Ref) {
	var events corev1.EventList
	err := o.options.LiveReader.List(ctx, &events, client.InNamespace(about.Namespace), client.MatchingFields{"involvedObject.name": about.Name})
	if o.seen.Events == nil {
		o.seen.Events = map[plan.Ref][]corev1.Event{}
	}
	if o.seen.Events[about] = events.Items; err != nil {
		log.FromContext(ctx).V(1).Info("diagnosing without events", "about", about.String(), "error", err.Error())
	}
}

// readOwner takes the owner's live metadata, unless the spec in hand is no longer its spec.
func (o *observer) readOwner(ctx context.Context) error {
	old := &o.seen.Owner
	live := metav1.PartialObjectMetadata{TypeMeta: old.TypeMeta}
	switch err := o.options.LiveReader.Get(ctx, client.ObjectKeyFromObject(old), &live); {
	case apierrors.IsNotFound(err):
		return errOwnerChanged
	case err != nil:
		return err
	case live.UID != old.UID || live.Generation != old.Generation || old.Generation == 0 && live.ResourceVersion != old.ResourceVersion:
		return errOwnerChanged
	}
	old.ObjectMeta = live.ObjectMeta
	return nil
}

// learn takes in what applying a plan has shown, for the next attempt.
func (o *observer) learn(ctx context.Context, outcomes []executor.Outcome) error {
	var needs []plan.Need
	for _, outcome := range outcomes {
		switch target := outcome.Action.Target; {
		case apierrors.HasStatusCause(outcome.Err, corev1.NamespaceTerminatingCause): // even without the right to read it
			namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: target.Namespace, DeletionTimestamp: new(metav1.NewTime(o.seen.Now))}}
			o.objects[objects.RefOf(namespace)] = namespace
		case outcome.Applied && outcome.Object != nil && outcome.Action.Verb != plan.Patch:
			o.objects[target] = withKind(outcome.Object, target)
		case outcome.Applied || outcome.Err != nil:
			needs = append(needs, plan.Need{Ref: target, From: plan.Live})
		}
	}
	// What was read live before the writes is no longer the latest word.
	for ref, source := range o.seen.Read {
		if source == plan.Live && ref.Name == "" {
			o.seen.Read[ref] = plan.Cached
		}
	}
	return o.meet(ctx, needs)
}
