package lifecycle

import (
	"fmt"
	"math"
	"slices"

	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// fence holds the other rules back while the StatefulSet is not there to be steered, or the
// outcome of a switchover is open.
func fence(c *component) step {
	running := c.sequence().running()
	switch {
	case c.set != nil && c.set.DeletionTimestamp != nil:
		return waitFor(terminating(c.set)).in(plan.Updating)
	case c.set == nil && len(running) > 0 && c.recorded:
		to := window{replicas: c.facts.Memo.Members}
		if c.facts.Memo.Down {
			to.start = running[0].Ordinal
			to.replicas = running[len(running)-1].Ordinal + 1 - to.start
		}
		return step{move: &move{to, plan.CreateObject, "take the running pods back"}}.in(plan.Updating)
	case c.set != nil && deletesClaimsWhenScaled(c.set) && c.setChange().Reason != "":
		return step{}.in(plan.Updating) // upkeep restores the retention first
	}
	return c.followHandover()
}

// stop waits for the dependants, and then takes the members down.
func stop(c *component) step {
	if !c.desired.Spec.Stopped {
		return step{}
	}
	c.facts.Rolling, c.facts.Asked = false, record.Asked{}
	next := c.stopAfter(c.components)
	// Without volumes the data went with the pods, and members would wait for it for ever.
	if next.phase == plan.Stopped && len(c.facts.Volumes) == 0 && c.facts.Initialized && (len(c.facts.State) > 0 || c.facts.Ordered) {
		c.facts.Discard = true
		return discard(c).in(plan.Stopping)
	}
	return next
}

// stopAfter stops the component once those of its dependants that are also stopping have.
func (c *component) stopAfter(stopping []*component) step {
	for _, name := range c.facts.Outlives {
		if d := c.byName[name]; d != nil && !d.sequence().stopped() && !c.sequence().stopped() && slices.Contains(stopping, d) {
			return waitFor(plan.Wait{Reason: plan.DependantsRunning, Target: d.setRef(), Message: fmt.Sprintf("%s stops after %s", c.name, name)}).in(plan.Stopping)
		}
	}
	return c.sequence().stop()
}

// start waits for the dependencies, and then brings the members up. Creation is a start with no history.
func start(c *component) step {
	if !c.facts.Memo.Down {
		return step{}
	}
	s := c.sequence()
	if windowOf(c.set).replicas > 0 {
		return s.start()
	}
	for _, d := range c.dependencies() {
		if !d.serves() {
			return waitFor(plan.Wait{Reason: plan.DependencyNotReady, Target: d.setRef(), Message: fmt.Sprintf("%s starts once %s is ready", c.name, d.name)}).in(s.startPhase())
		}
	}
	if next := c.once(topology.Initialize); next.claims {
		return next.in(s.startPhase())
	}
	if !c.facts.Initialized && len(c.claims) == 0 {
		c.lookForStrangers()
	}
	return s.start()
}

// discard destroys the component's data, and leaves it as if it were new.
func discard(c *component) step {
	if !c.facts.Discard {
		return step{}
	}
	c.facts.Memo.Down = true
	s := c.sequence()
	switch claims := c.ownClaims(0, math.MaxInt32); {
	case c.set != nil && windowOf(c.set) != window{}:
		return step{move: &move{window{}, plan.Reinitialize, "stop every member, to discard the data"}}.in(plan.Creating)
	case c.set == nil && len(c.pods) > 0:
		return removeAll(stageUpkeep, c.pods, plan.Disruptive, plan.Reinitialize, "stop it, to discard the data").in(plan.Creating)
	case !s.stopped():
		return s.awaitGone(c.group.Members).in(plan.Creating)
	case c.set != nil || len(claims) > 0 || len(c.state) > 0:
		next := removeAll(stageData, claims, plan.DestroysData, plan.Reinitialize, "discard the old data").
			and(removeAll(stageData, c.state, plan.DestroysData, plan.Reinitialize, "have the engine forget the old data"))
		if c.set != nil {
			next = next.and(removeAll(stageData, []plan.Object{c.set}, plan.Safe, plan.Reinitialize, "its claim templates name the old data"))
		}
		return next.in(plan.Creating)
	}
	c.facts = record.Component{DataID: c.newDataID(), Memo: record.Memo{Members: c.spec.Size(), Down: true}}
	c.describe()
	return step{}.in(plan.Creating)
}
