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
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/lifecycle"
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
}

func (r *Reconciler) newObserver(owner client.Object, d lifecycle.Desired) (*observer, error) {
	gvk, err := r.client.GroupVersionKindFor(owner)
	switch {
	case err != nil:
		return nil, err
	case owner.GetNamespace() == "" || owner.GetUID() == "":
		return nil, fmt.Errorf("%s %q has no namespace or no UID: an owner must be a namespaced object, as read from the API server", gvk.Kind, owner.GetName())
	}
	o := &observer{Reconciler: r, desired: d, objects: map[plan.Ref]plan.Object{}}
	o.seen.Owner = *meta.AsPartialObjectMetadata(owner)
	o.seen.Owner.SetGroupVersionKind(gvk)
	o.seen.Last = r.memories.of(owner).last
	o.seen.Read, o.seen.Forbidden, o.seen.Reports = map[plan.Ref]plan.Source{}, map[plan.Ref]bool{}, map[string]ha.Report{}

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
		if p = o.options.Planner.Plan(o.desired, o.observed()); len(p.Needs) == 0 {
			return p, nil
		}
		if err := o.meet(ctx, p.Needs); err != nil {
			return plan.Plan{}, err
		}
	}
	return plan.Plan{}, fmt.Errorf("the planner still needs %v after %d rounds", p.Needs, maxRounds)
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
			if err := o.readEvents(ctx, n.Ref); err != nil {
				return fmt.Errorf("reading the events of %s: %w", n.Ref, err)
			}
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
	var from cachedReader = byLabel{o.options.LiveReader}
	if n.From != plan.Live {
		from = o.cache
	}
	switch {
	case n.Ref == objects.RefOf(&o.seen.Owner):
		return o.readOwner(ctx)
	case n.Ref.Name == "":
		return o.list(ctx, from, n.Ref)
	}
	object := newObject(o.client.Scheme(), n.Ref.GroupVersionKind())
	switch err := from.get(ctx, n.Ref, o.seen.Owner.Name, object); {
	case err == nil:
		o.put(n.Ref, object)
	case apierrors.IsNotFound(err) || meta.IsNoMatchError(err):
		delete(o.objects, n.Ref)
	default:
		return err
	}
	return nil
}

func (o *observer) list(ctx context.Context, from cachedReader, kind plan.Ref) error {
	list := newList(o.client.Scheme(), kind.GroupVersionKind())
	if err := from.list(ctx, kind, o.seen.Owner.Name, list); err != nil && !meta.IsNoMatchError(err) { // a kind that is not served has no objects
		return err
	}
	if o.seen.Read[kind] != "" {
		maps.DeleteFunc(o.objects, func(ref plan.Ref, old plan.Object) bool {
			return objects.KindAt(ref) == objects.KindAt(kind) && old.GetLabels()[topology.ClusterLabel] == o.seen.Owner.Name
		})
	}
	return meta.EachListItem(list, func(item runtime.Object) error {
		ref, object := kind, item.(plan.Object)
		ref.Name = object.GetName()
		o.put(ref, object)
		return nil
	})
}

func (o *observer) put(ref plan.Ref, object plan.Object) {
	if objects.KindOf(object) == "" {
		object.GetObjectKind().SetGroupVersionKind(ref.GroupVersionKind())
	}
	o.objects[ref] = object
}

// readEvents finds none without the right to list them. They only add detail to a diagnosis.
func (o *observer) readEvents(ctx context.Context, about plan.Ref) error {
	var events corev1.EventList
	err := o.options.LiveReader.List(ctx, &events, client.InNamespace(about.Namespace), client.MatchingFields{"involvedObject.name": about.Name})
	if o.seen.Events == nil {
		o.seen.Events = map[plan.Ref][]corev1.Event{}
	}
	if o.seen.Events[about] = events.Items; apierrors.IsForbidden(err) {
		return nil
	}
	return err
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
			o.put(target, outcome.Object)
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
