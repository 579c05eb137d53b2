package apiserver

import (
	"context"
	"fmt"
	"reflect"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
)

type subresource struct {
	client *Client
	name   string
}

func (s subresource) unsupported(verb string) error {
	return fmt.Errorf("the simulated API server cannot %s the subresource %q", verb, s.name)
}

func (s subresource) Get(ctx context.Context, obj, out client.Object, _ ...client.SubResourceGetOption) error {
	if s.name != "status" {
		return s.unsupported("get")
	}
	live := Client{Server: s.client.Server, Gate: s.client.Gate}
	return live.Get(ctx, client.ObjectKeyFromObject(obj), out)
}

func (s subresource) Create(ctx context.Context, obj, body client.Object, opts ...client.SubResourceCreateOption) error {
	eviction, ok := body.(*policyv1.Eviction)
	if s.name != "eviction" || !ok {
		return s.unsupported(fmt.Sprintf("send a %T to", body))
	}
	var o metav1.DeleteOptions
	if eviction.DeleteOptions != nil {
		o = *eviction.DeleteOptions
	}
	if dryRun := new(client.SubResourceCreateOptions).ApplyOptions(opts).DryRun; len(dryRun) > 0 {
		o.DryRun = dryRun
	}
	return s.client.write(ctx, "create", s.name, obj, func(k *Kind) (client.Object, error) {
		if k != Pods {
			return nil, s.unsupported("give a " + k.GVK.Kind)
		}
		return nil, s.client.Server.Evict(obj.GetNamespace(), obj.GetName(), o)
	})
}

func (s subresource) Update(ctx context.Context, obj client.Object, opts ...client.SubResourceUpdateOption) error {
	if s.name != "status" {
		return s.unsupported("update")
	}
	return s.client.update(ctx, s.name, obj, &new(client.SubResourceUpdateOptions).ApplyOptions(opts).UpdateOptions)
}

func (s subresource) Patch(ctx context.Context, obj client.Object, patch client.Patch, opts ...client.SubResourcePatchOption) error {
	if s.name != "status" {
		return s.unsupported("patch")
	}
	return s.client.patch(ctx, s.name, obj, patch, &new(client.SubResourcePatchOptions).ApplyOptions(opts).PatchOptions)
}

// asClient returns a client that has Apply too, where controller-runtime does. That came with 0.23, and the types
// of its options cannot be named in code that must compile with 0.22.
func (s subresource) asClient() client.SubResourceClient {
	funcs := interceptor.Funcs{
		SubResourceGet: func(ctx context.Context, _ client.Client, _ string, obj, out client.Object, o ...client.SubResourceGetOption) error {
			return s.Get(ctx, obj, out, o...)
		},
		SubResourceCreate: func(ctx context.Context, _ client.Client, _ string, obj, body client.Object, o ...client.SubResourceCreateOption) error {
			return s.Create(ctx, obj, body, o...)
		},
		SubResourceUpdate: func(ctx context.Context, _ client.Client, _ string, obj client.Object, o ...client.SubResourceUpdateOption) error {
			return s.Update(ctx, obj, o...)
		},
		SubResourcePatch: func(ctx context.Context, _ client.Client, _ string, obj client.Object, p client.Patch, o ...client.SubResourcePatchOption) error {
			return s.Patch(ctx, obj, p, o...)
		},
	}
	if apply := reflect.ValueOf(&funcs).Elem().FieldByName("SubResourceApply"); apply.IsValid() {
		apply.Set(reflect.MakeFunc(apply.Type(), func(args []reflect.Value) []reflect.Value {
			err := s.apply(args[0].Interface().(context.Context), args[3].Interface().(runtime.ApplyConfiguration), args[4])
			return []reflect.Value{reflect.ValueOf(&err).Elem()}
		}))
	}
	return interceptor.NewClient(nil, funcs).SubResource(s.name)
}

// apply takes a slice of options. Those that mean anything here are options of an object's Apply too.
func (s subresource) apply(ctx context.Context, config runtime.ApplyConfiguration, opts reflect.Value) error {
	if s.name != "status" {
		return s.unsupported("apply")
	}
	var o client.ApplyOptions
	for _, opt := range opts.Seq2() {
		if opt, is := opt.Interface().(client.ApplyOption); is {
			opt.ApplyToApply(&o)
		}
	}
	return s.client.apply(ctx, s.name, config, &o)
}
