package children

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ordinals"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// WriteSet is the one place that turns the rendered template and the rules' ordinal range into a write.
// scale is nil if the range is to stay.
func WriteSet(c snapshot.Component, scale *decision.Scale) []plan.Action {
	set, change := c.Set(), c.SetChange()
	switch {
	case !set.Exists() && scale == nil, set.Terminating():
		return nil
	case !set.Exists():
		return []plan.Action{createSet(c, *scale)}
	// A stop goes alone, so that a template that the server refuses cannot hold it up.
	case scale != nil && (change.Reason == "" || set.Range().Drops(scale.To) || scale.Reason == plan.CheckOrdinals):
		return []plan.Action{ordinals.Patch(set, *scale)}
	case change.Reason == "" || c.Discarding():
		return nil
	case scale == nil:
		return []plan.Action{updateSet(c, decision.Scale{To: set.Range(), Reason: change.Reason, Message: change.Message})}
	default:
		return []plan.Action{updateSet(c, *scale)}
	}
}

func createSet(c snapshot.Component, scale decision.Scale) plan.Action {
	set := c.RenderedSet()
	for _, pod := range c.Pods() { // or pods that are taken back would count as outdated
		if at := pod.Annotation(snapshot.RestartedAt); at > set.Spec.Template.Annotations[snapshot.RestartedAt] {
			set.Spec.Template.Annotations[snapshot.RestartedAt] = at
		}
	}
	ordinals.SetRange(set, scale.To)
	return decision.Create(decision.StageWorkload, set, scale.Reason, scale.Message)
}

// updateSet keeps the fields that cannot be edited, and the time of a `kubectl rollout restart`.
func updateSet(c snapshot.Component, scale decision.Scale) plan.Action {
	live := c.Set().Copy()
	set := c.SetChange().Apply(c.RenderedSet(), live).(*appsv1.StatefulSet)
	set.Spec.Selector, set.Spec.ServiceName = live.Spec.Selector, live.Spec.ServiceName
	set.Spec.PodManagementPolicy, set.Spec.VolumeClaimTemplates = live.Spec.PodManagementPolicy, live.Spec.VolumeClaimTemplates
	set.Spec.RevisionHistoryLimit = live.Spec.RevisionHistoryLimit
	if at, found := live.Spec.Template.Annotations[snapshot.RestartedAt]; found {
		set.Spec.Template.Annotations[snapshot.RestartedAt] = at
	}
	if _, adopted := c.Set().NotedGeneration(); adopted {
		set.Annotations[objects.Generation] = c.Set().NextGeneration()
	}
	ordinals.SetRange(set, scale.To)
	return decision.Update(decision.StageWorkload, set, scale.Reason, scale.Message)
}

// replaceSet deletes a StatefulSet whose volumeClaimTemplates are outdated, as they cannot be edited. The
// pods stay, and the AwaitStatefulSet rule hands them to a new one. It waits for the old one to take the
// pod template, so that the server is known to accept the new one.
func replaceSet(c snapshot.Component) decision.Decision {
	set := c.Set()
	if set.Terminating() || !c.MayReplaceSet() || !c.NeedsNewPVCTemplates() {
		return decision.Pass()
	}
	// With no pod to keep, an orphan deletion would only leave its revisions behind. So it waits for the last pod of a stop to go.
	stopped := c.Workload().Stopped()
	if set.Range().Replicas == 0 && !stopped {
		return decision.Pass()
	}
	a := decision.Orphan(set.Object, plan.GrowVolume, "make way for one with the new PVC templates; its pods stay")
	a.Orphan = !stopped
	return writeLive(a)
}

// rolledBack reports that the StatefulSet has another template than the spec asks for.
func rolledBack(c snapshot.Component) []plan.Wait {
	rollback := c.Entry().Rollback
	if rollback.Failed == "" {
		return nil
	}
	return []plan.Wait{{
		Reason: plan.RolledBack, Target: c.SetRef(), Blocked: true,
		Message: fmt.Sprintf("%s went back to the last template that worked, because on the spec's, %s", c.Name(), rollback.Cause),
		Remedy:  "Revert or mend the spec. To try the same template again, set autoRollback to false.",
	}}
}
