package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// describe names the cluster in two labels of its own. Prometheus gives the operator's namespace the label
// "namespace", and "cluster" is often the Kubernetes cluster.
func describe(name, help, label string) *prometheus.Desc {
	return prometheus.NewDesc("ballast_"+name, help, []string{"cluster_namespace", "cluster_name", label}, nil)
}

var (
	phase   = describe("cluster_phase", "1 for the cluster's phase.", "phase")
	blocked = describe("cluster_blocked", "1 for each reason for which the cluster is blocked.", "reason")
	warning = describe("cluster_warning", "1 for each reason of the cluster's warnings.", "reason")

	serving = describe("component_serving", "1 if clients can use the component: it has a ready primary, or a quorum.", "component")
	primary = describe("component_primary", "1 if the component has a primary, for one that should.", "component")
	members = describe("component_members", "The members that the spec asks for.", "component")
	ready   = describe("component_members_ready", "The members that are ready.", "component")
	inSync  = describe("component_members_in_sync", "The members that are confirmed to be good copies and do not lag, the primary included.", "component")
	lag     = describe("component_lag", "The lag of the replica that is furthest behind, in the engine's own unit.", "component")

	certificateExpiry = describe("component_certificate_expiry_timestamp_seconds", "When the first certificate that a member may be serving expires.", "component")
	caExpiry          = describe("component_ca_expiry_timestamp_seconds", "When the CA of the newest certificate expires.", "component")

	lastBackup      = describe("component_backup_last_success_timestamp_seconds", "When the newest backup ended.", "component")
	nextBackup      = describe("component_backup_due_timestamp_seconds", "When the next backup is, or was, due.", "component")
	restorableFrom  = describe("component_restorable_from_timestamp_seconds", "The beginning of the span that can be restored.", "component")
	restorableUntil = describe("component_restorable_until_timestamp_seconds", "The end of the span that can be restored.", "component")
	lastTest        = describe("component_restore_test_timestamp_seconds", "When the last restore test began.", "component")
	testPassed      = describe("component_restore_test_passed", "1 if the last restore test has passed, and 0 if it has failed.", "component")
	unarchived      = describe("component_unarchived_bytes", "How much of the primary's log waits to be archived.", "component")
	room            = describe("component_room_bytes", "While some of the log waits, about how much room the primary's volume has left.", "component")

	clusterSeries = []*prometheus.Desc{
		phase, blocked, warning, serving, primary, members, ready, inSync, lag, certificateExpiry, caExpiry,
		lastBackup, nextBackup, restorableFrom, restorableUntil, lastTest, testPassed, unarchived, room,
	}
)

// sample is one of a cluster's series.
type sample struct {
	desc  *prometheus.Desc
	label string
	value float64
}

func (s sample) metric(cluster types.NamespacedName) prometheus.Metric {
	return prometheus.MustNewConstMetric(s.desc, prometheus.GaugeValue, s.value, cluster.Namespace, cluster.Name, s.label)
}

func samplesOf(p plan.Plan) []sample {
	all := []sample{{phase, string(p.Phase), 1}}
	for _, w := range p.Waits {
		if w.Blocked {
			all = append(all, sample{blocked, string(w.Reason), 1})
		}
	}
	for _, w := range p.Warnings {
		all = append(all, sample{warning, string(w.Reason), 1})
	}
	// A component that is meant to be down has no figures, so that no alert need make an exception of it.
	if p.Phase != plan.Stopping && p.Phase != plan.Deleting && !meta.IsStatusConditionTrue(p.Status.Conditions, topology.ConditionStopped) {
		for i, h := range p.Health {
			all = append(all, componentSamples(p.Status.Components[i], h)...)
		}
	}
	return lo.Uniq(all)
}

func componentSamples(status topology.ComponentStatus, h plan.Health) []sample {
	all := []sample{
		{serving, h.Component, lo.Ternary(h.Serving, 1., 0)},
		{members, h.Component, float64(status.Replicas)},
		{ready, h.Component, float64(status.Ready)},
		{inSync, h.Component, float64(h.InSync)},
	}
	if h.NeedsPrimary {
		all = append(all, sample{primary, h.Component, lo.Ternary(h.HasPrimary, 1., 0)})
	}
	if tls := status.TLS; tls != nil {
		all = append(all, sample{certificateExpiry, h.Component, float64(tls.CertificateExpires.Unix())}, sample{caExpiry, h.Component, float64(tls.CAExpires.Unix())})
	}
	if status.Backup != nil {
		all = append(all, backupSamples(*status.Backup, h)...)
	}
	if h.Lag >= 0 {
		all = append(all, sample{lag, h.Component, float64(h.Lag)})
	}
	return all
}

func backupSamples(b topology.BackupStatus, h plan.Health) []sample {
	all := []sample{{unarchived, h.Component, float64(h.Unarchived)}}
	for desc, at := range map[*prometheus.Desc]time.Time{
		lastBackup: lo.FromPtr(b.LastSuccess).Time, nextBackup: lo.FromPtr(b.Next).Time, lastTest: lo.FromPtr(b.LastTest).Time.Time,
		restorableFrom: lo.FromPtr(b.RestorableFrom).Time, restorableUntil: h.ArchivedUntil,
	} {
		if !at.IsZero() {
			all = append(all, sample{desc, h.Component, float64(at.Unix())})
		}
	}
	if b.LastTest != nil {
		all = append(all, sample{testPassed, h.Component, lo.Ternary(b.LastTest.Passed, 1., 0)})
	}
	if h.Unarchived > 0 {
		all = append(all, sample{room, h.Component, float64(h.Room)})
	}
	return all
}
