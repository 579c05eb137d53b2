package lifecycle

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/render"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// own makes sure of a teardown before anything is created.
func own(v *view) step {
	if v.deleting() {
		return step{}
	}
	var s step
	if !v.holdsOwner() || v.Owner.Annotations[objects.ManagedAs] != v.managedAs() {
		metadata := fields{"annotations": fields{objects.ManagedAs: v.managedAs()}}
		if !v.holdsOwner() {
			metadata["finalizers"] = append(slices.Clone(v.Owner.Finalizers), topology.Finalizer)
		}
		s.actions = append(s.actions, patch(stageOwner, &v.Owner, metadata, nil, plan.AddFinalizer, "hold its deletion until the teardown is done"))
	}
	if marker := v.byRef[v.markerRef()]; marker != nil && !v.ours(marker) {
		return s.and(step{waits: []plan.Wait{nameTaken(v.markerRef())}, recheck: foreignInterval})
	}
	return s.and(v.keep(render.Marker(&v.Owner)))
}

func (v *view) markerRef() plan.Ref { return v.ref(objects.ConfigMap, render.MarkerName(v.Owner.Name)) }

func (v *view) managedAs() string { return v.Owner.Name + "/" + string(v.Owner.UID) }

func (v *view) holdsOwner() bool { return slices.Contains(v.Owner.Finalizers, topology.Finalizer) }

// restored reports an owner that was managed before, under another UID.
func (v *view) restored() bool {
	was := v.Owner.Annotations[objects.ManagedAs]
	return strings.HasPrefix(was, v.Owner.Name+"/") && was != v.managedAs()
}

// awaitsRecord reports whether there is a past but no record of it. A restore may be about to
// bring one, and anything that is generated now would be in its way.
func (v *view) awaitsRecord() bool {
	answered := len(v.next.Requests) > 0 && slices.ContainsFunc(v.wanted(), func(c *component) bool { return c.facts.Initialized })
	return v.stored == nil && !answered && (v.restored() || slices.ContainsFunc(v.wanted(), func(c *component) bool { return c.unrecorded }))
}

func awaitRecord(v *view) step {
	v.needLive(v.recordRef())
	var s step
	for _, c := range v.wanted() {
		if c.unrecorded {
			s = s.and(recordMissing(c))
		}
	}
	if s.claims {
		return s
	}
	return block(plan.Wait{
		Reason: plan.RecordMissing, Target: v.recordRef(),
		Message: fmt.Sprintf("%s is a restored copy, and its record, %s, is not here", v.Owner.Name, v.recordRef()),
		Remedy:  "Let the restore finish. To start a new, empty cluster instead, run " + v.annotate(objects.ManagedAs+"-") + ".",
	})
}

func recordMissing(c *component) step {
	return block(plan.Wait{
		Reason: plan.RecordMissing, Target: c.recordRef(),
		Message: fmt.Sprintf("%s has volumes or state, but %s holds no record of them", c.names.Workload(), c.recordRef()),
		Remedy: fmt.Sprintf("Restore the record. To go on without it, name the member with the newest data: %s. To destroy the data and start empty, run %s.",
			c.startFromCommand(), c.reinitializeCommand()),
	})
}

func refuseRecord(v *view) step {
	w := plan.Wait{
		Reason: plan.RecordUnreadable, Target: v.recordRef(),
		Message: fmt.Sprintf("%s cannot be used: %v", v.recordRef(), v.recordErr),
		Remedy:  "Run the version that wrote it, or restore it from a backup. It is never overwritten.",
	}
	if errors.Is(v.recordErr, errForeignRecord) {
		w.Reason, w.Remedy = plan.NameTaken, "Give the cluster another name."
	}
	return step{waits: block(w).waits, recheck: foreignInterval}
}

func refuseSpec(v *view) step {
	return waitFor(plan.Wait{Reason: plan.InvalidSpec, Target: v.ownerRef(), Message: v.specErr.Error(), Blocked: true, Remedy: "Nothing is changed until the spec is valid."})
}
