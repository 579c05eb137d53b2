package reconciler

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// The deadlines of an engine's I/O.
const (
	probeTimeout = 2 * time.Second
	callTimeout  = 30 * time.Second
)

// probe asks members about themselves. A failure is a report too.
func (o *observer) probe(ctx context.Context, members []string) {
	reports := make([]ha.Report, len(members))
	var group errgroup.Group
	group.SetLimit(cmp.Or(max(o.options.Parallelism, 0), 8))
	for i, member := range members {
		group.Go(func() error {
			reports[i] = o.probeOne(ctx, member)
			return nil
		})
	}
	_ = group.Wait() // none returns an error
	for i, member := range members {
		o.seen.Reports[member] = reports[i]
	}
}

func (o *observer) probeOne(ctx context.Context, member string) ha.Report {
	pod := o.objects[objects.Pod.Ref(o.seen.Owner.Namespace, member)]
	if pod == nil {
		return ha.Report{Err: "it has no pod"}
	}
	engine, conn := o.connect(pod.GetLabels()[topology.ComponentLabel])
	if engine.Probe == nil {
		return ha.Report{Err: "its engine has no probe"}
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	report, err := engine.Probe(ctx, conn, member)
	if err != nil {
		return ha.Report{Err: err.Error()}
	}
	return report
}

// call carries out an action that is a request to an engine.
func (o *observer) call(ctx context.Context, a plan.Action) error {
	engine, conn := o.connect(a.Call.Component)
	do := map[plan.Verb]func(context.Context, ha.Conn, plan.Call) error{plan.Switchover: engine.Switchover, plan.Restart: engine.Restart}[a.Verb]
	if do == nil {
		return fmt.Errorf("engine %q cannot do a %s", engine.Name, a.Verb)
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return do(ctx, conn, *a.Call)
}

func (o *observer) connect(component string) (ha.Engine, ha.Conn) {
	owner := &o.seen.Owner
	conn := ha.Conn{Site: ha.Site{Namespace: owner.Namespace, Cluster: owner.Name}, Dial: o.options.Dial, Secret: o.secret}
	for _, c := range o.desired.Spec.Components {
		if c.Name == component {
			conn.Site.Component, conn.Site.Members = c, c.Size()
		}
	}
	for _, object := range o.objects {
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
func (o *observer) secret(ctx context.Context, name, key string) (string, error) {
	namespace := o.seen.Owner.Namespace
	secret, seen := o.objects[objects.Secret.Ref(namespace, name)].(*corev1.Secret)
	if !seen {
		secret = &corev1.Secret{}
		if err := o.options.LiveReader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, secret); err != nil {
			return "", err
		}
	}
	value, ok := secret.Data[key]
	if !ok {
		return "", fmt.Errorf("Secret/%s has no key %s", name, key)
	}
	return string(value), nil
}
