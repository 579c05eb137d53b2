package main

import (
	"context"
	"fmt"
	"log/slog"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ballast-k8s/ballast/plan"
)

// apply replaces package executor, which needs controller-runtime. The plans of StopStart and
// Teardown hold only patches and deletions, in order, and each has a precondition.
func (o *operator) apply(ctx context.Context, p plan.Plan) (_ status, busy bool, err error) {
	for _, a := range p.Actions {
		switch resource := o.resource(a.Target.GroupVersionKind()); a.Verb {
		case plan.Patch:
			_, err = resource.Patch(ctx, a.Target.Name, types.MergePatchType, a.Patch, metav1.PatchOptions{})
		case plan.Delete:
			err = resource.Delete(ctx, a.Target.Name, metav1.DeleteOptions{
				Preconditions: a.Preconditions.API(), PropagationPolicy: new(metav1.DeletePropagationBackground),
			})
			if apierrors.IsNotFound(err) {
				err = nil
			}
		default:
			err = fmt.Errorf("unknown verb %q", a.Verb)
		}
		if err != nil {
			return status{}, true, fmt.Errorf("%s %s: %w", a.Verb, a.Target, err)
		}
		slog.Info(a.Message, "verb", a.Verb, "target", a.Target.String())
	}
	now := status{Phase: string(p.Phase)}
	if len(p.Waits) > 0 {
		if now.Message = p.Waits[0].Message; p.Waits[0].Remedy != "" {
			now.Message += ". " + p.Waits[0].Remedy
		}
	}
	return now, !p.Settled(), nil
}
