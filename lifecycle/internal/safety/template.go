package safety

import (
	"slices"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/lifecycle/internal/podstatus"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
)

// MayReplaceTemplateAtOnce says whether the StatefulSet can have a new pod template although no rollout may
// begin. From then on, every pod that is drained or deleted comes back on it. So that is only for when the
// old template protects nobody, or when something that waits for no rollout needs the new one.
func MayReplaceTemplateAtOnce(c snapshot.Component) Check {
	lastGood, present := c.Entry().LastGood, c.Set().TemplateAnnotation(objects.Revision)
	running := c.Workload().Running()
	switch {
	case lastGood == "" || len(running) == 0 && c.Down(): // a creation, or a start
		return yes()
	case c.TargetRevision() == lastGood: // a revert, or a rollback
		return yes()
	case len(running) > 0 && lo.EveryBy(running, func(m snapshot.Member) bool { return m.Pod.Revision() == c.TargetRevision() }):
		return yes()
	case present != lastGood && !c.AnyMember(func(m snapshot.Member) bool { return m.Steady() && m.Pod.Revision() == present }):
		return yes() // it has never worked
	case c.DesiredSize() > c.Size() && c.RevisionBeforeGrowth() == present && len(c.IncompatiblePods()) == 0:
		return yes() // it differs only by naming the members that a scale-out adds
	}
	broken, check := Replaceable(c)
	check.OK = slices.ContainsFunc(broken, func(m snapshot.Member) bool { return templateMayMend(c, m) })
	return check
}

// templateMayMend tells a member that its template may have broken from one that has lost its node to a
// drain, or is not ready for a while.
func templateMayMend(c snapshot.Component, m snapshot.Member) bool {
	if _, noNode := podstatus.Unschedulable(m.Pod.Copy()); noNode {
		return c.PlacementChanges()
	}
	return m.Pod.Failing() || !c.KnownGood(m.Pod) || !c.Serves() && c.Overdue(m.Pod.ReadySince())
}
