package observe

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler/internal/probe"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler/internal/reader"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// ErrOwnerChanged says that the desired state was built from an owner that is out of date.
var ErrOwnerChanged = errors.New("the owner has changed since it was read")

// meet makes the observations in order, except that the probes run last and in parallel.
func (o *Observer) meet(ctx context.Context, needs []plan.Need) error {
	o.sources.Cache.Prepare(ctx, needs)
	var members []string
	for _, n := range needs {
		switch n.From {
		case plan.Probe:
			members = append(members, n.Ref.Name)
		case plan.Events:
			o.readEvents(ctx, n.Ref)
		case plan.Turn, plan.HeldTurn:
			o.seen.Gate = ha.FactOf(o.sources.Slots.Acquire(n.Ref, n.From == plan.HeldTurn))
		default:
			if err := o.read(ctx, n); err != nil {
				return fmt.Errorf("reading %s: %w", n.Ref, err)
			}
		}
	}
	return o.probe(ctx, members)
}

// read meets a need for a cached or a live read, and notes that it was met or forbidden.
func (o *Observer) read(ctx context.Context, n plan.Need) error {
	var from reader.Reader = o.sources.Cache
	if n.From == plan.Live {
		from = o.live()
	}
	var err error
	switch {
	case n.Ref.Name == o.seen.Owner.Name && n.Ref == objects.RefOf(&o.seen.Owner):
		err = o.readOwner(ctx)
	case n.Ref.Name == "":
		if err = o.list(ctx, from, n.Ref); err == nil && n.From == plan.Cached && o.wentBack(n.Ref) {
			o.seen.Read[n.Ref] = plan.Cached
			err = o.list(ctx, o.live(), n.Ref)
		}
	default:
		err = o.get(ctx, from, n.Ref)
	}
	switch {
	case err == nil:
		o.seen.Read[n.Ref] = n.From
		if n.From == plan.Cached && n.Ref.Name == "" && !slices.Contains(o.listed, n.Ref) {
			o.listed = append(o.listed, n.Ref)
		}
	case n.Optional && apierrors.IsForbidden(err):
		o.seen.Forbidden[n.Ref] = true
	default:
		return err
	}
	return nil
}

func (o *Observer) live() reader.Client {
	return reader.Client{From: o.sources.Live, Scheme: o.sources.Kinds.Scheme(), Domain: o.sources.Planner.Domain}
}

func (o *Observer) get(ctx context.Context, from reader.Reader, ref plan.Ref) error {
	object, err := from.Get(ctx, ref, o.cluster())
	switch {
	case err != nil:
		return err
	case object == nil:
		delete(o.objects, ref)
	default:
		o.objects[ref] = object
	}
	return nil
}

// list replaces what an earlier listing of the kind has found.
func (o *Observer) list(ctx context.Context, from reader.Reader, kind plan.Ref) error {
	label := o.sources.Planner.Domain.Key(topology.ClusterLabel)
	items, err := from.List(ctx, kind, o.cluster())
	if err != nil {
		return err
	}
	if o.seen.Read[kind] != "" {
		for _, object := range items {
			o.noteNewer(kind, object)
		}
		maps.DeleteFunc(o.objects, func(ref plan.Ref, old plan.Object) bool {
			return ref.GroupVersionKind() == kind.GroupVersionKind() && ref.Namespace == kind.Namespace && old.GetLabels()[label] == o.seen.Owner.Name
		})
	}
	for _, object := range items {
		ref := kind
		ref.Name = object.GetName()
		o.objects[ref] = object
	}
	return nil
}

// readOwner takes the owner's live metadata. It fails if the spec may have changed, which for a kind
// without generations is after any write.
func (o *Observer) readOwner(ctx context.Context) error {
	old := &o.seen.Owner
	live := metav1.PartialObjectMetadata{TypeMeta: old.TypeMeta}
	err := o.sources.Live.Get(ctx, o.cluster(), &live)
	switch {
	case apierrors.IsNotFound(err):
		return ErrOwnerChanged
	case err != nil:
		return err
	case live.UID != old.UID || live.Generation != old.Generation:
		return ErrOwnerChanged
	case old.Generation == 0 && live.ResourceVersion != old.ResourceVersion:
		return ErrOwnerChanged
	}
	old.ObjectMeta = live.ObjectMeta
	return nil
}

// readEvents never fails, because events only add detail to a diagnosis. It finds none if RBAC forbids
// the listing, or if a fake client lacks the field index.
func (o *Observer) readEvents(ctx context.Context, about plan.Ref) {
	var events corev1.EventList
	err := o.sources.Live.List(ctx, &events, client.InNamespace(about.Namespace), client.MatchingFields{"involvedObject.name": about.Name})
	if err != nil {
		log.FromContext(ctx).V(1).Info("Cannot list events, so the status will have less detail", "about", about.String(), "error", err.Error())
	}
	if o.seen.Events == nil {
		o.seen.Events = map[plan.Ref][]corev1.Event{}
	}
	o.seen.Events[about] = events.Items
}

// probe asks members about themselves.
func (o *Observer) probe(ctx context.Context, members []string) error {
	var requests []probe.Request
	for _, member := range members {
		pod := o.objects[objects.Pod.Ref(o.namespace(), member)]
		if pod == nil {
			o.seen.Reports[member] = ha.Report{Err: member + " has no pod"}
			continue
		}
		workload, _, _ := topology.Ordinal(member)
		component, _ := lo.Find(o.desired.Spec.Components, func(c topology.Component) bool { return c.NamesIn(o.seen.Owner.Name, "").Workload() == workload })
		engine := o.Engine(component.Name)
		ask := func() ha.Report { return engine.Probe(context.WithoutCancel(ctx), member) }
		requests = append(requests, probe.Request{Member: member, Pod: pod.GetUID(), Probe: ask})
	}
	if len(requests) == 0 {
		return nil
	}
	reports, err := o.sources.Probes.Run(ctx, requests)
	maps.Copy(o.seen.Reports, reports)
	return err
}
