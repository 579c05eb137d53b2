package apiserver

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/meta/testrestmapper"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
)

// Request describes a request that reaches the server.
type Request struct {
	// Verb is get, list, create, update, patch, delete or deletecollection.
	Verb            string
	Kind            *Kind
	Namespace, Name string
	Subresource     string
}

// Client is a controller-runtime client of a [Server]. It is safe for concurrent use.
type Client struct {
	Server *Server
	// Cache, if set, serves reads. Unstructured reads bypass it, as with a manager's client.
	Cache *Cache
	// Shuffle, if set, puts the cache's lists in a random order, as an informer's are.
	Shuffle *rand.Rand
	// Gate, if set, stands between the client and the server: every request passes through it,
	// and takes effect only if it calls send. It runs without the server's lock.
	Gate func(r Request, send func() error) error

	mapper meta.RESTMapper
}

var _ client.Client = (*Client)(nil)

func (c *Client) kindOf(obj runtime.Object) (*Kind, error) {
	c.Server.Lock()
	defer c.Server.Unlock()
	return c.Server.KindOf(obj)
}

// do sends a request to the server. Every request passes through it.
func (c *Client) do(ctx context.Context, r Request, obj runtime.Object, handle func(*Kind) error) (err error) {
	if err := ctx.Err(); err != nil {
		return err
	}
	if r.Kind, err = c.kindOf(obj); err != nil {
		return err
	}
	send := func() error {
		c.Server.Lock()
		defer c.Server.Unlock()
		return handle(r.Kind)
	}
	if c.Gate == nil {
		return send()
	}
	return c.Gate(r, send)
}

func (c *Client) read(ctx context.Context, r Request, out runtime.Object, handle func(k *Kind, from *View, cached bool) error) error {
	if _, untyped := out.(runtime.Unstructured); untyped || c.Cache == nil {
		return c.do(ctx, r, out, func(k *Kind) error { return handle(k, &c.Server.View, false) })
	}
	c.Server.Lock()
	defer c.Server.Unlock()
	k, err := c.Server.KindOf(out)
	if err != nil {
		return err
	}
	return handle(k, &c.Cache.View, true)
}

// write fills obj from the reply only once the gate has let it through, so that a lost reply
// leaves obj as it was.
func (c *Client) write(ctx context.Context, verb, subresource string, obj client.Object, handle func(*Kind) (client.Object, error)) error {
	var (
		kind  *Kind
		reply client.Object
	)
	r := Request{Verb: verb, Namespace: obj.GetNamespace(), Name: obj.GetName(), Subresource: subresource}
	err := c.do(ctx, r, obj, func(k *Kind) (err error) {
		kind = k
		reply, err = handle(k)
		return err
	})
	if err != nil || reply == nil {
		return err
	}
	return kind.send(reply, obj, delivery{withKind: !obj.GetObjectKind().GroupVersionKind().Empty()})
}

// Get implements [client.Reader].
func (c *Client) Get(ctx context.Context, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
	o := new(client.GetOptions).ApplyOptions(opts)
	return c.read(ctx, Request{Verb: "get", Namespace: key.Namespace, Name: key.Name}, obj, func(k *Kind, from *View, cached bool) error {
		stored := from.Get(k, key.Namespace, key.Name)
		if stored == nil {
			return apierrors.NewNotFound(k.resource, key.Name)
		}
		return k.send(stored, obj, readDelivery(cached, o.UnsafeDisableDeepCopy))
	})
}

// List implements [client.Reader]. It returns one page, whatever the limit.
func (c *Client) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	o := new(client.ListOptions).ApplyOptions(opts)
	return c.read(ctx, Request{Verb: "list", Namespace: o.Namespace}, list, func(k *Kind, from *View, cached bool) error {
		items, err := filter(k, from.List(k), o)
		if err != nil {
			return err
		}
		if cached && c.Shuffle != nil {
			c.Shuffle.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
		}
		return k.sendList(items, list, readDelivery(cached, o.UnsafeDisableDeepCopy))
	})
}

func readDelivery(cached bool, share *bool) delivery {
	return delivery{withKind: cached, shared: cached && share != nil && *share}
}

func filter(k *Kind, all []client.Object, o *client.ListOptions) (items []client.Object, err error) {
	for _, obj := range all {
		if k.Namespaced && o.Namespace != "" && o.Namespace != obj.GetNamespace() ||
			o.LabelSelector != nil && !o.LabelSelector.Matches(labels.Set(obj.GetLabels())) {
			continue
		}
		if o.FieldSelector != nil {
			have := selectableFields(obj)
			for _, r := range o.FieldSelector.Requirements() {
				if !have.Has(r.Field) {
					return nil, apierrors.NewBadRequest("field label not supported: " + r.Field)
				}
			}
			if !o.FieldSelector.Matches(have) {
				continue
			}
		}
		items = append(items, obj)
	}
	return items, nil
}

// Create implements [client.Writer].
func (c *Client) Create(ctx context.Context, obj client.Object, opts ...client.CreateOption) error {
	o := new(client.CreateOptions).ApplyOptions(opts)
	return c.write(ctx, "create", "", obj, func(k *Kind) (client.Object, error) {
		body, err := k.receive(obj)
		if err != nil {
			return nil, err
		}
		return c.Server.Create(k, body, WriteOptions{DryRun: len(o.DryRun) > 0})
	})
}

