// Package queue lets a cluster whose owner was edited pass those that wait for a worker.
//
// Probes wake every cluster every few seconds, so in a large fleet there is always a line. All else keeps its
// place in it: a probe that is due may be what closes a PodDisruptionBudget, and must not starve.
package queue

import (
	"container/list"
	"maps"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// EditsFirst is the order of one controller's work queue.
type EditsFirst struct {
	mu sync.Mutex
	// edited holds the owners that have been edited since they were last taken from the queue.
	edited sets.Set[reconcile.Request]
	first  []reconcile.Request
	rest   list.List
	// places holds the elements of rest.
	places map[reconcile.Request]*list.Element
}

// New returns an empty order.
func New() *EditsFirst {
	return &EditsFirst{edited: sets.New[reconcile.Request](), places: map[reconcile.Request]*list.Element{}}
}

// Predicate is for the owners' events. It lets all through, and notes a new spec, a request or a deletion.
func (q *EditsFirst) Predicate() predicate.Predicate {
	return predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		if was, is := e.ObjectOld, e.ObjectNew; was.GetGeneration() != is.GetGeneration() || !maps.Equal(was.GetAnnotations(), is.GetAnnotations()) {
			q.mu.Lock()
			defer q.mu.Unlock()
			q.edited.Insert(reconcile.Request{NamespacedName: client.ObjectKeyFromObject(is)})
		}
		return true
	}}
}

// WorkQueue is for the controller's option NewQueue.
func (q *EditsFirst) WorkQueue(name string, limiter workqueue.TypedRateLimiter[reconcile.Request]) workqueue.TypedRateLimitingInterface[reconcile.Request] {
	ordered := workqueue.NewTypedWithConfig(workqueue.TypedQueueConfig[reconcile.Request]{Name: name, Queue: q})
	delaying := workqueue.NewTypedDelayingQueueWithConfig(workqueue.TypedDelayingQueueConfig[reconcile.Request]{Name: name, Queue: ordered})
	return workqueue.NewTypedRateLimitingQueueWithConfig(limiter, workqueue.TypedRateLimitingQueueConfig[reconcile.Request]{DelayingQueue: delaying})
}

// Push adds a request that is not in the queue.
func (q *EditsFirst) Push(r reconcile.Request) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.edited.Has(r) {
		q.first = append(q.first, r)
	} else {
		q.places[r] = q.rest.PushBack(r)
	}
}

// Touch is told of another event for a request that is in the queue.
func (q *EditsFirst) Touch(r reconcile.Request) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if place := q.places[r]; place != nil && q.edited.Has(r) {
		q.rest.Remove(place)
		delete(q.places, r)
		q.first = append(q.first, r)
	}
}

// Pop takes the next request from a queue that is not empty.
func (q *EditsFirst) Pop() (r reconcile.Request) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.first) > 0 {
		r, q.first = q.first[0], q.first[1:]
	} else {
		r, _ = q.rest.Remove(q.rest.Front()).(reconcile.Request)
		delete(q.places, r)
	}
	q.edited.Delete(r)
	return r
}

// Len returns how many requests wait.
func (q *EditsFirst) Len() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.first) + q.rest.Len()
}
