package lifecycle

import (
	"slices"

	"github.com/ballast-k8s/ballast/internal/objects"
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
