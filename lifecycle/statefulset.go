package lifecycle

import (
	appsv1 "k8s.io/api/apps/v1"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/plan"
)

// writeSet is the one place that turns the rendered template and the rules' move into a write.
func (c *component) writeSet(m *move) []plan.Action {
	switch {
	case c.set == nil && m == nil, c.set != nil && c.set.DeletionTimestamp != nil:
		return nil
	case c.set == nil:
		set := c.built.StatefulSet()
		set.Spec.VolumeClaimTemplates = c.built.ClaimTemplates(c.facts.DataID)
		for _, pod := range c.pods { // or pods that are taken back would count as outdated
			if at := pod.Annotations[restartedAt]; at > set.Spec.Template.Annotations[restartedAt] {
				set.Spec.Template.Annotations[restartedAt] = at
			}
		}
		setWindow(set, m.to)
		a := create(stageWorkload, set, m.message)
		a.Reason = m.reason
		return []plan.Action{a}
	}

	change := c.setChange()
	switch {
	// A stop goes alone, so that a template that the server refuses cannot hold it up.
	case m != nil && (change.Reason == "" || windowOf(c.set).drops(m.to) || m.reason == plan.CheckOrdinals):
		return []plan.Action{m.patch(c.set)}
	case change.Reason == "" || c.facts.Discard:
		return nil
	case m == nil:
		m = &move{windowOf(c.set), change.Reason, change.Message}
	}
	live := c.set.DeepCopy()
	set := change.Apply(c.built.StatefulSet(), live).(*appsv1.StatefulSet)
	set.Spec.Selector, set.Spec.ServiceName = live.Spec.Selector, live.Spec.ServiceName
	set.Spec.PodManagementPolicy, set.Spec.VolumeClaimTemplates = live.Spec.PodManagementPolicy, live.Spec.VolumeClaimTemplates
	set.Spec.RevisionHistoryLimit = live.Spec.RevisionHistoryLimit
	if at, ok := live.Spec.Template.Annotations[restartedAt]; ok {
		set.Spec.Template.Annotations[restartedAt] = at
	}
	setWindow(set, m.to)
	return []plan.Action{update(stageWorkload, set, m.reason, m.message)}
}

func (c *component) setChange() objects.Change {
	if c.setDiff == nil {
		c.setDiff = &objects.Change{}
		if !c.holdsTemplate() {
			*c.setDiff = objects.ChangeFor(c.built.StatefulSet(), c.set)
		}
	}
	return *c.setDiff
}

func setWindow(set *appsv1.StatefulSet, w window) {
	set.Spec.Replicas, set.Spec.Ordinals = new(w.replicas), &appsv1.StatefulSetOrdinals{Start: w.start}
}
