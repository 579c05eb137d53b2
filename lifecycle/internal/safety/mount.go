package safety

import (
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/remedy"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// PVCRefs names the PVCs that the members from one ordinal up to another would mount. Read them by name
// before a new member starts: a listing by label misses an unmanaged PVC, and the StatefulSet would mount it.
func PVCRefs(c snapshot.Component, from, to int32) []plan.Ref {
	var refs []plan.Ref
	volumes := c.Entry().Volumes
	for ordinal := from; ordinal < to; ordinal++ {
		for _, volume := range volumes {
			refs = append(refs, c.Ref(objects.Claim, c.Binding().PVC(volume, ordinal)))
		}
	}
	return refs
}

// ForeignPVCs returns a wait for each of these PVCs that exists, and is not of the component's data.
func ForeignPVCs(c snapshot.Component, refs []plan.Ref) []plan.Wait {
	var waits []plan.Wait
	want := c.Entry().DataID
	for _, ref := range refs {
		pvc := c.Object(ref)
		switch {
		case !pvc.Exists():
		case !c.IsMemberPVC(pvc):
			waits = append(waits, unmanagedPVC(c, ref))
		case pvc.Annotation(objects.Data) != want:
			waits = append(waits, plan.Wait{
				Reason: plan.DataMismatch, Target: ref, Blocked: true,
				Message: fmt.Sprintf("%s belongs to data %q, but the record is of data %q", ref, pvc.Annotation(objects.Data), want),
				Remedy: "Restore the PVCs and the record from one backup. If the PVC is right, have its member start on it, which may overwrite data that differs from the others': " +
					remedy.Kubectl(c.Cluster, "annotate --overwrite pvc", ref.Name, objects.Data+"="+want) + ".",
			})
		}
	}
	return waits
}

func unmanagedPVC(c snapshot.Component, ref plan.Ref) plan.Wait {
	labels := lo.MapToSlice(c.Binding().Selector(), func(key, value string) string { return key + "=" + value })
	w := decision.NameTaken(ref)
	w.Remedy = fmt.Sprintf("It may hold data. To keep clear of it, give the cluster or the component another name. To make it this member's volume, "+
		"which may overwrite that data if it differs from the other members', run %s and %s. Generated passwords do not open data that was made with others.",
		remedy.Kubectl(c.Cluster, "label --overwrite pvc", ref.Name, strings.Join(slices.Sorted(slices.Values(labels)), " ")),
		remedy.Kubectl(c.Cluster, "annotate --overwrite pvc", ref.Name, objects.Data+"="+c.Entry().DataID))
	return w
}

// LookForUnmanaged asks by name for what a new component's members would take over, since a listing by
// label shows only the cluster's own objects. The Guard rule then refuses what it finds.
func LookForUnmanaged(c snapshot.Component) decision.Decision {
	if c.Initialized() || len(c.PVCs()) > 0 {
		return decision.Pass()
	}
	refs, created := PVCRefs(c, 0, c.Size()), c.Amendments()
	for _, state := range c.Entry().State {
		// An object that the plan creates needs no look: the create would fail.
		if !slices.ContainsFunc(created, func(o snapshot.Object) bool { return o.Kind() == state.Kind && o.Name() == state.Name }) {
			refs = append(refs, c.Ref(state.Kind, state.Name))
		}
	}
	return decision.ReadLive(refs...)
}
