package lifecycle

import (
	"slices"
	"time"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/plan"
)

// lookForStrangers asks by name for what the first members would take over, since a listing by
// label shows only what is ours. A state object that we create needs no look: the create would fail.
func (c *component) lookForStrangers() {
	c.lookForClaims(0, c.facts.Memo.Members)
	var created []plan.Object
	if amend := c.engine().Amend; amend != nil {
		created = amend(c.evidence())
	}
	for _, state := range c.facts.State {
		if !slices.ContainsFunc(created, func(o plan.Object) bool { return objects.KindOf(o) == state.Kind && o.GetName() == state.Name }) {
			c.needLive(c.ref(state.Kind, state.Name))
		}
	}
}

// bootstrapping reports that the only news is a first primary's progress. It has served nobody yet,
// or for a moment, so that can wait for the write that starts the replicas.
func (c *component) bootstrapping(was record.Component) bool {
	if was.Initialized || !was.Ordered || len(c.pods) != 1 {
		return false
	}
	// Its pod may turn ready a moment before it takes the lead.
	if pod := c.pods[0]; !merelyStarting(pod) && (!ha.MemberOf(pod).Ready || c.Now.Sub(readySince(pod)) > connectTime) {
		return false
	}
	rest := c.facts
	rest.Initialized, rest.EngineID, rest.Proven = was.Initialized, was.EngineID, was.Proven
	return rest.Equal(was)
}

// yieldToController holds the first replicas back for a moment, while the StatefulSet controller
// is about to count the primary as ready. That write would collide with ours.
func (c *component) yieldToController(next step) step {
	if next.move == nil || next.move.reason != plan.StartReplicas || c.was.Components[c.name].Initialized || c.set.Status.ReadyReplicas > 0 {
		return next
	}
	if left := readySince(c.pod(c.facts.Memo.Primary)).Add(3 * time.Second).Sub(c.Now); left > 0 {
		return c.sequence().awaitGone(nil).in(plan.Creating).after(left)
	}
	return next
}

// cacheWillDo reports the two steps that no stale read can make harmful. Both rest on the record,
// and its guarded write proves that the record was current.
func (c *component) cacheWillDo(was record.Component, m *move) bool {
	if c.set == nil || c.facts.Discard {
		return false
	}
	// Replicas that have never run are blank, and a blank member takes no lead from one with data.
	if m != nil {
		return m.reason == plan.StartReplicas && !was.Initialized && !c.facts.Memo.CatchingUp
	}
	// The set is newer than the start's last step, so that step has landed.
	started := was
	started.Memo.Down = false
	return was.Memo.Down && (was.Step.Reason == plan.StartReplicas || was.Step.Reason == plan.StartMembers) &&
		c.set.UID == was.Step.UID && c.set.Generation > was.Step.Generation && c.facts.Equal(started)
}
