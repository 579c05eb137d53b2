package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/images"
)

// recheck is how soon a Database with work in progress is reconciled again. Polling avoids a watch
// on Patroni's lock, which changes every few seconds.
const recheck = 2 * time.Second

type operator struct {
	namespace   string
	ballast     bool
	nodePolicy  ha.Policy
	imagePolicy images.Policy

	kube    kubernetes.Interface
	dynamic dynamic.Interface
}

// run syncs one Database at a time. The informers only trigger a sync, which reads from the API
// server.
func (o *operator) run(ctx context.Context) error {
	if _, err := o.databases().List(ctx, metav1.ListOptions{Limit: 1}); err != nil {
		return fmt.Errorf("listing Databases; is examples/clientgo/config/crd.yaml applied? %w", err)
	}
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[string](100*time.Millisecond, 30*time.Second))
	context.AfterFunc(ctx, queue.ShutDown)
	if err := o.watch(ctx, queue.Add); err != nil {
		return err
	}
	for {
		name, over := queue.Get()
		if over {
			return nil
		}
		switch busy, err := o.reconcile(ctx, name); {
		case err != nil:
			if !apierrors.IsConflict(err) {
				slog.Error("the sync failed", "database", name, "error", err)
			}
			queue.AddRateLimited(name)
		case busy:
			queue.AddAfter(name, recheck)
			fallthrough
		default:
			queue.Forget(name)
		}
		queue.Done(name)
	}
}

func (o *operator) watch(ctx context.Context, wake func(database string)) error {
	var errs []error
	watch := func(resource schema.GroupVersionResource, namespace, selector string, changed func(before, after *unstructured.Unstructured)) cache.Store {
		informer := dynamicinformer.NewFilteredDynamicInformer(o.dynamic, resource, namespace, 0, nil, func(l *metav1.ListOptions) { l.LabelSelector = selector }).Informer()
		notify := func(before, after any) {
			if unknown, ok := after.(cache.DeletedFinalStateUnknown); ok {
				after = unknown.Obj
			}
			old, _ := before.(*unstructured.Unstructured)
			changed(old, after.(*unstructured.Unstructured))
		}
		once := func(object any) { notify(nil, object) }
		_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: once, UpdateFunc: notify, DeleteFunc: once})
		errs = append(errs, err)
		go informer.RunWithContext(ctx)
		return informer.GetStore()
	}
	owners := watch(databaseResource, o.namespace, "", func(_, db *unstructured.Unstructured) { wake(db.GetName()) })
	for _, resource := range []schema.GroupVersionResource{appsv1.SchemeGroupVersion.WithResource("statefulsets"), corev1.SchemeGroupVersion.WithResource("pods")} {
		watch(resource, o.namespace, scopeLabel, func(_, child *unstructured.Unstructured) {
			wake(strings.TrimPrefix(child.GetLabels()[scopeLabel], scopePrefix))
		})
	}
	if o.ballast {
		watch(corev1.SchemeGroupVersion.WithResource("nodes"), "", "", func(before, node *unstructured.Unstructured) {
			if before != nil && reflect.DeepEqual(before.Object["spec"], node.Object["spec"]) {
				return // cordons and taints are in the spec
			}
			for _, db := range owners.List() {
				wake(db.(metav1.Object).GetName())
			}
		})
	}
	return errors.Join(errs...)
}

func (o *operator) reconcile(ctx context.Context, name string) (busy bool, err error) {
	s, err := o.observe(ctx, name)
	if s == nil {
		return false, err
	}
	var now status
	switch {
	case o.ballast:
		now, busy, err = o.syncWithBallast(ctx, s)
	case s.db.DeletionTimestamp == nil:
		now, err = status{Phase: "Synced"}, o.sync(ctx, s, s.db.statefulSet())
	default:
		return false, nil // the garbage collector takes what the Database owns, and the rest leaks
	}
	if apierrors.IsConflict(err) {
		return false, err
	}
	if err != nil {
		now = status{Phase: "Failed", Message: err.Error()}
	}
	return busy, errors.Join(err, o.report(ctx, s.db, now))
}