// Update implements [client.Writer].
func (c *Client) Update(ctx context.Context, obj client.Object, opts ...client.UpdateOption) error {
	return c.update(ctx, "", obj, new(client.UpdateOptions).ApplyOptions(opts))
}

func (c *Client) update(ctx context.Context, subresource string, obj client.Object, o *client.UpdateOptions) error {
	return c.write(ctx, "update", subresource, obj, func(k *Kind) (client.Object, error) {
		body, err := k.receive(obj)
		if err != nil {
			return nil, err
		}
		return c.Server.Update(k, body, WriteOptions{DryRun: len(o.DryRun) > 0, Status: subresource != ""})
	})
}

// Patch implements [client.Writer].
func (c *Client) Patch(ctx context.Context, obj client.Object, patch client.Patch, opts ...client.PatchOption) error {
	return c.patch(ctx, "", obj, patch, new(client.PatchOptions).ApplyOptions(opts))
}

func (c *Client) patch(ctx context.Context, subresource string, obj client.Object, patch client.Patch, o *client.PatchOptions) error {
	data, err := patch.Data(obj)
	if err != nil {
		return fmt.Errorf("building the patch: %w", err)
	}
	return c.write(ctx, "patch", subresource, obj, func(k *Kind) (client.Object, error) {
		return c.Server.Patch(ctx, k, client.ObjectKeyFromObject(obj), patch.Type(), data, PatchOptions{
			WriteOptions: WriteOptions{DryRun: len(o.DryRun) > 0, Status: subresource != ""},
			FieldManager: o.FieldManager, Force: o.Force,
		})
	})
}

// Apply implements [client.Writer].
func (c *Client) Apply(ctx context.Context, config runtime.ApplyConfiguration, opts ...client.ApplyOption) error {
	return c.apply(ctx, "", config, new(client.ApplyOptions).ApplyOptions(opts))
}

func (c *Client) apply(ctx context.Context, subresource string, config runtime.ApplyConfiguration, o *client.ApplyOptions) error {
	data, err := json.Marshal(config)
	obj := &unstructured.Unstructured{}
	if err == nil {
		err = obj.UnmarshalJSON(data)
	}
	if err != nil {
		return fmt.Errorf("encoding the apply configuration: %w", err)
	}
	options := &client.PatchOptions{DryRun: o.DryRun, Force: o.Force, FieldManager: o.FieldManager}
	if err := c.patch(ctx, subresource, obj, client.RawPatch(types.ApplyPatchType, data), options); err != nil {
		return err
	}
	if data, err = obj.MarshalJSON(); err == nil {
		err = json.Unmarshal(data, config)
	}
	if err != nil {
		return fmt.Errorf("decoding the reply: %w", err)
	}
	return nil
}

// Delete implements [client.Writer].
func (c *Client) Delete(ctx context.Context, obj client.Object, opts ...client.DeleteOption) error {
	o := new(client.DeleteOptions).ApplyOptions(opts).AsDeleteOptions()
	return c.write(ctx, "delete", "", obj, func(k *Kind) (client.Object, error) {
		return nil, c.Server.Delete(k, obj.GetNamespace(), obj.GetName(), *o)
	})
}

// DeleteAllOf implements [client.Writer].
func (c *Client) DeleteAllOf(ctx context.Context, obj client.Object, opts ...client.DeleteAllOfOption) error {
	o := new(client.DeleteAllOfOptions).ApplyOptions(opts)
	return c.do(ctx, Request{Verb: "deletecollection", Namespace: o.Namespace}, obj, func(k *Kind) error {
		items, err := filter(k, c.Server.List(k), &o.ListOptions)
		for _, item := range items {
			if err := c.Server.Delete(k, item.GetNamespace(), item.GetName(), *o.AsDeleteOptions()); err != nil {
				return err
			}
		}
		return err
	})
}

// Status implements [client.StatusClient].
func (c *Client) Status() client.SubResourceWriter { return c.SubResource("status") }

// SubResource implements [client.SubResourceClientConstructor] for status and eviction.
func (c *Client) SubResource(name string) client.SubResourceClient {
	return subresource{c, name}.asClient()
}

// Scheme implements [client.Client].
func (c *Client) Scheme() *runtime.Scheme { return c.Server.scheme }

// RESTMapper implements [client.Client]. Building a mapper takes longer than most tests, so it is
// built on first use.
func (c *Client) RESTMapper() meta.RESTMapper {
	c.Server.Lock()
	defer c.Server.Unlock()
	if c.mapper == nil {
		c.mapper = testrestmapper.TestOnlyStaticRESTMapper(c.Server.scheme)
	}
	return c.mapper
}

// GroupVersionKindFor implements [client.Client].
func (c *Client) GroupVersionKindFor(obj runtime.Object) (schema.GroupVersionKind, error) {
	return apiutil.GVKForObject(obj, c.Server.scheme)
}

// IsObjectNamespaced implements [client.Client].
func (c *Client) IsObjectNamespaced(obj runtime.Object) (bool, error) {
	k, err := c.kindOf(obj)
	return err == nil && k.Namespaced, err
}
