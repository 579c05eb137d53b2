package safety

import (
	"slices"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
)

// Replaceable returns the members that are broken and outdated, and whose pods can be replaced now without
// giving up anything that may yet work. The check holds what the answer rests on.
func Replaceable(c snapshot.Component) ([]snapshot.Member, Check) {
	outdated := lo.Filter(c.Members(), func(m snapshot.Member, _ int) bool {
		return !m.Ready && !m.Terminating && c.Set().Range().Contains(m.Ordinal) && c.Outdated(m) && KeepsLastCopy(c, Only(m.Name)).OK
	})
	if len(outdated) == 0 || !unlessPaused(c).OK {
		return nil, yes()
	}
	// A member whose server answers is not down. It may only lag, and then it is left to the rollout.
	up, down := lo.FilterReject(outdated, func(m snapshot.Member, _ int) bool { return m.Up() })
	if members := replaceableDown(c, down); len(members) > 0 {
		return members, yes()
	}
	up = lo.Filter(up, func(m snapshot.Member, _ int) bool {
		return m.SidecarDown && (m.Pod.Failing() || !c.KnownGood(m.Pod) || c.Overdue(m.Pod.ReadySince()))
	})
	if len(up) == 0 || c.AwaitsReplacement() {
		return nil, yes()
	}
	return replaceableUp(c, up), yes().given(confirm(c))
}

func replaceableDown(c snapshot.Component, down []snapshot.Member) []snapshot.Member {
	// A member that may yet recover is not traded for a revision that fails too, or may never work.
	noBetter := c.AnyMember(func(m snapshot.Member) bool { return !c.Outdated(m) && m.Pod.Failing() })
	broken := lo.Filter(down, func(m snapshot.Member, _ int) bool { return m.Pod.Failing() && !noBetter || !c.KnownGood(m.Pod) })
	// Without the primary's word, a replica that is not ready cannot be told from one that lags.
	primary, hasPrimary := c.Group().Primary()
	if len(broken) > 0 || c.AwaitsReplacement() || c.Ordered() && primary.Unconfirmed() {
		return broken
	}
	// The others go one at a time.
	i := slices.IndexFunc(down, func(m snapshot.Member) bool {
		return c.Overdue(m.Pod.ReadySince()) || !m.Pod.Starting() && (hasPrimary || !c.Ordered())
	})
	if i < 0 {
		return nil
	}
	return down[i : i+1]
}

// replaceableUp picks one of the members whose servers work beside a broken sidecar. The primary goes last,
// and only if there is no way to switch over first.
func replaceableUp(c snapshot.Component, members []snapshot.Member) []snapshot.Member {
	for i, m := range members {
		isPrimary := c.Ordered() && m.Role == ha.Primary
		if isPrimary && len(members) == 1 && !c.CanSwitchOver() || !isPrimary && othersKeepData(c, m.Name) {
			return members[i : i+1]
		}
	}
	return nil
}
