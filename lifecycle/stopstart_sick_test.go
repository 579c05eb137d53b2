package lifecycle_test

import (
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/plan"
)

// runningOrders is a set of three that is to stop, and whose primary is orders-1.
func runningOrders() lifecycle.Workload {
	w := lifecycle.Workload{
		StatefulSet: &appsv1.StatefulSet{
			ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "orders"},
			Spec: appsv1.StatefulSetSpec{
				Replicas: new(int32(3)), Ordinals: &appsv1.StatefulSetOrdinals{},
				VolumeClaimTemplates: []corev1.PersistentVolumeClaim{{ObjectMeta: metav1.ObjectMeta{Name: "data"}}},
			},
		},
		Memo: lifecycle.Memo{Primary: "orders-1"}, Stopped: true,
	}
	for ordinal := range int32(3) {
		name := fmt.Sprint("orders-", ordinal)
		w.Group.Members = append(w.Group.Members, ha.Member{Name: name, Ordinal: ordinal, Ready: true})
		w.Claims = append(w.Claims, &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "data-" + name}})
	}
	w.Group.Members[1].Report.Role = ha.Primary
	return w
}

func TestStopStartKeepsTheLastGoodCopy(t *testing.T) {
	for ordinal, blocked := range []bool{false, true} {
		w := runningOrders()
		w.Claims[ordinal].DeletionTimestamp = &metav1.Time{}
		p, memo := lifecycle.StopStart(w)
		if p.Blocked() != blocked || memo.Down == blocked || (len(p.Actions) == 0) != blocked {
			t.Errorf("with the PVC of member %d being deleted, got %+v and %+v", ordinal, p, memo)
		}
	}
}

func TestStopStartAsksAfterAStopThatConfirmedNoPrimary(t *testing.T) {
	w := runningOrders()
	w.Group.Members[1].Report = ha.Report{Err: "timeout"}
	p, memo := lifecycle.StopStart(w)
	if len(p.Actions) != 1 || p.Actions[0].Reason != plan.StopMembers {
		t.Fatalf("the stop does not go ahead: %+v", p)
	}
	w.StatefulSet.Spec.Replicas, w.Group, w.Memo, w.Stopped = new(int32(0)), ha.Group{}, memo, false
	if p, _ := lifecycle.StopStart(w); !p.Blocked() || p.Waits[0].Reason != plan.PrimaryUnknown {
		t.Errorf("the start guesses: %+v", p)
	}
}
