package reconciler

import (
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/plan/executor"
)

// Metrics returns the reconciler's collector. [For] registers it with controller-runtime; after
// [New], register it yourself. docs/operating.md lists the metrics.
func (r *Reconciler) Metrics() prometheus.Collector { return r.metrics }

// metrics has no series for each cluster, so a fleet costs no more than one.
type metrics struct {
	now                    func() time.Time
	actions                *prometheus.CounterVec
	phases, waits, waitAge *prometheus.Desc

	mu       sync.Mutex
	clusters map[types.NamespacedName]standing
}

// standing is what a cluster's last plan said.
type standing struct {
	phase plan.Reason
	since map[plan.Reason]time.Time
}

func newMetrics(now func() time.Time) *metrics {
	return &metrics{
		now: now, clusters: map[types.NamespacedName]standing{},
		actions: prometheus.NewCounterVec(prometheus.CounterOpts{Name: "ballast_actions_total", Help: "Actions that were tried."}, []string{"verb", "reason", "result"}),
		phases:  prometheus.NewDesc("ballast_clusters", "Clusters in each phase.", []string{"phase"}, nil),
		waits:   prometheus.NewDesc("ballast_waiting_clusters", "Clusters that wait for each reason.", []string{"reason"}, nil),
		waitAge: prometheus.NewDesc("ballast_oldest_wait_seconds", "The age of the oldest wait for each reason.", []string{"reason"}, nil),
	}
}

func (m *metrics) observe(cluster types.NamespacedName, p plan.Plan) {
	m.mu.Lock()
	defer m.mu.Unlock()
	next := standing{phase: p.Phase, since: map[plan.Reason]time.Time{}}
	for _, w := range p.Waits {
		since := m.now() // for a wait that does not know its age, the first sight of it
		for _, known := range []time.Time{w.Since, m.clusters[cluster].since[w.Reason], next.since[w.Reason]} {
			if !known.IsZero() && known.Before(since) {
				since = known
			}
		}
		next.since[w.Reason] = since
	}
	m.clusters[cluster] = next
}

func (m *metrics) count(o executor.Outcome) {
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

func (m *metrics) forget(cluster types.NamespacedName) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.clusters, cluster)
}

func (m *metrics) Describe(out chan<- *prometheus.Desc) {
	m.actions.Describe(out)
	out <- m.phases
	out <- m.waits
	out <- m.waitAge
}

func (m *metrics) Collect(out chan<- prometheus.Metric) {
	m.actions.Collect(out)
	phases, waits, ages := map[plan.Reason]float64{}, map[plan.Reason]float64{}, map[plan.Reason]float64{}
	m.mu.Lock()
	for _, c := range m.clusters {
		phases[c.phase]++
		for reason, since := range c.since {
			waits[reason]++
			ages[reason] = max(ages[reason], m.now().Sub(since).Seconds())
		}
	}
	m.mu.Unlock()
	for desc, values := range map[*prometheus.Desc]map[plan.Reason]float64{m.phases: phases, m.waits: waits, m.waitAge: ages} {
		for reason, value := range values {
			out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, string(reason))
		}
	}
}
