package executor

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/plan"
)

// check returns an error if the action cannot be sent.
func (e Executor) check(a plan.Action) error {
	switch {
	case a.Call != nil && e.Call == nil:
		return errors.New("the executor has no Call")
	case a.Call != nil:
		return nil
	case e.Client == nil:
		return errors.New("the executor has no Client")
	}

	switch a.Verb {
	case plan.Create, plan.Update:
		if a.Object == nil {
			return errors.New("the action has no object")
		}
		if _, ok := a.Object.(*corev1.Secret); !ok && len(a.Generate) > 0 {
			return fmt.Errorf("values are generated for a *v1.Secret, not for a %T", a.Object)
		}
	case plan.Patch, plan.Delete:
		if a.Target.APIVersion == "" || a.Target.Kind == "" || a.Target.Name == "" {
			return errors.New("the target needs an API version, a kind and a name")
		}
		if a.Verb == plan.Patch && len(a.Patch) == 0 {
			return errors.New("the action has no patch")
		}
	case plan.Fill:
		return e.checkSecret(a)
	case plan.Evict:
		if a.Target.Kind != "Pod" || a.Target.Name == "" {
			return errors.New("the target must be a named pod")
		}
	default:
		return fmt.Errorf("unknown verb %q", a.Verb)
	}
	return nil
}

// send makes the one request of an action that passed check.
func (e Executor) send(ctx context.Context, a plan.Action) (answer plan.Object, err error) {
	if a.Call != nil {
		return nil, e.Call(ctx, a)
	}
	switch a.Verb {
	case plan.Create:
		answer = body(a)
		err = e.Client.Create(ctx, answer)
	case plan.Update:
		answer = body(a)
		err = e.Client.Update(ctx, answer)
	case plan.Patch:
		answer = objectFor(a.Target)
		err = e.Client.Patch(ctx, answer, client.RawPatch(types.MergePatchType, a.Patch))
	case plan.Fill:
		answer, err = e.writeSecret(ctx, a)
	case plan.Delete:
		err = client.IgnoreNotFound(e.delete(ctx, a))
	case plan.Evict:
		err = client.IgnoreNotFound(e.evict(ctx, a))
	}
	return answer, err
}

func (e Executor) delete(ctx context.Context, a plan.Action) error {
	// Always set the propagation policy. The server's default depends on the kind, and for a Job it
	// would leave the pods behind.
	propagation := metav1.DeletePropagationBackground
	if a.Orphan {
		propagation = metav1.DeletePropagationOrphan
	}
	return e.Client.Delete(ctx, objectFor(a.Target),
		client.Preconditions(*a.Preconditions.API()), client.PropagationPolicy(propagation))
}

// body returns the object to send. It is a copy, since the client writes its answer over it.
func body(a plan.Action) plan.Object {
	object := a.Object.DeepCopyObject().(plan.Object)
	if secret, ok := object.(*corev1.Secret); ok {
		for _, key := range a.Generate {
			if secret.Data == nil {
				secret.Data = map[string][]byte{}
			}
			// Never overwrite an existing value: it may be the only password for existing data.
			if len(secret.Data[key]) == 0 {
				secret.Data[key] = []byte(rand.Text())
			}
		}
	}
	return object
}

// objectFor returns an object that holds only the target's kind and name. It is unstructured, so
// the client's scheme does not need to know the kind.
func objectFor(target plan.Ref) *unstructured.Unstructured {
	var u unstructured.Unstructured
	u.SetGroupVersionKind(target.GroupVersionKind())
	u.SetNamespace(target.Namespace)
	u.SetName(target.Name)
	return &u
}
