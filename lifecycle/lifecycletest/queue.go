package lifecycletest

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/sim/apiserver"
	"github.com/ballast-k8s/ballast/internal/task"
)

// notify turns one watch event into reconciles. Both sides of an update count, as they do for
// controller-runtime's handlers.
func (p *process) notify(event apiserver.Event) {
	for _, r := range p.watchers[watchedObject{event.Kind, client.ObjectKeyFromObject(event.Object())}] {
		p.enqueue(r.Namespace, r.Name)
	}
	if event.Kind == apiserver.Nodes {
		for _, obj := range p.cache.List(apiserver.Pods) {
			if name := obj.GetLabels()[p.label]; name != "" && obj.(*corev1.Pod).Spec.NodeName == event.Object().GetName() {
				p.enqueueOwners(obj.GetNamespace(), name)
			}
		}
	}
	for _, obj := range []client.Object{event.Old, event.New} {
		if obj == nil {
			continue
		}
		if event.Kind == p.owner {
			p.enqueue(obj.GetNamespace(), obj.GetName())
		} else if name := obj.GetLabels()[p.label]; name != "" {
			p.enqueueOwners(obj.GetNamespace(), name)
		}
		if ref := metav1.GetControllerOfNoCopy(obj); ref != nil && ref.Kind == p.owner.GVK.Kind {
			p.enqueue(lo.Ternary(p.owner.Namespaced, obj.GetNamespace(), ""), ref.Name)
		}
		if p.watch != nil {
			for _, r := range p.watch(obj) {
				p.enqueue(r.Namespace, r.Name)
			}
		}
	}
}

// enqueueOwners wakes the owners of the objects in a namespace that have a cluster's label.
func (p *process) enqueueOwners(namespace, name string) {
	for _, owner := range p.cache.List(p.owner) {
		if owner.GetName() == name && homeOf(owner) == namespace {
			p.enqueue(owner.GetNamespace(), name)
		}
	}
	if p.owner.Namespaced {
		p.enqueue(namespace, name)
	}
}

// homeOf returns the namespace of an owner's objects.
func homeOf(owner client.Object) string {
	return cmp.Or(owner.GetAnnotations()[objects.ChildrenIn], owner.GetNamespace())
}

func (p *process) enqueue(namespace, name string) {
	if r := (reconcile.Request{NamespacedName: client.ObjectKey{Namespace: namespace, Name: name}}); !slices.Contains(p.queue, r) {
		p.queue = append(p.queue, r)
	}
}

// wake queues the requeues whose time has come.
func (p *process) wake(now time.Time) {
	p.later = slices.DeleteFunc(p.later, func(r requeue) bool {
		if r.at.After(now) {
			return false
		}
		p.enqueue(r.Namespace, r.Name)
		return true
	})
}

// reconcileNext runs the oldest queued reconcile, and schedules the next as a controller does.
func (p *process) reconcileNext(e *Env) {
	r := p.queue[0]
	p.current, p.queue = reconciliation{Request: r, began: e.logLength(), observed: e.Now()}, p.queue[1:]
	// Like controller-runtime's priority queue, drop a pending requeue once an event has triggered
	// the reconcile.
	p.later = slices.DeleteFunc(p.later, func(l requeue) bool { return l.Request == r })

	ctx := task.WithScheduler(logr.NewContext(context.Background(), logr.Discard()), scheduler{e, p})
	result, err := p.reconciler.Reconcile(ctx, r)
	switch {
	case errors.Is(err, reconcile.TerminalError(nil)):
		delete(p.failures, r)
	case err != nil, result.RequeueAfter <= 0 && result.Requeue: //nolint:staticcheck // reconcilers still set it
		// This is the default back-off. Its first steps are shorter than the clock's resolution.
		backoff := min(5*time.Millisecond<<min(p.failures[r], 20), 1000*time.Second)
		p.failures[r]++
		p.later, p.lastErr = append(p.later, requeue{Request: r, at: e.Now().Add(backoff.Truncate(time.Second))}), err
	default:
		delete(p.failures, r)
		if result.RequeueAfter > 0 {
			p.later = append(p.later, requeue{r, e.Now().Add(wholeSeconds(result.RequeueAfter)), p.current.probed, p.current.putOff})
		}
	}
}

// wholeSeconds rounds up.
func wholeSeconds(d time.Duration) time.Duration { return (d + time.Second - 1).Truncate(time.Second) }
