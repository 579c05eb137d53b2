package queue_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/ballast-k8s/ballast/lifecycle/reconciler/internal/queue"
)

func TestAnEditPassesTheLineOnce(t *testing.T) {
	order := queue.New()
	q := order.WorkQueue("", workqueue.DefaultTypedControllerRateLimiter[reconcile.Request]())
	defer q.ShutDown()
	update := func(is metav1.ObjectMeta) {
		e := event.UpdateEvent{ObjectOld: &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: is.Name}}, ObjectNew: &corev1.Pod{ObjectMeta: is}}
		if order.Predicate().Update(e) {
			q.Add(reconcile.Request{NamespacedName: client.ObjectKeyFromObject(e.ObjectNew)})
		}
	}
	wake := func(names string) {
		for name := range strings.FieldsSeq(names) {
			update(metav1.ObjectMeta{Name: name, ResourceVersion: "2"})
		}
	}
	expect := func(want string) {
		t.Helper()
		var names []string
		for q.Len() > 0 {
			r, _ := q.Get()
			names = append(names, r.Name)
			q.Done(r)
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("the order is %q, want %q", got, want)
		}
	}

	wake("running a waiting b")
	running, _ := q.Get()
	update(metav1.ObjectMeta{Name: "waiting", Generation: 2})
	update(metav1.ObjectMeta{Name: "idle", Annotations: map[string]string{"ballast.dev/switchover": "pg"}})
	update(metav1.ObjectMeta{Name: "waiting", Generation: 3})
	update(metav1.ObjectMeta{Name: "running", Generation: 2})
	wake("b a")
	q.Done(running)
	expect("waiting idle running a b")

	wake("a waiting idle running")
	expect("a waiting idle running")
}
