package main

import (
	"context"
	"encoding/json"
	"fmt"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/examples/internal/manifest"
	"github.com/ballast-k8s/ballast/examples/internal/v1alpha1"
)

// authored is the part of a Cluster that its author sets and the planner reads.
type authored struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Name        string            `json:"name"`
		Annotations map[string]string `json:"annotations,omitempty"`
	} `json:"metadata"`
	Spec json.RawMessage `json:"spec,omitempty"`
}

// authoredPart drops what `kubectl get` adds to a Cluster's JSON.
func authoredPart(data []byte) ([]byte, error) {
	var a authored
	if len(data) == 0 {
		return nil, nil
	}
	if err := json.Unmarshal(data, &a); err != nil {
		return nil, err
	}
	a.APIVersion, a.Kind = clusterKind.ToAPIVersionAndKind()
	delete(a.Metadata.Annotations, corev1.LastAppliedConfigAnnotation)
	return json.Marshal(a)
}

// clientSideApply returns the Cluster that `kubectl apply` would produce from the live one. It can
// differ from the file, because apply keeps a field that no file ever set, such as the one that
// `stop` sets.
func clientSideApply(live *v1alpha1.Cluster, file manifest.Cluster) (*v1alpha1.Cluster, error) {
	last, err := authoredPart([]byte(live.Annotations[corev1.LastAppliedConfigAnnotation]))
	if err != nil {
		return nil, fmt.Errorf("%s: its annotation %s: %w", subject(live), corev1.LastAppliedConfigAnnotation, err)
	}
	wanted, err := authoredPart(file.JSON)
	if err != nil {
		return nil, err
	}
	current, err := json.Marshal(live)
	if err != nil {
		return nil, err
	}
	patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch(last, wanted, current)
	if err != nil {
		return nil, err
	}
	merged, err := jsonpatch.MergePatch(current, patch)
	if err != nil {
		return nil, err
	}
	var after v1alpha1.Cluster
	return &after, json.Unmarshal(merged, &after)
}

// serverSideApply asks the server what `kubectl apply --server-side --force-conflicts` would store.
func (s *session) serverSideApply(ctx context.Context, live *v1alpha1.Cluster, file manifest.Cluster, manager string) (*v1alpha1.Cluster, error) {
	wanted, err := authoredPart(file.JSON)
	if err != nil {
		return nil, err
	}
	after := &v1alpha1.Cluster{}
	after.Namespace, after.Name = live.Namespace, live.Name
	return after, s.client.Patch(ctx, after, client.RawPatch(types.ApplyPatchType, wanted), client.DryRunAll, client.ForceOwnership, client.FieldOwner(manager))
}
