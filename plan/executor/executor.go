// Package executor applies a [plan.Plan].
//
// It decides nothing, retries nothing and never waits for an effect. Whatever the result, the
// caller's next step is to observe and plan again.
package executor

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"

	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/plan"
)

const defaultParallelism = 8

// Executor applies plans. It keeps no state, so one value may apply several plans at once.
type Executor struct {
	_ [0]func()

	// Client takes the requests to the API server. Nothing is read through it.
	Client client.Client
	// Call takes every action that has a Call, whatever its verb, perhaps several at once. It must
	// not modify the action. Without it, a plan that holds such an action is refused.
	Call func(context.Context, plan.Action) error
	// Parallelism is how many actions of a stage may be under way at once. The default is 8.
	// With 1, they are applied in the plan's order, on the calling goroutine.
	Parallelism int
}

// Outcome is what became of one action. With neither Applied nor Err, it was not tried.
type Outcome struct {
	_ [0]func()

	Action  plan.Action
	Applied bool
	// Err names the action and wraps the cause. A request whose answer was lost may still have
	// taken effect.
	Err error
	// Object is the server's answer to a Create, an Update or a Patch; that to a Patch is
	// unstructured. Unlike the plan, it holds the generated values of a Secret: do not log it.
	Object plan.Object
}

// Apply applies the stages of p in order. It tries every action of a stage, and begins no further
// stage once one has failed or ctx is done. If it cannot make sense of some action, such as one
// with an unknown verb, it applies none.
//
// It returns one outcome for each action, in the plan's order, and their errors joined; see
// [IsStale]. It does not modify p.
func (e Executor) Apply(ctx context.Context, p plan.Plan) ([]Outcome, error) {
	outcomes := make([]Outcome, len(p.Actions))
	for i, a := range p.Actions {
		outcomes[i].Action = a
		if i > 0 && a.Stage < p.Actions[i-1].Stage {
			outcomes[i].fail(fmt.Errorf("stage %d follows stage %d", a.Stage, p.Actions[i-1].Stage))
		} else if err := e.check(a); err != nil {
			outcomes[i].fail(err)
		}
	}
	if err := failures(outcomes); err != nil {
		return outcomes, err
	}

	for rest := outcomes; len(rest) > 0; {
		var stage []Outcome
		stage, rest = cutStage(rest)
		if err := ctx.Err(); err != nil {
			return outcomes, fmt.Errorf("before stage %d: %w", stage[0].Action.Stage, err)
		}
		e.applyStage(ctx, stage)
		if err := failures(stage); err != nil {
			return outcomes, err
		}
	}
	return outcomes, nil
}

func cutStage(outcomes []Outcome) (first, rest []Outcome) {
	n := 1
	for n < len(outcomes) && outcomes[n].Action.Stage == outcomes[0].Action.Stage {
		n++
	}
	return outcomes[:n], outcomes[n:]
}

func (e Executor) applyStage(ctx context.Context, stage []Outcome) {
	limit := e.Parallelism
	if limit <= 0 {
		limit = defaultParallelism
	}
	if limit == 1 || len(stage) == 1 {
		for i := range stage {
			e.try(ctx, &stage[i])
		}
		return
	}

	// A failure cancels no sibling: that would only turn a known outcome into an unknown one.
	var group errgroup.Group
	group.SetLimit(limit)
	for i := range stage {
		group.Go(func() (panicked error) {
			defer func() {
				if r := recover(); r != nil {
					panicked = fmt.Errorf("%v\n\n%s", r, debug.Stack())
				}
			}()
			e.try(ctx, &stage[i])
			return nil
		})
	}
	// A controller survives a panic in its own goroutine. One in ours would end the process.
	if panicked := group.Wait(); panicked != nil {
		panic(panicked)
	}
}

func (e Executor) try(ctx context.Context, o *Outcome) {
	answer, err := e.send(ctx, o.Action)
	if err != nil {
		o.fail(err)
		return
	}
	o.Applied, o.Object = true, answer
}

func (o *Outcome) fail(cause error) {
	o.Err = &actionError{verb: o.Action.Verb, target: o.Action.Target, cause: cause}
}

func failures(outcomes []Outcome) error {
	var errs []error
	for _, o := range outcomes {
		if o.Err != nil {
			errs = append(errs, o.Err)
		}
	}
	return errors.Join(errs...)
}
