// Package executor applies a [plan.Plan] by sending each action to the API server or to an engine.
//
// The executor makes no decisions, does not retry, and does not wait for an action to take effect.
// Whatever the result, the caller's next step is to observe and plan again. A retry would act on an
// observation that may have become stale, whereas a new plan starts from the current state.
package executor

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"

	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/plan"
)

const defaultParallelism = 8

// Executor applies plans. It keeps no state, so one value may apply several plans at once.
type Executor struct {
	_ [0]func()

	// Client sends the requests to the API server. The executor reads nothing through it.
	Client client.Client
	// Secrets reads, from the API server itself, the Secrets that a Fill copies from or signs with. If it is
	// nil, a plan that holds such an action is refused.
	Secrets client.Reader
	// Call handles every action that has a Call, whatever its verb. It may be called concurrently and
	// must not modify the action. If it is nil, a plan that holds such an action is refused.
	Call func(context.Context, plan.Action) error
	// Parallelism is how many actions of a stage may be under way at once. The default is 8.
	// With 1, they are applied in the plan's order, on the calling goroutine.
	Parallelism int
}

// Outcome is the result of one action. If neither Applied nor Err is set, the action was not tried.
type Outcome struct {
	_ [0]func()

	Action  plan.Action
	Applied bool
	// Err names the action and wraps the cause. A request whose answer was lost may still have
	// taken effect.
	Err error
	// Object is the server's response to a Create, an Update, a Patch or a Fill. That to a Patch is
	// unstructured. Unlike the plan, it holds the generated values of a Secret, so do not log it.
	Object plan.Object
}

// Apply applies the stages of p in order. It tries every action but those that need one which has not
// succeeded (see plan.Action.Scope), and starts no further stage once ctx is done. If any action is
// malformed, for example because its verb is unknown, it applies none of them.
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

	for done := 0; done < len(outcomes); {
		stage := firstStage(outcomes[done:])
		var due []*Outcome
		for i := range stage {
			if !heldUp(stage[i].Action, outcomes[:done]) {
				due = append(due, &stage[i])
			}
		}
		if err := ctx.Err(); err != nil && len(due) > 0 {
			return outcomes, errors.Join(failures(outcomes), fmt.Errorf("before stage %d: %w", stage[0].Action.Stage, err))
		}
		e.applyStage(ctx, due)
		done += len(stage)
	}
	return outcomes, failures(outcomes)
}

func firstStage(outcomes []Outcome) []Outcome {
	n := 1
	for n < len(outcomes) && outcomes[n].Action.Stage == outcomes[0].Action.Stage {
		n++
	}
	return outcomes[:n]
}

// heldUp reports whether an action needs one of an earlier stage that has failed, or was held up itself.
func heldUp(a plan.Action, earlier []Outcome) bool {
	return slices.ContainsFunc(earlier, func(o Outcome) bool {
		return !o.Applied && (a.Scope == "" || o.Action.Scope == "" || a.Scope == o.Action.Scope)
	})
}

func (e Executor) applyStage(ctx context.Context, stage []*Outcome) {
	limit := e.Parallelism
	if limit <= 0 {
		limit = defaultParallelism
	}
	if limit == 1 || len(stage) == 1 {
		for i := range stage {
			e.try(ctx, stage[i])
		}
		return
	}

	// A failure does not cancel the other actions, because that would leave their outcome unknown.
	var group errgroup.Group
	group.SetLimit(limit)
	for i := range stage {
		group.Go(func() (panicked error) {
			defer func() {
				if r := recover(); r != nil {
					panicked = fmt.Errorf("%v\n\n%s", r, debug.Stack())
				}
			}()
			e.try(ctx, stage[i])
			return nil
		})
	}
	// A controller recovers from a panic in its own goroutine, but a panic in one of ours would end
	// the process. Raise it again on the caller's goroutine.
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
