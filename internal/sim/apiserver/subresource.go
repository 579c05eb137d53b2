package apiserver

import (
	"context"
	"fmt"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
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

func (s subresource) Apply(ctx context.Context, config runtime.ApplyConfiguration, opts ...client.SubResourceApplyOption) error {
	if s.name != "status" {
		return s.unsupported("apply")
	}
	return s.client.apply(ctx, s.name, config, &new(client.SubResourceApplyOptions).ApplyOpts(opts).ApplyOptions)
}
