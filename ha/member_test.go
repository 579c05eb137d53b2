package ha_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/topology"
)

func TestASidecarAloneDoesNotTakeAMemberDown(t *testing.T) {
	pod := func(mainReady, sidecarReady bool, probe *corev1.Probe) *corev1.Pod {
		return &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: "shop-db-0", Labels: map[string]string{topology.ComponentLabel: "db"}},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "metrics"}, {Name: "db", ReadinessProbe: probe}}},
			Status: corev1.PodStatus{
				Conditions:        []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionFalse}},
				ContainerStatuses: []corev1.ContainerStatus{{Name: "db", Ready: mainReady}, {Name: "metrics", Ready: sidecarReady}},
			},
		}
	}
	for _, tc := range []struct {
		name string
		pod  *corev1.Pod
		up   bool
	}{
		{"the sidecar is down", pod(true, false, &corev1.Probe{}), true},
		{"the main container is down", pod(false, true, &corev1.Probe{}), false},
		{"the main container has no probe", pod(true, false, nil), false},
		{"the node is lost", pod(true, true, &corev1.Probe{}), false},
	} {
		if got := ha.MemberOf(tc.pod).Up(); got != tc.up {
			t.Errorf("%s: Up is %t", tc.name, got)
		}
	}
}

func TestASickReplicaIsNoSuccessor(t *testing.T) {
	for why, sicken := range map[string]func(*ha.Member){
		"behind the primary":         func(m *ha.Member) { m.Report.InSync = ha.No },
		"still copying the data":     func(m *ha.Member) { m.Report.Copying = true },
		"the operator cannot ask it": func(m *ha.Member) { m.Report.Err = "timeout" },
		"not ready":                  func(m *ha.Member) { m.Report.Serving = ha.No },
		"its PVC is being deleted":   func(m *ha.Member) { m.VolumeTerminating = true },
	} {
		g := ha.Group{Members: []ha.Member{
			{Name: "db-0", Ready: true, Report: ha.Report{Role: ha.Primary}},
			{Name: "db-1", Ready: true, Report: ha.Report{Role: ha.Replica, Following: ha.Yes, Lag: new(int64(0))}},
		}}
		if move := (ha.Policy{}).Successor(g, nil); move.To != "db-1" {
			t.Fatalf("the healthy replica is refused: %s", move.Message)
		}
		sicken(&g.Members[1])
		if move := (ha.Policy{}).Successor(g, nil); move.To != "" || !strings.Contains(move.Message, "db-1: "+why) {
			t.Errorf("%s: got %+v", why, move)
		}
	}
}
