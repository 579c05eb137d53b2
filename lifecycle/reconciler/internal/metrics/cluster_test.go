package metrics_test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ballast-k8s/ballast/lifecycle/reconciler/internal/metrics"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// gather returns the series that name a cluster, each as "name value-of-its-own-label value".
func gather(t *testing.T, byCluster bool, p plan.Plan) (series []string) {
	collector, registry := metrics.New(time.Now, byCluster), prometheus.NewPedanticRegistry()
	registry.MustRegister(collector)
	collector.SetPlan(types.NamespacedName{Namespace: "prod", Name: "shop"}, p)
	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	for _, family := range families {
		for _, m := range family.GetMetric() {
			if labels := m.GetLabel(); len(labels) == 3 && labels[0].GetValue() == "shop" && labels[1].GetValue() == "prod" {
				series = append(series, fmt.Sprint(family.GetName(), " ", labels[2].GetValue(), " ", m.GetGauge().GetValue()))
			}
		}
	}
	return series
}

func troubled() plan.Plan {
	return plan.Plan{
		Phase: plan.Blocked, Waits: []plan.Wait{{Reason: plan.NoPrimary, Blocked: true}, {Reason: plan.NoPrimary, Blocked: true}, {Reason: plan.MemberNotReady}},
		Warnings: []plan.Wait{{Reason: plan.SettingIgnored}},
		Status:   topology.Status{Components: []topology.ComponentStatus{{Name: "db", Replicas: 3, Ready: 2}}},
		Health:   []plan.Health{{Component: "db", NeedsPrimary: true, InSync: 1, Lag: 4096}},
	}
}

func TestSeriesNameTheClusterAndTheComponent(t *testing.T) {
	if diff := cmp.Diff([]string{
		"ballast_cluster_blocked NoPrimary 1", "ballast_cluster_phase Blocked 1", "ballast_cluster_warning SettingIgnored 1",
		"ballast_component_lag db 4096", "ballast_component_members db 3", "ballast_component_members_in_sync db 1",
		"ballast_component_members_ready db 2", "ballast_component_primary db 0", "ballast_component_serving db 0",
	}, gather(t, true, troubled())); diff != "" {
		t.Error(diff)
	}
	if got := gather(t, false, troubled()); got != nil {
		t.Errorf("switched off, there are still %v", got)
	}
	stopping := troubled()
	stopping.Phase = plan.Stopping
	if got := strings.Join(gather(t, true, stopping), "\n"); strings.Contains(got, "ballast_component") {
		t.Errorf("a cluster that is meant to be down has:\n%s", got)
	}
}

func TestTheAlertsAndTheDashboardUseSeriesThatExist(t *testing.T) {
	exported := strings.Join(gather(t, true, withEverything()), "\n") + "\nballast_clusters \nballast_actions_total "
	for _, file := range []string{"alerts.yaml", "dashboard.json"} {
		text, err := os.ReadFile("../../../../examples/operator/monitoring/" + file)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range regexp.MustCompile(`ballast_\w+`).FindAllString(string(text), -1) {
			if !strings.Contains(exported, name+" ") {
				t.Errorf("%s uses %s", file, name)
			}
		}
	}
}

func withEverything() plan.Plan {
	p, at := troubled(), func(seconds int64) *metav1.Time { return new(metav1.Unix(seconds, 0)) }
	p.Status.Components[0].TLS = &topology.TLSStatus{CertificateExpires: *at(100), CAExpires: *at(200)}
	p.Status.Components[0].Backup = &topology.BackupStatus{LastSuccess: at(3), Next: at(9), RestorableFrom: at(1), LastTest: &topology.TestStatus{Time: *at(4)}}
	p.Health[0].ArchivedUntil, p.Health[0].Unarchived, p.Health[0].Room = at(5).Time, 16, 64
	return p
}

func TestSeriesGiveTheDates(t *testing.T) {
	got := lo.Without(gather(t, true, withEverything()), gather(t, true, troubled())...)
	if diff := cmp.Diff([]string{
		"ballast_component_backup_due_timestamp_seconds db 9", "ballast_component_backup_last_success_timestamp_seconds db 3",
		"ballast_component_ca_expiry_timestamp_seconds db 200", "ballast_component_certificate_expiry_timestamp_seconds db 100",
		"ballast_component_restorable_from_timestamp_seconds db 1", "ballast_component_restorable_until_timestamp_seconds db 5",
		"ballast_component_restore_test_passed db 0", "ballast_component_restore_test_timestamp_seconds db 4",
		"ballast_component_room_bytes db 64", "ballast_component_unarchived_bytes db 16",
	}, got); diff != "" {
		t.Error(diff)
	}
}
