package lifecycle_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/lifecycle/lifecycletest"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/plan/executor"
)

func ExampleStopStart() {
	w := lifecycle.Workload{
		StatefulSet: &appsv1.StatefulSet{
			ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "orders", ResourceVersion: "41"},
			Spec:       appsv1.StatefulSetSpec{Replicas: new(int32(3)), Ordinals: &appsv1.StatefulSetOrdinals{}},
		},
		Group: ha.Group{Members: []ha.Member{
			{Name: "orders-0", Ordinal: 0, Ready: true},
			{Name: "orders-1", Ordinal: 1, Ready: true, Report: ha.Report{Role: ha.Primary}},
			{Name: "orders-2", Ordinal: 2, Ready: true},
		}},
		Stopped: true,
	}

	p, memo := lifecycle.StopStart(w)
	fmt.Printf("store: %s led %d members\n", memo.Primary, memo.Members)
	fmt.Print(p)
	fmt.Printf("%s\n", p.Actions[0].Patch)
	// Output:
	// store: orders-1 led 3 members
	// shop/orders: stopping
	//   1. patch StatefulSet/orders   stop 2 replicas; the primary goes last (disruptive)
	// {"metadata":{"resourceVersion":"41"},"spec":{"ordinals":{"start":1},"replicas":1}}
}

// ownSet is a caller's own StatefulSet of three. It has no label of Ballast's, and a name that
// looks like a pod's.
type ownSet struct {
	*testing.T
	*lifecycletest.Env
	// primary leads whenever it is ready.
	primary string
	memo    lifecycle.Memo
}

const ownName = "legacy-7"

func newOwnSet(t *testing.T) *ownSet {
	o, labels := &ownSet{T: t, Env: lifecycletest.New(t, lifecycletest.Options{}), primary: ownName + "-1"}, map[string]string{"app": "legacy"}
	o.must(o.Client().Create(t.Context(), &appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: ownName}, Spec: appsv1.StatefulSetSpec{
		PodManagementPolicy: appsv1.ParallelPodManagement,
		Replicas:            new(int32(3)), Selector: &metav1.LabelSelector{MatchLabels: labels},
		VolumeClaimTemplates: []corev1.PersistentVolumeClaim{{ObjectMeta: metav1.ObjectMeta{Name: "pg-data"}}},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "db:1"}}},
		},
	}}))
	o.Settle()
	return o
}

func (o *ownSet) must(err error) {
	o.Helper()
	if err != nil {
		o.Fatal(err)
	}
}

func (o *ownSet) observe(stopped bool) lifecycle.Workload {
	w := lifecycle.Workload{StatefulSet: &appsv1.StatefulSet{}, Stopped: stopped, Memo: o.memo}
	var pods corev1.PodList
	var claims corev1.PersistentVolumeClaimList
	o.must(o.Client().Get(o.Context(), client.ObjectKey{Namespace: "default", Name: ownName}, w.StatefulSet))
	o.must(o.Client().List(o.Context(), &pods))
	o.must(o.Client().List(o.Context(), &claims))
	for i := range claims.Items {
		w.Claims = append(w.Claims, &claims.Items[i])
	}
	for _, pod := range slices.Backward(pods.Items) {
		m := ha.MemberOf(&pod)
		if m.Name == o.primary {
			m.Report.Role = ha.Primary
		}
		w.Group.Members = append(w.Group.Members, m)
	}
	return w
}

// drive applies plans until one is settled or blocked. It returns that one, and tells which
// ordinals existed along the way.
func (o *ownSet) drive(stopped bool, edits ...func(*lifecycle.Workload)) (last plan.Plan, history string) {
	o.Helper()
	var seen []string
	for range 50 {
		w := o.observe(stopped)
		for _, edit := range edits {
			edit(&w)
		}
		var ordinals []int32
		for _, m := range slices.Backward(w.Group.Members) {
			ordinals = append(ordinals, m.Ordinal)
		}
		seen = append(seen, fmt.Sprint(ordinals))
		if last, o.memo = lifecycle.StopStart(w); last.Settled() || last.Blocked() {
			return last, strings.Join(slices.Compact(seen), " ")
		}
		_, err := executor.Executor{Client: o.Client()}.Apply(o.Context(), last)
		o.must(err)
		o.Advance(time.Second)
	}
	o.Fatalf("it does not settle:\n%s", last)
	return last, ""
}

func (o *ownSet) expect(stopped bool, phase plan.Reason, history string, edits ...func(*lifecycle.Workload)) {
	o.Helper()
	if p, got := o.drive(stopped, edits...); p.Phase != phase || got != history {
		o.Errorf("got %s and\n%swant %s and %s", got, p, history, phase)
	}
}

func TestStopStartRunsThePrimaryLastAndFirst(t *testing.T) {
	o := newOwnSet(t)
	o.expect(false, plan.Running, "[0 1 2]")
	o.expect(true, plan.Stopped, "[0 1 2] [1] []")
	if want := (lifecycle.Memo{Primary: o.primary, Members: 3, Down: true}); o.memo != want {
		t.Errorf("the memo is %+v, want %+v", o.memo, want)
	}
	o.expect(false, plan.Running, "[] [1] [0 1 2]", func(w *lifecycle.Workload) { w.Replicas = 9 })
}

func TestStopStartTakesAQuorumSystemTogether(t *testing.T) {
	o, together := newOwnSet(t), func(w *lifecycle.Workload) { w.Order = ha.Together }
	o.expect(true, plan.Stopped, "[0 1 2] []", together)
	o.expect(false, plan.Running, "[] [0 1 2]", together)
}

