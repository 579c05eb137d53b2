package contract

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ballast-k8s/ballast/plan"
)

func readyPod(name string, uid types.UID) corev1.Pod {
	return corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, UID: uid},
		Status:     corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}},
	}
}

func waitOn(reason plan.Reason, member string) plan.Wait {
	return plan.Wait{Reason: reason, Target: plan.Ref{Kind: "Pod", Name: member}}
}

// viewAt returns three ready members, some seconds into a cell.
func viewAt(second int, waits ...plan.Wait) view {
	return view{
		now: time.Unix(int64(second), 0), members: []string{"db-0", "db-1", "db-2"}, plan: plan.Plan{Phase: plan.Updating, Waits: waits},
		pods: map[string]corev1.Pod{"db-0": readyPod("db-0", "a"), "db-1": readyPod("db-1", "b"), "db-2": readyPod("db-2", "c")},
	}
}

func TestWhenAnOperationHasSaidWhyNot(t *testing.T) {
	const never = -1
	reasons := []plan.Reason{plan.MemberNotReplicating, plan.VolumeTerminating, plan.ProbeFailed}
	stalled := waitOn(plan.MemberNotReplicating, "db-1")
	for name, test := range map[string]struct {
		waits   []plan.Wait
		change  func(second int, v *view)
		refused bool
		// at is the second at which the operation counts as held.
		at   int
		want plan.Reason
	}{
		"the sick member is named": {waits: []plan.Wait{stalled}, at: 5, want: plan.MemberNotReplicating},
		"a warning names it": {at: 5, want: plan.VolumeTerminating, change: func(_ int, v *view) {
			v.plan.Warnings = []plan.Wait{{Reason: plan.VolumeTerminating, Message: "data-db-1 is being deleted"}}
		}},
		"the request is refused":       {refused: true, at: 5, want: plan.RequestRefused},
		"the start asks for a primary": {waits: []plan.Wait{{Reason: plan.PrimaryUnknown}}, at: 5, want: plan.PrimaryUnknown},
		"nothing is said":              {at: never},
		"no cause is given":            {waits: []plan.Wait{waitOn(plan.MemberOutdated, "db-1"), waitOn(plan.BudgetClosed, "db-1")}, at: never},
		"another member is named":      {waits: []plan.Wait{{Reason: plan.ProbeFailed, Message: "cannot ask db-10"}}, at: never},
		"it is only starting":          {waits: []plan.Wait{waitOn(plan.MemberNotReady, "db-1")}, at: never},
		"an eviction is planned": {waits: []plan.Wait{stalled}, at: never, change: func(_ int, v *view) {
			v.plan.Actions = []plan.Action{{Verb: plan.Evict, Risk: plan.Disruptive}}
		}},
		"a switchover is under way":    {waits: []plan.Wait{stalled, waitOn(plan.SwitchingOver, "db-0")}, at: never},
		"another member is connecting": {waits: []plan.Wait{stalled, waitOn(plan.MemberNotReplicating, "db-2")}, at: 20, want: plan.MemberNotReplicating},
		"a stop may yet go ahead": {
			waits: []plan.Wait{waitOn(plan.ProbeFailed, "db-1")}, at: 20, want: plan.ProbeFailed,
			change: func(_ int, v *view) { v.plan.Phase = plan.Stopping },
		},
		"the primary may yet be switched from": {
			waits: []plan.Wait{waitOn(plan.VolumeTerminating, "db-1")}, at: 20, want: plan.VolumeTerminating,
			change: func(_ int, v *view) { v.status.Primary = "db-1" },
		},
		"the primary is starting": {waits: []plan.Wait{stalled}, at: never, change: func(_ int, v *view) { v.pods["db-0"] = corev1.Pod{} }},
		"the sick member is stopping": {waits: []plan.Wait{stalled}, at: never, change: func(_ int, v *view) {
			v.pods["db-1"] = corev1.Pod{ObjectMeta: metav1.ObjectMeta{DeletionTimestamp: &metav1.Time{}}}
		}},
		"a pod is replaced meanwhile": {waits: []plan.Wait{stalled}, at: 9, want: plan.MemberNotReplicating, change: func(second int, v *view) {
			if second >= 4 {
				v.pods["db-2"] = readyPod("db-2", "new")
			}
		}},
		"the explanation comes and goes": {waits: []plan.Wait{stalled}, at: never, change: func(second int, v *view) {
			if second%4 == 3 {
				v.plan.Waits = nil
			}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			still, at, got := standstill{sick: "db-1", reasons: reasons}, never, plan.Reason("")
			for second := 0; second < 60 && got == ""; second++ {
				v := viewAt(second, test.waits...)
				if test.change != nil {
					test.change(second, &v)
				}
				if got = still.observe(v, test.refused); got != "" {
					at = second
				}
			}
			if got != test.want || at != test.at {
				t.Errorf("got %q at %d, want %q at %d", got, at, test.want, test.at)
			}
		})
	}
}

func TestARequestIsRepeatedOnlyAfterItsOwnRefusal(t *testing.T) {
	const key = "ballast.dev/rebuild"
	refusalOf := func(value string) []plan.Wait {
		return []plan.Wait{{Reason: plan.RequestRefused, Message: key + `="` + value + `" was not carried out`}}
	}
	r := request{key: key, value: "db-1#2", at: time.Unix(0, 0), refused: true}
	for _, step := range []struct {
		what         string
		second       int
		seen         string
		warnings     []plan.Wait
		due, refused bool
	}{
		{"the plan is still about the last one", 5, "db-1#1", refusalOf("db-1#1"), false, true},
		{"it is accepted", 5, "db-1#2", nil, false, false},
		{"another is refused", 5, "db-1#2", refusalOf("db-1#21"), false, false},
		{"it has just been refused", 1, "db-1#2", refusalOf("db-1#2"), false, true},
		{"it was refused a while ago", 2, "db-1#2", refusalOf("db-1#2"), true, true},
	} {
		v := viewAt(step.second)
		v.requests, v.plan.Warnings = map[string]string{key: step.seen}, step.warnings
		if due := r.due(v); due != step.due || r.refused != step.refused {
			t.Errorf("%s: due is %t and refused %t", step.what, due, r.refused)
		}
	}
}
