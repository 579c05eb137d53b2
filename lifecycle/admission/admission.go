// Package admission is a validating webhook that refuses a spec which the planner would refuse, so that the
// mistake shows in `kubectl apply` and not in the status.
//
// It refuses only what an edit brings. An object that is stored with an error can still be edited, mended and
// deleted. The planner makes the same checks, so the webhook may fail open.
package admission

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/internal/render"
	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/lifecycle/internal/blueprint"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// For adds the webhook for your kind to a manager, at controller-runtime's usual path,
// /validate-GROUP-VERSION-KIND. Give it the same functions and planner as [reconciler.For].
func For[T any, P reconciler.Owner[T]](mgr manager.Manager, desired func(context.Context, P) (lifecycle.Desired, error), status func(P) *topology.Status, planner lifecycle.Planner) error {
	kind, err := mgr.GetClient().GroupVersionKindFor(P(new(T)))
	if err != nil {
		return err
	}
	path := fmt.Sprintf("/validate-%s-%s-%s", strings.ReplaceAll(kind.Group, ".", "-"), kind.Version, strings.ToLower(kind.Kind))
	mgr.GetWebhookServer().Register(path, admission.WithCustomValidator(mgr.GetScheme(), P(new(T)), New(kind, mgr.GetAPIReader(), desired, status, planner)))
	return nil
}

// New returns the validator that [For] installs, to call from a webhook of your own. It reads the cluster's record
// through live, as that says which edits the data allows.
func New[T any, P reconciler.Owner[T]](kind schema.GroupVersionKind, live client.Reader,
	desired func(context.Context, P) (lifecycle.Desired, error), status func(P) *topology.Status, planner lifecycle.Planner,
) admission.CustomValidator {
	return validator[P]{kind, live, desired, status, blueprint.Builder{Engines: planner.Engines, Images: planner.Images, Domain: planner.Domain}}
}

type validator[P client.Object] struct {
	kind    schema.GroupVersionKind
	live    client.Reader
	desired func(context.Context, P) (lifecycle.Desired, error)
	status  func(P) *topology.Status
	builder blueprint.Builder
}

func (v validator[P]) ValidateCreate(ctx context.Context, created runtime.Object) (admission.Warnings, error) {
	owner := created.(P)
	want, err := v.desired(ctx, owner)
	if err != nil {
		return unchecked(err), nil
	}
	history, err := v.history(ctx, owner, want)
	if err != nil {
		return unchecked(err), nil
	}
	return nil, v.refusal(owner, v.errors(owner, want, history))
}

func (v validator[P]) ValidateUpdate(ctx context.Context, before, after runtime.Object) (admission.Warnings, error) {
	old, owner := before.(P), after.(P)
	// Whatever holds a deletion up may need an edit, so none is refused then.
	if owner.GetDeletionTimestamp() != nil {
		return nil, nil
	}
	was, oldErr := v.desired(ctx, old)
	want, err := v.desired(ctx, owner)
	if err != nil {
		return unchecked(err), nil
	}
	if oldErr == nil && reflect.DeepEqual(was, want) {
		return nil, nil
	}
	history, err := v.history(ctx, owner, want)
	if err != nil {
		return unchecked(err), nil
	}
	errs := v.errors(owner, want, history)
	if len(errs) > 0 && oldErr == nil {
		stored := lo.Keyify(lo.Map(v.errors(old, was, history), identity))
		errs = slices.DeleteFunc(errs, func(e *field.Error) bool { return lo.HasKey(stored, identity(e, 0)) })
	}
	// Only Ready says that the PVCs have the old sizes. One that could not be had may be corrected downwards.
	if ready := meta.FindStatusCondition(v.status(old).Conditions, topology.ConditionReady); ready != nil && ready.Status == "True" && ready.ObservedGeneration == old.GetGeneration() {
		errs = append(errs, blueprint.Fields(want.Fields).Rename(shrunk(was.Spec, want.Spec))...)
	}
	return nil, v.refusal(owner, errs)
}

func (validator[P]) ValidateDelete(context.Context, runtime.Object) (admission.Warnings, error) {
	return nil, nil
}

// unchecked admits an object whose spec cannot be judged now. What it lacks may be next in the same apply.
func unchecked(why error) admission.Warnings {
	return admission.Warnings{"the spec was not checked, so see the status: " + why.Error()}
}

// history returns the cluster's record, if it has one.
func (v validator[P]) history(ctx context.Context, owner P, want lifecycle.Desired) ([]plan.Object, error) {
	var stored corev1.ConfigMap
	key := client.ObjectKey{Namespace: cmp.Or(want.Namespace, owner.GetNamespace()), Name: record.Name(owner.GetName(), v.builder.Domain)}
	if len(validation.IsDNS1123Label(key.Namespace)) > 0 {
		return nil, nil // the validation reports it
	}
	err := v.live.Get(ctx, key, &stored)
	if err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return []plan.Object{&stored}, nil
}

func (v validator[P]) errors(owner P, want lifecycle.Desired, history []plan.Object) field.ErrorList {
	if want.Err != nil {
		return field.ErrorList{field.Invalid(field.NewPath("spec"), field.OmitValueType{}, want.Err.Error())}
	}
	in := snapshot.Input{Builder: v.builder, Spec: want.Spec, Namespace: want.Namespace, Fields: want.Fields, Owner: *meta.AsPartialObjectMetadata(owner), Objects: history}
	in.Owner.SetGroupVersionKind(v.kind)
	return snapshot.Validate(in)
}

var index = regexp.MustCompile(`\[\d+\]`)

// identity tells an error from another, although an edit may have moved it within a list.
func identity(e *field.Error, _ int) string {
	return index.ReplaceAllString(e.Field, "") + " " + e.ErrorBody()
}

func shrunk(old, next topology.Spec) field.ErrorList {
	var errs field.ErrorList
	for i, c := range next.Components {
		was, _ := lo.Find(old.Components, func(o topology.Component) bool { return o.Name == c.Name })
		for j, volume := range c.AllVolumes() {
			before, found := lo.Find(was.AllVolumes(), func(o topology.Volume) bool { return o.Name == volume.Name })
			if found && volume.Size.Cmp(before.Size) < 0 {
				at := render.VolumePath(c, j, field.NewPath("spec", "components").Index(i))
				errs = append(errs, field.Invalid(at, volume.Size.String(), fmt.Sprintf("the PVCs have %s, and volumes cannot shrink", &before.Size)))
			}
		}
	}
	return errs
}

// maxErrors keeps an answer readable.
const maxErrors = 20

func (v validator[P]) refusal(owner P, errs field.ErrorList) error {
	if len(errs) == 0 {
		return nil
	}
	return apierrors.NewInvalid(v.kind.GroupKind(), owner.GetName(), errs[:min(len(errs), maxErrors)])
}
