// Package observe gathers what the planner needs to know about one cluster.
//
// The planner reads nothing itself. When it lacks an observation, it returns a plan that holds only
// needs. An [Observer] meets them and asks again, until the planner decides. Before a pod is evicted,
// for example, the first round lists the cluster's objects from the cache, the next reads its pods'
// Nodes, and the last ones repeat the reads against the API server and probe the members.
//
// An Observer decides nothing and writes nothing to the API server. It lives for one reconcile.
package observe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/lifecycle/internal/settled"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler/internal/engine"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler/internal/gate"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler/internal/probe"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler/internal/reader"
	"github.com/ballast-k8s/ballast/plan"
)

// maxRounds is far more than a plan needs. It turns a planner that never stops asking into an error.
const maxRounds = 32

// Sources are where observations come from. All the observers of a reconciler share them.
type Sources struct {
	Planner lifecycle.Planner
	Kinds   Kinds
	Cache   reader.Cache
	// Live reads from the API server itself.
	Live   client.Reader
	Dial   ha.DialFunc
	Probes *probe.Runner
	Slots  *gate.Slots
	Now    func() time.Time
	// Planned is told of each call of the planner.
	Planned func()
}

// Kinds is the part of a controller-runtime client that maps Go types to kinds.
type Kinds interface {
	Scheme() *runtime.Scheme
	GroupVersionKindFor(runtime.Object) (schema.GroupVersionKind, error)
}

// Observer meets the planner's needs during one reconcile of one cluster.
type Observer struct {
	sources *Sources
	desired lifecycle.Desired
	// seen lacks its objects, which are kept by reference so that a later read can replace them.
	seen    lifecycle.Observed
	objects map[plan.Ref]plan.Object
	// listed are the kinds that have been listed from the cache.
	listed []plan.Ref
	// floor are the versions from the last observer, and newer those for the next.
	floor, newer Versions
}

// New returns an Observer that has seen only the owner. Last is the cluster's previous plan, or nil.
func New(sources *Sources, owner client.Object, d lifecycle.Desired, last *plan.Plan) (*Observer, error) {
	gvk, err := sources.Kinds.GroupVersionKindFor(owner)
	if err != nil {
		return nil, err
	}
	if owner.GetUID() == "" {
		return nil, fmt.Errorf("%s %q has no UID: read it from the API server, or in a test, from a fake client that lifecycletest.WrapFake has wrapped",
			gvk.Kind, owner.GetName())
	}
	seen := lifecycle.Observed{
		Owner:     *meta.AsPartialObjectMetadata(owner),
		Last:      last,
		Read:      make(map[plan.Ref]plan.Source, 16),
		Forbidden: map[plan.Ref]bool{},
		Reports:   map[string]ha.Report{},
	}
	seen.Owner.SetGroupVersionKind(gvk)
	if sources.Slots.Unlimited() {
		seen.Gate = ha.Yes
	}
	d.Objects = withKinds(d.Objects, sources.Kinds)
	return &Observer{sources: sources, desired: d, seen: seen, objects: make(map[plan.Ref]plan.Object, 32)}, nil
}

// withKinds returns the caller's objects with their kinds set, because the planner has no scheme.
// An object whose kind is unknown stays as it is, and the planner reports it.
func withKinds(byComponent map[string][]plan.Object, kinds Kinds) map[string][]plan.Object {
	out := make(map[string][]plan.Object, len(byComponent))
	for component, list := range byComponent {
		list = slices.Clone(list)
		for i, object := range list {
			if object == nil || objects.KindOf(object) != "" {
				continue
			}
			if gvk, err := kinds.GroupVersionKindFor(object); err == nil {
				list[i] = objects.Copy(object)
				list[i].GetObjectKind().SetGroupVersionKind(gvk)
			}
		}
		out[component] = list
	}
	return out
}

// Plan meets the planner's needs until it decides. The basis is nil unless the plan is settled.
//
// Two errors only call for another try: [ErrOwnerChanged] and [probe.ErrPending].
func (o *Observer) Plan(ctx context.Context) (plan.Plan, *settled.Basis, error) {
	var needs []plan.Need
	for range maxRounds {
		o.seen.Now = o.sources.Now()
		p, basis := settled.Plan(o.sources.Planner, o.desired, o.observed())
		o.sources.Planned()
		if len(p.Needs) == 0 {
			return p, basis, nil
		}
		needs = p.Needs
		if err := o.meet(ctx, needs); err != nil {
			return plan.Plan{}, nil, err
		}
	}
	return plan.Plan{}, nil, fmt.Errorf("the planner still needs %v after %d rounds", needs, maxRounds)
}

// Preview returns all that the planner needs to decide. It waits for slow probes, and assumes a
// rollout slot without taking one.
func (o *Observer) Preview(ctx context.Context) (lifecycle.Observed, error) {
	o.seen.Gate = ha.Yes
	for {
		_, _, err := o.Plan(ctx)
		if err == nil {
			return o.observed(), nil
		}
		if !errors.Is(err, probe.ErrPending) || ctx.Err() != nil { // each try waits for the probes, so this does not spin
			return lifecycle.Observed{}, err
		}
	}
}

// Recheck reads what a settled plan rests on, and repeats its probes if they are due. It returns the basis to keep, or nil if the
// plan must be made again. Make that plan with a new Observer, so that it sees only what it asks for. The only error is [probe.ErrPending].
func (o *Observer) Recheck(ctx context.Context, basis *settled.Basis) (*settled.Basis, error) {
	o.seen.Now = o.sources.Now()
	if o.meet(ctx, basis.Needs()) != nil {
		return nil, nil //nolint:nilerr // planning meets the same error, and reports it
	}
	next, holds := basis.Recheck(o.desired, o.observed())
	if !holds {
		return nil, nil
	}
	due := next.ProbesDue(o.seen.Now)
	if len(due) == 0 {
		return next, nil
	}
	if err := o.probe(ctx, due); err != nil {
		return next, err
	}
	return next.Reprobed(o.seen.Reports, o.sources.Now()), nil
}

// TakeReports copies the reports that another observer has just got in [Observer.Recheck], so that no member is probed twice.
func (o *Observer) TakeReports(from *Observer) { maps.Copy(o.seen.Reports, from.seen.Reports) }

// ReleaseUnused gives up the rollout slot and the watches on single objects, unless the planner has
// asked for them again.
func (o *Observer) ReleaseUnused() {
	if o.seen.Gate == ha.Unknown {
		o.sources.Slots.Release(o.cluster())
	}
	o.sources.Cache.KeepOnly(o.cluster(), o.seen.Read)
}

// Engine returns a client for a component's engine, with the pods and Secrets that were observed.
func (o *Observer) Engine(component string) engine.Client {
	connector := engine.Connector{Planner: o.sources.Planner, Dial: o.sources.Dial, Live: o.sources.Live}
	return connector.Connect(types.NamespacedName{Namespace: o.namespace(), Name: o.seen.Owner.Name}, o.desired.Spec, component, o.objects)
}

func (o *Observer) cluster() types.NamespacedName { return client.ObjectKeyFromObject(&o.seen.Owner) }

// namespace returns that of the cluster's objects.
func (o *Observer) namespace() string { return cmp.Or(o.desired.Namespace, o.seen.Owner.Namespace) }

func (o *Observer) observed() lifecycle.Observed {
	seen := o.seen
	seen.Objects = slices.AppendSeq(make([]plan.Object, 0, len(o.objects)), maps.Values(o.objects))
	return seen
}
