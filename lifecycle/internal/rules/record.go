package rules

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/remedy"
	"github.com/ballast-k8s/ballast/lifecycle/internal/safety"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// The decisions here are about the whole cluster, and are made instead of asking the rules.

// RefuseHome blocks on a cluster whose objects cannot be looked for. That holds a deletion up too, which would leave them behind.
func RefuseHome(c snapshot.Cluster) decision.Decision {
	if c.HomeErr() == nil {
		return decision.Pass()
	}
	return decision.WaitFor(plan.Wait{
		Reason: plan.InvalidSpec, Target: c.Owner().Ref(), Blocked: true,
		Message: c.HomeErr().Error(), Remedy: "Nothing is changed or deleted until that is mended.",
	})
}

// RefuseRecord blocks on a record that cannot be used.
func RefuseRecord(c snapshot.Cluster) decision.Decision {
	w := plan.Wait{
		Reason: plan.RecordUnreadable, Target: c.RecordRef(), Blocked: true,
		Message: fmt.Sprintf("%s cannot be used: %v", c.RecordRef(), c.RecordErr()),
		Remedy:  "Run the version that wrote it, or restore it from a backup. It is never overwritten.",
	}
	if errors.Is(c.RecordErr(), snapshot.ErrForeignRecord) {
		w.Reason, w.Remedy = plan.NameTaken, "Give the cluster another name."
	}
	return decision.WaitFor(w).After(decision.UnwatchedInterval)
}

// RefuseSpec blocks on an invalid spec. A rollout that has begun keeps its slot meanwhile.
func RefuseSpec(c snapshot.Cluster) decision.Decision {
	d := decision.WaitFor(plan.Wait{
		Reason: plan.InvalidSpec, Target: c.Owner().Ref(), Blocked: true,
		Message: c.SpecErr().Error(), Remedy: "Nothing is changed until the spec is valid.",
	})
	if safety.HasSlot(c) {
		return d.And(safety.RolloutSlot(c))
	}
	return d
}

// LacksRecord reports whether the cluster has a past, but no record of it. A restore may be about to
// bring one, and anything that is generated now would be in its way.
func LacksRecord(c snapshot.Cluster) bool {
	answered := len(c.Answers().Recorded) > 0 && slices.ContainsFunc(c.Wanted(), snapshot.Component.Initialized)
	return !c.RecordConfigMap().Exists() && !answered && (c.OwnerRestored() || slices.ContainsFunc(c.Wanted(), lostEntry))
}

func lostEntry(c snapshot.Component) bool { return c.Unrecorded() && !c.AwaitsAdoption() }

// AwaitRecord blocks on a cluster that lacks its record.
func AwaitRecord(c snapshot.Cluster) decision.Decision {
	d := decision.ReadLive(c.RecordRef())
	for _, component := range c.Wanted() {
		if lostEntry(component) {
			d = d.And(recordMissing(component))
		}
	}
	if !d.Passed() {
		return d
	}
	return d.And(decision.Block(plan.Wait{
		Reason: plan.RecordMissing, Target: c.RecordRef(),
		Message: fmt.Sprintf("%s is a restored copy, and its record, %s, is not here", c.Owner().Name(), c.RecordRef()),
		Remedy:  "Let the restore finish. To give up the restored data and start a new, empty cluster instead, run " + remedy.Unannotate(c, objects.ManagedAs) + ".",
	}))
}

func recordMissing(c snapshot.Component) decision.Decision {
	return decision.Block(plan.Wait{
		Reason: plan.RecordMissing, Target: c.RecordRef(),
		Message: fmt.Sprintf("%s has volumes or state, but %s holds no record of them", c.SetRef().Name, c.RecordRef()),
		Remedy: "Restore the record. To go on without it, from a member whose missing writes are then lost, run " + remedy.StartFrom(c) +
			". To destroy the data and start empty, run " + remedy.Reinitialize(c) + ".",
	})
}
