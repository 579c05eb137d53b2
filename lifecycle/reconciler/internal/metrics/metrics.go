// Package metrics exports what a reconciler does and what its clusters wait for, as Prometheus metrics.
//
// The [Collector] keeps the figures of each cluster's last plan, and makes the series when it is scraped. Those
// in this file name no cluster, so a fleet has no more of them than one cluster has. Those in cluster.go do.
package metrics

import (
	"maps"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/plan/executor"
)

// Collector is a [prometheus.Collector]. It is safe for concurrent use.
type Collector struct {
	now                    func() time.Time
	actions                *prometheus.CounterVec
	plans                  prometheus.Counter
	phases, waits, waitAge *prometheus.Desc
	// byCluster says whether there are series that name a cluster.
	byCluster bool

	mu       sync.Mutex
	clusters map[types.NamespacedName]lastPlan
}

// lastPlan is the phase of a cluster's last plan, and when the oldest wait for each reason began.
type lastPlan struct {
	phase plan.Reason
	since map[plan.Reason]time.Time
	// series are the cluster's own.
	series []sample
}

// New returns a Collector that measures the age of waits by this clock.
func New(now func() time.Time, byCluster bool) *Collector {
	return &Collector{
		now: now, byCluster: byCluster, clusters: map[types.NamespacedName]lastPlan{},
		actions: prometheus.NewCounterVec(
			prometheus.CounterOpts{Name: "ballast_actions_total", Help: "Actions that were tried."}, []string{"verb", "reason", "result"}),
		plans:   prometheus.NewCounter(prometheus.CounterOpts{Name: "ballast_plans_total", Help: "Calls of the planner."}),
		phases:  prometheus.NewDesc("ballast_clusters", "Clusters in each phase.", []string{"phase"}, nil),
		waits:   prometheus.NewDesc("ballast_waiting_clusters", "Clusters that wait for each reason.", []string{"reason"}, nil),
		waitAge: prometheus.NewDesc("ballast_oldest_wait_seconds", "The age of the oldest wait for each reason.", []string{"reason"}, nil),
	}
}

// SetPlan takes the phase and the waits of a cluster from its latest plan.
func (m *Collector) SetPlan(cluster types.NamespacedName, p plan.Plan) {
	m.mu.Lock()
	defer m.mu.Unlock()
	next := lastPlan{phase: p.Phase, since: map[plan.Reason]time.Time{}}
	for _, w := range p.Waits {
		since := m.now() // a wait without a start counts from when it was first seen
		for _, known := range []time.Time{w.Since, m.clusters[cluster].since[w.Reason], next.since[w.Reason]} {
			if !known.IsZero() && known.Before(since) {
				since = known
			}
		}
		next.since[w.Reason] = since
	}
	if m.byCluster {
		next.series = samplesOf(p)
	}
	m.clusters[cluster] = next
}

// Count counts an action, unless it was not tried.
func (m *Collector) Count(o executor.Outcome) {
	result := "applied"
	switch {
	case o.Applied:
	case o.Err == nil:
		return
	case executor.IsStale(o.Err):
		result = "stale"
	default:
		result = "failed"
	}
	m.actions.WithLabelValues(string(o.Action.Verb), string(o.Action.Reason), result).Inc()
}

// CountPlan counts a call of the planner.
func (m *Collector) CountPlan() { m.plans.Inc() }

// Forget stops counting a cluster.
func (m *Collector) Forget(cluster types.NamespacedName) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.clusters, cluster)
}

// Describe implements [prometheus.Collector].
func (m *Collector) Describe(out chan<- *prometheus.Desc) {
	m.actions.Describe(out)
	m.plans.Describe(out)
	out <- m.phases
	out <- m.waits
	out <- m.waitAge
	if m.byCluster {
		for _, desc := range clusterSeries {
			out <- desc
		}
	}
}

// Collect implements [prometheus.Collector].
func (m *Collector) Collect(out chan<- prometheus.Metric) {
	m.actions.Collect(out)
	m.plans.Collect(out)
	phases, waits, ages := map[plan.Reason]float64{}, map[plan.Reason]float64{}, map[plan.Reason]float64{}
	m.mu.Lock()
	all := maps.Clone(m.clusters) // a slow scraper must not hold up the reconciles
	m.mu.Unlock()
	for cluster, c := range all {
		for _, s := range c.series {
			out <- s.metric(cluster)
		}
		phases[c.phase]++
		for reason, since := range c.since {
			waits[reason]++
			ages[reason] = max(ages[reason], m.now().Sub(since).Seconds())
		}
	}
	for desc, values := range map[*prometheus.Desc]map[plan.Reason]float64{m.phases: phases, m.waits: waits, m.waitAge: ages} {
		for reason, value := range values {
			out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, string(reason))
		}
	}
}
