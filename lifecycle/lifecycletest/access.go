package lifecycletest

import (
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/internal/sim/apiserver"
)

// cachedClient makes cached reads behave as in a real process: it enforces Operator.Forbidden, and
// starts a watch on each object that is read by name.
type cachedClient struct {
	client.Client
	env     *Env
	process *process
}

// watchedObject is an object that has a watch of its own.
type watchedObject struct {
	kind *apiserver.Kind
	client.ObjectKey
}

func (c cachedClient) Get(ctx context.Context, key client.ObjectKey, obj client.Object, o ...client.GetOption) error {
	k, err := c.allow(obj)
	if err != nil {
		return err
	}
	// The reconciler watches an individual object from the first time that it reads it.
	if p := c.process; p.labelledOnly && k.Namespaced && k != p.owner {
		if f := (watchedObject{k, key}); !slices.Contains(p.watchers[f], p.current.Request) {
			p.watchers[f] = append(p.watchers[f], p.current.Request)
		}
		return c.env.Client().Get(ctx, key, obj, o...)
	}
	return c.Client.Get(ctx, key, obj, o...)
}

func (c cachedClient) List(ctx context.Context, list client.ObjectList, o ...client.ListOption) error {
	if _, err := c.allow(list); err != nil {
		return err
	}
	return c.Client.List(ctx, list, o...)
}

func (c cachedClient) allow(obj runtime.Object) (k *apiserver.Kind, err error) {
	if c.env.locked(func() { k, err = c.env.api.KindOf(obj) }); err != nil {
		return nil, err
	}
	return k, c.process.authorize(k)
}

func (p *process) authorize(k *apiserver.Kind) error {
	if !slices.Contains(p.forbidden, k) {
		return nil
	}
	resource, _ := meta.UnsafeGuessKindToResource(k.GVK)
	return apierrors.NewForbidden(resource.GroupResource(), "", errors.New("it is in Operator.Forbidden"))
}

// kindsOf returns the objects' kinds. It fails the test for a kind that is not in the scheme.
func (e *Env) kindsOf(objects ...client.Object) []*apiserver.Kind {
	e.t.Helper()
	kinds := make([]*apiserver.Kind, len(objects))
	for i, obj := range objects {
		var err error
		if e.locked(func() { kinds[i], err = e.api.KindOf(obj) }); err != nil {
			e.t.Fatalf("is %T in Options.Scheme? %v", obj, err)
		}
	}
	return kinds
}
