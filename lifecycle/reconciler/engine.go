package reconciler

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

const callTimeout = 30 * time.Second

// call carries out an action that is a request to an engine.
func (o *observer) call(ctx context.Context, a plan.Action) error {
	engine, conn := o.connect(a.Call.Component)
	do := map[plan.Verb]func(context.Context, ha.Conn, plan.Call) error{
		plan.Switchover: engine.Switchover, plan.Restart: engine.Restart, plan.Admit: engine.Admit, plan.Join: engine.Join, plan.Leave: engine.Leave,
	}[a.Verb]
	if do == nil {
		return fmt.Errorf("engine %q cannot do a %s", engine.Name, a.Verb)
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return do(ctx, conn, *a.Call)
}

// connect returns a Conn that may outlive the reconcile.
func (o *observer) connect(component string) (ha.Engine, ha.Conn) {
	owner := &o.seen.Owner
	conn := ha.Conn{Site: ha.Site{Namespace: owner.Namespace, Cluster: owner.Name}, Dial: o.options.Dial}
	secrets := map[string]*corev1.Secret{}
	conn.Secret = func(ctx context.Context, name, key string) (string, error) {
		return o.secret(ctx, secrets[name], client.ObjectKey{Namespace: conn.Site.Namespace, Name: name}, key)
	}
	for _, c := range o.desired.Spec.Components {
		if c.Name == component {
			conn.Site.Component, conn.Site.Members = c, c.Size()
		}
	}
	for _, object := range o.objects {
		if secret, ok := object.(*corev1.Secret); ok {
			secrets[secret.Name] = secret
		}
		pod, isPod := object.(*corev1.Pod)
		if prefix, ordinal, ok := topology.Ordinal(object.GetName()); isPod && ok && prefix == conn.Site.Names().Workload() {
			conn.Pods, conn.Site.Members = append(conn.Pods, pod), max(conn.Site.Members, ordinal+1)
		}
	}
	slices.SortFunc(conn.Pods, func(a, b *corev1.Pod) int { return cmp.Compare(ha.MemberOf(a).Ordinal, ha.MemberOf(b).Ordinal) })
	engine, _ := o.options.Planner.Engine(conn.Site.Component.Engine)
	return engine, conn
}

// secret reads one key. Only a Secret that is not the cluster's own costs a request.
func (r *Reconciler) secret(ctx context.Context, secret *corev1.Secret, name client.ObjectKey, key string) (string, error) {
	if secret == nil {
		secret = &corev1.Secret{}
		if err := r.options.LiveReader.Get(ctx, name, secret); err != nil {
			return "", err
		}
	}
	value, ok := secret.Data[key]
	if !ok {
		return "", fmt.Errorf("the Secret %s has no key %s", name.Name, key)
	}
	return string(value), nil
}
