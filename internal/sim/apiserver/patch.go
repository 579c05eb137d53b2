package apiserver

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	clienttesting "k8s.io/client-go/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
)

// Patch applies a patch of any type, and then treats the result as an update. So a UID or
// resourceVersion inside the patch is a precondition.
func (s *Server) Patch(ctx context.Context, k *Kind, key client.ObjectKey, typ types.PatchType, data []byte, o PatchOptions) (client.Object, error) {
	old := s.Get(k, key.Namespace, key.Name)
	if old == nil && (typ != types.ApplyPatchType || o.Status) {
		return nil, apierrors.NewNotFound(k.resource, key.Name)
	}
	var (
		next client.Object
		err  error
	)
	switch {
	case typ == types.MergePatchType:
		next, err = mergePatch(k, old, data)
	case typ == types.StrategicMergePatchType && k.custom:
		err = apierrors.NewGenericServerResponse(415, "patch", k.resource, key.Name, "custom resources take no strategic merge patch", 0, false)
	default:
		next, err = s.fakePatch(ctx, k, key, old, client.RawPatch(typ, data), o)
	}
	switch {
	case err != nil:
		return nil, err
	case old == nil:
		return s.Create(k, next, o.WriteOptions)
	case next.GetName() != old.GetName():
		return nil, apierrors.NewBadRequest("the name of the object does not match the name on the URL")
	}
	return s.update(k, old, next, o.WriteOptions)
}

// PatchOptions qualify a patch.
type PatchOptions struct {
	WriteOptions
	FieldManager string
	Force        *bool
}

// mergePatch applies a JSON merge patch (RFC 7386). It is the type that reconcilers send most, so
// it avoids the fake client's trips through JSON text.
func mergePatch(k *Kind, old client.Object, data []byte) (client.Object, error) {
	var patch map[string]any
	if err := json.Unmarshal(data, &patch); err != nil {
		return nil, apierrors.NewBadRequest("decoding the patch: " + err.Error())
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(old)
	if err != nil {
		return nil, fmt.Errorf("converting %s %s: %w", k.GVK.Kind, old.GetName(), err)
	}
	return k.fromMap(merge(content, patch))
}

func merge(into, patch map[string]any) map[string]any {
	if into == nil {
		into = map[string]any{}
	}
	for key, value := range patch {
		switch value := value.(type) {
		case nil:
			delete(into, key)
		case map[string]any:
			nested, _ := into[key].(map[string]any)
			into[key] = merge(nested, value)
		default:
			into[key] = value
		}
	}
	return into
}

// fakePatch computes a JSON patch, a strategic merge patch or a server-side apply with a fake
// client that holds only this object. Managed fields are tracked only for a server-side apply.
func (s *Server) fakePatch(ctx context.Context, k *Kind, key client.ObjectKey, old client.Object, patch client.Patch, o PatchOptions) (client.Object, error) {
	builder := fake.NewClientBuilder().WithScheme(s.scheme).WithReturnManagedFields()
	if patch.Type() != types.ApplyPatchType {
		builder.WithObjectTracker(clienttesting.NewObjectTracker(s.scheme, serializer.NewCodecFactory(s.scheme).UniversalDecoder()))
	}
	if old != nil {
		// The fake client must not act on the deletion, because the update that follows does.
		seed := Copy(old)
		seed.SetDeletionTimestamp(nil)
		builder.WithObjects(seed)
	}
	if o.Status {
		builder.WithStatusSubresource(k.New())
	}
	result := &unstructured.Unstructured{}
	result.SetGroupVersionKind(k.GVK)
	result.SetNamespace(key.Namespace)
	result.SetName(key.Name)

	var err error
	options := client.PatchOptions{FieldManager: o.FieldManager, Force: o.Force}
	if o.Status {
		err = builder.Build().Status().Patch(ctx, result, patch, &client.SubResourcePatchOptions{PatchOptions: options})
	} else {
		err = builder.Build().Patch(ctx, result, patch, &options)
	}
	if err != nil {
		return nil, err
	}
	result.SetResourceVersion("")
	if old != nil {
		result.SetResourceVersion(old.GetResourceVersion())
	}
	next, err := k.fromMap(result.Object)
	if err == nil {
		// The fake stamps these from the real clock.
		for i := range next.GetManagedFields() {
			next.GetManagedFields()[i].Time = nil
		}
	}
	return next, err
}
