package reconciler

import (
	"context"
	"errors"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/lifecycle/reconciler/internal/engine"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler/internal/observe"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/plan/executor"
)

// caller returns the executor's function for calls to engines. Under [Reconciler.Watch] it only starts them.
func (r *Reconciler) caller(owner client.Object, observer *observe.Observer) func(context.Context, plan.Action) error {
	return func(ctx context.Context, a plan.Action) error {
		clients := map[string]engine.Client{}
		for _, call := range append([]plan.Call{*a.Call}, a.Holds...) {
			clients[call.Component] = observer.Engine(call.Component)
		}
		call := func(ctx context.Context) error { return engine.Call(ctx, a, clients, r.options.Parallelism == 1) }
		if background := r.background.Load(); background != nil {
			return background.Start(ctx, client.ObjectKeyFromObject(owner), a, call)
		}
		return call(ctx)
	}
}

// apply applies a plan, and returns the outcomes of all but the calls that go on in the background.
func apply(ctx context.Context, exec executor.Executor, p plan.Plan) (outcomes []executor.Outcome, calling bool, err error) {
	outcomes, err = exec.Apply(ctx, p)
	outcomes = slices.DeleteFunc(outcomes, func(o executor.Outcome) bool { return errors.Is(o.Err, engine.ErrUnderWay) })
	if len(outcomes) < len(p.Actions) {
		return outcomes, true, nil // any other error is in an outcome
	}
	return outcomes, false, err
}
