package executor_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/plan/executor"
)

func TestAnOutdatedPlanIsStale(t *testing.T) {
	outdated := configMap("there")
	outdated.ResourceVersion = "1"
	there, gone := ref("ConfigMap", "there"), ref("ConfigMap", "gone")
	for name, a := range map[string]plan.Action{
		"create what exists":    {Verb: plan.Create, Object: configMap("there")},
		"update what changed":   {Verb: plan.Update, Object: outdated},
		"update what is gone":   {Verb: plan.Update, Object: configMap("gone")},
		"patch what changed":    {Verb: plan.Patch, Target: there, Patch: []byte(`{"metadata":{"resourceVersion":"1"}}`)},
		"patch what is gone":    {Verb: plan.Patch, Target: gone, Patch: []byte(`{}`)},
		"delete what's changed": {Verb: plan.Delete, Target: there, Preconditions: plan.Preconditions{ResourceVersion: "1"}},
	} {
		outcome, err := apply(t, cluster(configMap("there")).Build(), a)
		if !executor.IsStale(err) || !executor.IsStale(outcome.Err) || outcome.Applied || outcome.Object != nil {
			t.Errorf("%s: error %v is not stale, or the outcome claims success: %+v", name, err, outcome)
		}
	}
}

func TestStale(t *testing.T) {
	failed := func(verb plan.Verb, cause error) error {
		e := executor.Executor{Call: func(context.Context, plan.Action) error { return cause }}
		_, err := e.Apply(t.Context(), plan.Plan{Actions: []plan.Action{{Verb: verb, Call: &plan.Call{}}}})
		return err
	}
	invalid := func(path *field.Path) error {
		return apierrors.NewInvalid(schema.GroupKind{Kind: "Pod"}, "a", field.ErrorList{field.Invalid(path, "x", "field is immutable")})
	}
	pods := schema.GroupResource{Resource: "pods"}
	conflict := apierrors.NewConflict(pods, "a", errors.New("modified"))
	notFound := apierrors.NewNotFound(pods, "a")
	forbidden := apierrors.NewForbidden(pods, "a", errors.New("quota"))

	for name, tt := range map[string]struct {
		err  error
		want bool
	}{
		"no error":                  {nil, false},
		"a plain error":             {errors.New("connection refused"), false},
		"a bare conflict":           {conflict, true},
		"a bare NotFound":           {notFound, false},
		"an eviction's conflict":    {failed(plan.Evict, conflict), true},
		"no namespace to create in": {failed(plan.Create, notFound), false},
		"an engine's NotFound":      {failed(plan.Switchover, notFound), false},
		"a patch to another UID":    {failed(plan.Patch, invalid(field.NewPath("metadata", "uid"))), true},
		"an invalid patch":          {failed(plan.Patch, invalid(field.NewPath("spec"))), false},
		"wrapped on both sides":     {fmt.Errorf("shop: %w", failed(plan.Update, fmt.Errorf("proxy: %w", notFound))), true},
		"two stale":                 {errors.Join(failed(plan.Update, conflict), failed(plan.Patch, notFound)), true},
		"stale, then forbidden":     {errors.Join(failed(plan.Update, conflict), failed(plan.Create, forbidden)), false},
		"forbidden, then stale":     {fmt.Errorf("shop: %w", errors.Join(forbidden, conflict)), false},
	} {
		if got := executor.IsStale(tt.err); got != tt.want {
			t.Errorf("%s: IsStale(%v) = %t", name, tt.err, got)
		}
	}
}
