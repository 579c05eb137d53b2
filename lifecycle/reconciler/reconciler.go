package reconciler

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync/atomic"
	"time"
	_ "time/tzdata" // maintenance windows name time zones, and an operator's image may have none

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"
	toolsevents "k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/lifecycle/internal/blueprint"
	"github.com/ballast-k8s/ballast/lifecycle/internal/status"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler/internal/engine"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler/internal/events"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler/internal/gate"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler/internal/memory"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler/internal/metrics"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler/internal/observe"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler/internal/probe"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler/internal/reader"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// Options configure a [Reconciler].
type Options struct {
	_ [0]func()

	Planner lifecycle.Planner
	// LiveReader must read from the API server, never from a cache. [For] fills it in.
	LiveReader client.Reader
	// Recorder takes events. [For] fills it in, from [NewRecorder]; without one, there are none.
	Recorder toolsevents.EventRecorder
	// Namespaces confines the watches. Give the same as to the manager's cache; none means all.
	Namespaces []string
	// Manages saves memory where several processes share a fleet. It is given the namespace of a cluster's objects and
	// its owner's name, at each change of an object, so it must answer from a cache. Of the other clusters' objects, the
	// watches keep only the names. A wrong no costs requests, and nothing else. The default is yes for all.
	Manages func(ctx context.Context, cluster types.NamespacedName) bool
	// Gate limits rollouts across clusters; see [AtMost]. The default is no limit.
	Gate Gate
	// Dial reaches pods, for the engines. The default dials their addresses directly.
	Dial ha.DialFunc

	// Name is the controller's, in logs and metrics, under [For]. The default is the owner's kind.
	Name string
	// OmitClusterMetrics leaves out the series that name a cluster. There are about ten for each, which a
	// large fleet may not want to store.
	OmitClusterMetrics bool
	// Workers is how many clusters [For] reconciles at once. The default is 8.
	Workers int
	// Parallelism is how many requests one cluster may have in flight. The default is 8.
	Parallelism int

	// Now tells the time. The default is [time.Now].
	Now func() time.Time
	// Status sets your own fields of an owner's status, under [For]. It is called once Ballast's are up to date, and
	// both are written together if either has changed.
	Status func(ctx context.Context, owner client.Object, r Result)

	// OnPlan is shown each plan before it is applied. It must not modify it.
	OnPlan func(owner client.Object, p plan.Plan)
}

// Reconciler applies plans to the clusters of one kind of owner. What it holds in memory only saves
// work and tells when waits began, so a new one acts the same.
type Reconciler struct {
	client  client.Client
	options Options
	sources observe.Sources
	memory  memory.Store
	metrics *metrics.Collector
	events  events.Recorder
	// background is nil unless the controller of [Reconciler.Watch] has started.
	background atomic.Pointer[engine.Background]
}

// New returns a Reconciler that writes through c. It also reads through c, until [Reconciler.Watch]
// gives it a cache of its own.
func New(c client.Client, o Options) (*Reconciler, error) {
	switch {
	case c == nil:
		return nil, errors.New("reconciler: the client is nil")
	case o.LiveReader == nil:
		return nil, errors.New("reconciler: Options.LiveReader is nil; give it the manager's GetAPIReader()")
	}
	if err := (blueprint.Builder{Domain: o.Planner.Domain}).DomainErr(); err != nil {
		return nil, fmt.Errorf("reconciler: Options.%w", err)
	}
	named := map[string]bool{}
	for i, e := range o.Planner.Engines {
		if named[e.Name] {
			return nil, fmt.Errorf("reconciler: Options.Planner.Engines[%d] is a second engine named %q", i, e.Name)
		}
		named[e.Name] = true
	}
	if o.Now == nil {
		o.Now = time.Now
	}
	if o.Dial == nil {
		o.Dial = (&net.Dialer{}).DialContext
	}
	collector := metrics.New(o.Now, !o.OmitClusterMetrics)
	sources := observe.Sources{
		Planner: o.Planner,
		Kinds:   c,
		Cache:   reader.Client{From: c, Scheme: c.Scheme(), Domain: o.Planner.Domain},
		Live:    o.LiveReader,
		Dial:    o.Dial,
		Probes:  &probe.Runner{},
		Slots:   gate.New(byOwner(o.Gate), o.Now),
		Now:     o.Now,
		Planned: collector.CountPlan,
	}
	return &Reconciler{client: c, options: o, sources: sources, metrics: collector, events: events.Recorder{To: o.Recorder}}, nil
}

// Report merges a result's status into dst, and reports whether that changed dst: write the status
// only then. It records an event when the cluster becomes Ready, Stopped or Blocked, or gets a Warning.
func (r *Reconciler) Report(owner client.Object, result Result, dst *topology.Status) (changed bool) {
	next := result.Plan.Status
	switch {
	case len(next.Conditions) == 0:
		return false
	case slices.ContainsFunc(result.Plan.Waits, func(w plan.Wait) bool { return w.Reason == plan.ReadFailed }):
		next.Components = dst.Components // the last that is known of them
	case result.unrecorded:
		next.Components = status.AsLastRecorded(next.Components, dst.Components)
	}
	r.events.Conditions(owner, dst.Conditions, next.Conditions)
	return next.MergeInto(dst)
}

// Observe reads all that the planner needs for a cluster, and writes nothing. Planning from it
// previews the next step.
func (r *Reconciler) Observe(ctx context.Context, owner client.Object, d lifecycle.Desired) (lifecycle.Observed, error) {
	observer, err := observe.New(&r.sources, owner, d, r.memory.Get(owner).Last)
	if err != nil {
		return lifecycle.Observed{}, err
	}
	return observer.Preview(ctx)
}

// Forget drops what is held in memory for a cluster, such as its rollout slot. Call it when the owner
// is not found, as it is after someone has removed the finalizer by hand.
func (r *Reconciler) Forget(cluster types.NamespacedName) {
	r.sources.Slots.Release(cluster)
	r.sources.Cache.KeepOnly(cluster, nil)
	r.metrics.Forget(cluster)
	r.memory.Forget(cluster)
	r.background.Load().Collect(cluster)
}

// Metrics returns the reconciler's collector. [For] registers it with controller-runtime; after
// [New], register it yourself. docs/operating.md lists the metrics.
func (r *Reconciler) Metrics() prometheus.Collector { return r.metrics }
