package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
		Name string `json:"name"`
		// Annotations are there even if empty, or a merge would remove everybody's with the file's last.
		Annotations map[string]string `json:"annotations"`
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
	a.Metadata.Annotations = lo.OmitByKeys(a.Metadata.Annotations, []string{corev1.LastAppliedConfigAnnotation})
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
	err = s.client.Patch(ctx, after, client.RawPatch(types.ApplyPatchType, wanted), client.DryRunAll, client.ForceOwnership, client.FieldOwner(manager))
	if err != nil || !slices.ContainsFunc(live.ManagedFields, appliedClientSide) {
		return after, err
	}
	return withoutDropped(after, []byte(live.Annotations[corev1.LastAppliedConfigAnnotation]), wanted)
}

func appliedClientSide(entry metav1.ManagedFieldsEntry) bool {
	fields, _ := json.Marshal(entry.FieldsV1) // it was decoded from JSON
	return entry.Operation == metav1.ManagedFieldsOperationUpdate && bytes.Contains(fields, []byte(corev1.LastAppliedConfigAnnotation))
}

// withoutDropped removes what the last client-side apply set and the file no longer has. kubectl takes those
// fields over before its first server-side apply, which then removes them. A dry run cannot take them over.
func withoutDropped(merged *v1alpha1.Cluster, lastApplied, wanted []byte) (*v1alpha1.Cluster, error) {
	lastApplied, lastErr := authoredPart(lastApplied)
	current, err := json.Marshal(merged)
	var last, file, result map[string]any
	if err := errors.Join(lastErr, err, json.Unmarshal(lastApplied, &last), json.Unmarshal(wanted, &file), json.Unmarshal(current, &result)); err != nil {
		return nil, fmt.Errorf("%s: its annotation %s: %w", subject(merged), corev1.LastAppliedConfigAnnotation, err)
	}
	dropFields(result, last, file)
	var after v1alpha1.Cluster
	current, err = json.Marshal(result)
	return &after, errors.Join(err, json.Unmarshal(current, &after))
}

// dropFields leaves a field that has been changed since, as that is then someone else's. Only the components
// are merged by name; an apply replaces any other list whole.
func dropFields(result, last, file map[string]any) {
	for key, was := range last {
		wasMap, isMap := was.(map[string]any)
		_, kept := file[key]
		switch {
		case isMap:
			inResult, _ := result[key].(map[string]any)
			inFile, _ := file[key].(map[string]any)
			dropFields(inResult, wasMap, inFile)
		case key == "components" && result[key] != nil:
			result[key] = dropComponents(result[key], was, file[key])
		case !kept && reflect.DeepEqual(result[key], was):
			delete(result, key)
		}
	}
}

func dropComponents(result, last, file any) []any {
	names, inResult, _ := named(result)
	_, inLast, _ := named(last)
	_, inFile, _ := named(file)
	return lo.FilterMap(names, func(name string, _ int) (any, bool) {
		component, _ := inResult[name].(map[string]any)
		was, applied := inLast[name].(map[string]any)
		is, kept := inFile[name].(map[string]any)
		dropFields(component, was, is)
		return component, kept || !applied
	})
}
