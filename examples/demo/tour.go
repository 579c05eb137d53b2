package main

import (
	"context"
	"fmt"
	"io"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/examples/internal/manifest"
	"github.com/ballast-k8s/ballast/examples/internal/v1alpha1"
	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/ha/minio"
	"github.com/ballast-k8s/ballast/ha/patroni"
	"github.com/ballast-k8s/ballast/ha/redis"
	"github.com/ballast-k8s/ballast/ha/zookeeper"
	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/lifecycle/lifecycletest"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler"
	"github.com/ballast-k8s/ballast/topology"
)

// demo is one cluster on its simulation.
type demo struct {
	input
	ctx    context.Context
	env    *lifecycletest.Env
	client client.Client
	out    io.Writer

	began    time.Time
	lastPlan string
}

// tour creates, stops, starts and deletes the cluster.
func tour(in input, out io.Writer) (err error) {
	defer recoverFatal(&err)
	env := lifecycletest.New(panicT{}, lifecycletest.Options{Scheme: manifest.Scheme})
	d := &demo{input: in, ctx: context.Background(), env: env, client: env.Client(), out: out, began: env.Now()}
	planner := lifecycle.Planner{Engines: []ha.Engine{
		env.Simulate(patroni.Engine(patroni.Options{})),
		env.Simulate(zookeeper.Engine(zookeeper.Options{})),
		env.Simulate(redis.Engine(redis.Options{})),
		env.Simulate(minio.Engine(minio.Options{})),
	}}
	if err := in.explain(planner.Validate(in.cluster.Name, in.cluster.Spec, field.NewPath("spec"))); err != nil {
		return err
	}
	env.Start(lifecycletest.For(desired, status, reconciler.Options{Planner: planner, OnPlan: d.printPlan}))

	fmt.Fprintf(out, "This is a simulation of %s. Ballast's planner and reconciler are real;\n", in.source)
	fmt.Fprintln(out, "Kubernetes, the database and the clock are modelled in memory, and no container runs.")
	for _, what := range in.skipped {
		fmt.Fprintf(out, "Skipping %s.\n", what)
	}
	steps := []func() error{d.create, d.stop, d.start, d.delete}
	if in.cluster.Spec.Stopped {
		steps = []func() error{d.create, d.start, d.stop, d.start, d.delete}
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func desired(_ context.Context, c *v1alpha1.Cluster) (lifecycle.Desired, error) {
	return lifecycle.Desired{Spec: c.Spec}, nil
}

func status(c *v1alpha1.Cluster) *topology.Status { return &c.Status }

func (d *demo) create() error {
	d.heading("Create")
	for _, obj := range append(d.others, d.cluster) {
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: obj.GetNamespace()}}
		err := client.IgnoreAlreadyExists(d.client.Create(d.ctx, namespace))
		if err == nil {
			err = d.client.Create(d.ctx, obj)
		}
		if _, isNamespace := obj.(*corev1.Namespace); isNamespace {
			err = client.IgnoreAlreadyExists(err)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", d.source, err)
		}
	}
	return d.await()
}

func (d *demo) stop() error {
	d.heading("Stop")
	return d.setStopped(true)
}

func (d *demo) start() error {
	d.heading("Start")
	return d.setStopped(false)
}

func (d *demo) setStopped(stopped bool) error {
	d.cluster.Spec.Stopped = stopped
	if err := d.client.Update(d.ctx, d.cluster); err != nil {
		return err
	}
	return d.await()
}

// await runs the simulation until it settles, and then checks that the cluster matches its spec.
func (d *demo) await() error {
	d.env.Settle()
	if err := d.client.Get(d.ctx, client.ObjectKeyFromObject(d.cluster), d.cluster); err != nil {
		return err
	}
	goal := topology.ConditionReady
	if d.cluster.Spec.Stopped {
		goal = topology.ConditionStopped
	}
	if conditions := d.cluster.Status.Conditions; !meta.IsStatusConditionTrue(conditions, goal) {
		why := "it has no status"
		if ready := meta.FindStatusCondition(conditions, topology.ConditionReady); ready != nil {
			why = ready.Message
		}
		return fmt.Errorf("%s did not become %s: %s", d.cluster.Name, goal, why)
	}
	d.printComponents(goal)
	return nil
}

func (d *demo) delete() error {
	d.heading("Delete")
	if err := d.client.Delete(d.ctx, d.cluster); err != nil {
		return err
	}
	d.env.Settle()
	switch err := d.client.Get(d.ctx, client.ObjectKeyFromObject(d.cluster), d.cluster); {
	case apierrors.IsNotFound(err):
		return d.printRemains()
	case err != nil:
		return err
	case d.cluster.Spec.TerminationPolicy == topology.DoNotTerminate:
		d.printComponents("Still running, because the termination policy is DoNotTerminate")
		return nil
	default:
		return fmt.Errorf("%s was not deleted: it still has the finalizers %v", d.cluster.Name, d.cluster.Finalizers)
	}
}

// panicT stands in for a *testing.T. The simulation reports failures through Fatalf, which must not
// return.
type panicT struct{}

type fatalError struct{ error }

func (panicT) Helper()                           {}
func (panicT) Fatalf(format string, args ...any) { panic(fatalError{fmt.Errorf(format, args...)}) }

func recoverFatal(err *error) {
	switch r := recover().(type) {
	case nil:
	case fatalError:
		*err = r.error
	default:
		panic(r)
	}
}
