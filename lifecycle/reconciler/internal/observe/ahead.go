package observe

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/plan"
)

// Listed returns the kinds that were listed from the cache, for the next observer's [Observer.ReadAhead].
func (o *Observer) Listed() []plan.Ref { return o.listed }

// ReadAhead makes the cached reads with which every plan begins: the kinds that the last plan listed, and the Nodes of
// the pods. That saves two calls of the planner. A read that fails is left for the planner to ask for, if it still needs it.
func (o *Observer) ReadAhead(ctx context.Context, kinds []plan.Ref) {
	for _, kind := range kinds {
		if kind.Namespace != o.namespace() || o.read(ctx, plan.Need{Ref: kind, From: plan.Cached}) != nil {
			return
		}
	}
	nodes := map[string]bool{}
	for _, object := range o.objects {
		if pod, ok := object.(*corev1.Pod); ok && pod.Spec.NodeName != "" {
			nodes[pod.Spec.NodeName] = true
		}
	}
	for _, node := range slices.Sorted(maps.Keys(nodes)) {
		if o.read(ctx, plan.Need{Ref: objects.Node.Ref("", node), From: plan.Cached, Optional: true}) != nil {
			return
		}
	}
}