func TestStopStartGuessesNoPrimary(t *testing.T) {
	for reason, lose := range map[plan.Reason]func(*ownSet){
		plan.PrimaryUnknown: func(o *ownSet) { o.memo.Primary = "" },
		plan.PrimaryVolumeMissing: func(o *ownSet) {
			o.must(o.Client().Delete(o.Context(), &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "pg-data-" + o.primary}}))
		},
	} {
		t.Run(string(reason), func(t *testing.T) {
			o := newOwnSet(t)
			o.drive(true)
			lose(o)
			p, history := o.drive(false)
			if history != "[]" || p.Phase != plan.Blocked || p.Waits[0].Reason != reason || !strings.Contains(p.Waits[0].Remedy, "Memo.Chosen") {
				t.Fatalf("after %s:\n%s", history, p)
			}
			o.primary, o.memo.Chosen = ownName+"-2", ownName+"-2"
			if p, history = o.drive(false); history != "[] [2] [0 1 2]" || !p.Settled() || o.memo.Chosen != "" {
				t.Errorf("after %s, with the memo %+v:\n%s", history, o.memo, p)
			}
		})
	}
}

func ExampleMemo_Hold() {
	want := &appsv1.StatefulSet{Spec: appsv1.StatefulSetSpec{Replicas: new(int32(3))}}
	live := &appsv1.StatefulSet{Spec: appsv1.StatefulSetSpec{Replicas: new(int32(1)), Ordinals: &appsv1.StatefulSetOrdinals{Start: 2}}}

	starting := lifecycle.Memo{Primary: "orders-2", Members: 3, Down: true}.Hold(want, live)
	fmt.Println("while starting:", *starting.Spec.Replicas, "from ordinal", starting.Spec.Ordinals.Start)
	running := lifecycle.Memo{Primary: "orders-2", Members: 3}.Hold(want, live)
	fmt.Println("afterwards:", *running.Spec.Replicas)
	// Output:
	// while starting: 1 from ordinal 2
	// afterwards: 3
}

func TestASetThatIsMadeAgainStartsInOrder(t *testing.T) {
	o := newOwnSet(t)
	o.drive(false)
	want := o.observe(false).StatefulSet
	o.must(o.Client().Delete(t.Context(), want))
	o.Settle()

	p, memo := lifecycle.StopStart(lifecycle.Workload{Memo: o.memo})
	if p.Settled() || p.Blocked() || len(p.Actions) > 0 {
		t.Errorf("without a set:\n%s", p)
	}
	want.ObjectMeta, want.Status, o.memo = metav1.ObjectMeta{Namespace: "default", Name: ownName}, appsv1.StatefulSetStatus{}, memo
	o.must(o.Client().Create(t.Context(), memo.Hold(want, nil)))
	o.Settle()
	o.expect(false, plan.Running, "[] [1] [0 1 2]")
}

func TestPodsThatOutliveTheirSetAreNotHeldDown(t *testing.T) {
	if _, memo := lifecycle.StopStart(lifecycle.Workload{Group: ha.Group{Members: []ha.Member{{Name: "db-0"}}}}); memo.Down {
		t.Error("the new set would stop them")
	}
}

func TestStopStartRefusesASetThatCountsFromElsewhere(t *testing.T) {
	w := newOwnSet(t).observe(true)
	w.StatefulSet.Spec.Ordinals = &appsv1.StatefulSetOrdinals{Start: 5}
	if p, memo := lifecycle.StopStart(w); !p.Blocked() || len(p.Actions) > 0 || memo != w.Memo || !strings.Contains(p.Waits[0].Message, "spec.ordinals.start") {
		t.Errorf("got %+v and\n%s", memo, p)
	}
}

func TestASickOrderedSetStopsAllTheSame(t *testing.T) {
	for want, edit := range map[string]func(*appsv1.StatefulSet){
		"db-0 db-2": func(*appsv1.StatefulSet) {},
		"":          func(set *appsv1.StatefulSet) { set.Spec.PodManagementPolicy = appsv1.ParallelPodManagement },
		" ":         func(set *appsv1.StatefulSet) { set.Generation++ }, // its controller might make them again
	} {
		w := lifecycle.Workload{
			StatefulSet: &appsv1.StatefulSet{ObjectMeta: listed("db"), Spec: appsv1.StatefulSetSpec{Ordinals: &appsv1.StatefulSetOrdinals{Start: 1}}},
			Pods:        []*corev1.Pod{{ObjectMeta: listed("db-proxy-0")}},
			Stopped:     true, Memo: lifecycle.Memo{Primary: "db-1", Members: 3, Down: true},
		}
		for _, name := range []string{"db-2", "db-1", "db-0"} { // none is ready
			pod := &corev1.Pod{ObjectMeta: listed(name)}
			w.Pods, w.Group.Members = append(w.Pods, pod), append(w.Group.Members, ha.MemberOf(pod))
		}
		edit(w.StatefulSet)
		p, _ := lifecycle.StopStart(w)
		var deleted []string
		for _, a := range p.Actions {
			if deleted = append(deleted, a.Target.Name); a.Verb != plan.Delete || a.Preconditions.UID == "" {
				t.Errorf("want a deletion by UID: %+v", a)
			}
		}
		if !slices.Equal(deleted, strings.Fields(want)) || p.Phase != plan.Stopping {
			t.Errorf("want %q deleted:\n%s", want, p)
		}
	}
}
