package children

import (
	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// Own adds the finalizer and the marker, so that a teardown is sure to follow whatever is created.
func Own(c snapshot.Cluster) decision.Decision {
	var d decision.Decision
	if c.Deleting() {
		return d
	}
	owner, ours := c.Owner(), c.OwnerAnnotations()
	want := owner.Metadata()
	want.Annotations = lo.OmitBy(objects.Merged(want.Annotations, ours), func(key, value string) bool { return value == "" && lo.HasKey(ours, key) })
	metadata := decision.MetadataChanges(owner.Metadata(), want)
	if !c.HasFinalizer() {
		metadata["finalizers"] = append(owner.Finalizers(), c.Key(topology.Finalizer))
	}
	if len(metadata) > 0 {
		d = write(decision.Patch(decision.StageOwner, owner, metadata, nil, plan.AddFinalizer, "hold its deletion until the teardown is done"))
	}
	if marker := c.Object(c.MarkerRef()); marker.Exists() && !c.Manages(marker) {
		return d.And(decision.Decision{Waits: []plan.Wait{decision.NameTaken(c.MarkerRef())}}).After(decision.UnwatchedInterval)
	}
	return d.And(keep(c, c.RenderedMarker(), "create the marker that detects `kubectl delete --cascade=orphan`"))
}
