package main

import (
	"context"
	"errors"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// object is any Kubernetes object. It is the same as Ballast's plan.Object.
type object interface {
	metav1.Object
	runtime.Object
}

// snapshot is a Database and all objects that have its label.
type snapshot struct {
	db      *database
	objects []object
}

// observe returns nil for a Database that is gone. It reads pods before the ConfigMaps that they write.
func (o *operator) observe(ctx context.Context, name string) (*snapshot, error) {
	live, err := o.databases().Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	s := &snapshot{db: &database{}}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(live.Object, s.db); err != nil {
		return nil, err
	}

	add := func(list runtime.Object, err error) error {
		if err != nil {
			return err
		}
		return meta.EachListItem(list, func(item runtime.Object) error {
			s.objects = append(s.objects, item.(object))
			return nil
		})
	}
	core, rbac, own := o.kube.CoreV1(), o.kube.RbacV1(), metav1.ListOptions{LabelSelector: scopeLabel + "=" + s.db.scope()}
	err = errors.Join(
		add(o.kube.AppsV1().StatefulSets(o.namespace).List(ctx, own)),
		add(core.Pods(o.namespace).List(ctx, own)),
		add(core.PersistentVolumeClaims(o.namespace).List(ctx, own)),
		add(core.Services(o.namespace).List(ctx, own)),
		add(core.ServiceAccounts(o.namespace).List(ctx, own)),
		add(rbac.Roles(o.namespace).List(ctx, own)),
		add(rbac.RoleBindings(o.namespace).List(ctx, own)),
		add(core.Secrets(o.namespace).List(ctx, own)),
		add(core.ConfigMaps(o.namespace).List(ctx, own)),
	)
	if err != nil {
		return nil, err
	}
	return s, nil
}

func all[T object](s *snapshot) []T {
	var found []T
	for _, o := range s.objects {
		if typed, ok := o.(T); ok {
			found = append(found, typed)
		}
	}
	return found
}

// named returns nil if there is no such object.
func named[T object](s *snapshot, name string) (none T) {
	for _, o := range all[T](s) {
		if o.GetName() == name {
			return o
		}
	}
	return none
}

func (s *snapshot) set() *appsv1.StatefulSet { return named[*appsv1.StatefulSet](s, s.db.scope()) }

func (s *snapshot) secret() *corev1.Secret { return named[*corev1.Secret](s, s.db.scope()) }
