package snapshot

import (
	"cmp"
	"maps"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/topology"
)

// SpecMetadata returns the spec's commonMetadata.
func (c Cluster) SpecMetadata() topology.Metadata {
	common := c.in.Spec.CommonMetadata
	return topology.Metadata{Labels: maps.Clone(common.Labels), Annotations: maps.Clone(common.Annotations)}
}

// Common returns the metadata for all of the component's objects: the spec's, over the recommended labels.
//
// Those leave out app.kubernetes.io/instance. Argo CD may take an object with that label for one of an
// application's own, and prune it because Git does not have it.
func (c Component) Common() topology.Metadata {
	common := c.SpecMetadata()
	if !c.entry.RecommendedLabels {
		return common
	}
	name := c.name
	if engine := c.spec.Engine; engine != "" && len(validation.IsValidLabelValue(engine)) == 0 {
		name = engine
	}
	common.Labels = objects.Merged(map[string]string{
		"app.kubernetes.io/name": name, "app.kubernetes.io/component": c.name,
		"app.kubernetes.io/part-of": c.in.Owner.Name, "app.kubernetes.io/managed-by": cmp.Or(string(c.Domain()), "ballast"),
	}, common.Labels)
	return common
}
