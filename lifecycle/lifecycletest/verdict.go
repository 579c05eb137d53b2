package lifecycletest

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/internal/sim/apiserver"
	"github.com/ballast-k8s/ballast/topology"
)

// verdictTimeout is how long an owner may take to report a final condition once the Env has
// settled. It is three times the default progress deadline, to allow for a reconciler that polls
// until then.
const verdictTimeout = 30 * time.Minute

// verdict is what the owners report.
type verdict struct {
	// undecided is an owner that reports nothing final, or nil. ready is its Ready condition.
	undecided client.Object
	ready     *metav1.Condition
	// blocked is the Blocked condition of an owner that reports it, or nil.
	blocked *metav1.Condition
}

// verdict counts Ready and Stopped as final and, if mayBlock is set, Blocked with a reason.
func (e *Env) verdict(mayBlock bool) (v verdict) {
	for _, owner := range e.api.List(e.ownerKind) {
		conditions := e.operator.Conditions(apiserver.Copy(owner))
		holds := func(name string) bool {
			c := meta.FindStatusCondition(conditions, name)
			return c != nil && c.Status == metav1.ConditionTrue && c.ObservedGeneration == owner.GetGeneration() &&
				(name != topology.ConditionBlocked || c.Reason != "" && c.Message != "")
		}
		switch {
		case mayBlock && holds(topology.ConditionBlocked):
			v.blocked = meta.FindStatusCondition(conditions, topology.ConditionBlocked)
		case owner.GetDeletionTimestamp() != nil || !holds(topology.ConditionReady) && !holds(topology.ConditionStopped):
			v.undecided, v.ready = owner, meta.FindStatusCondition(conditions, topology.ConditionReady)
		}
	}
	return v
}

// awaitVerdict waits until each owner reports something final. It returns the condition of one that is blocked.
func (e *Env) awaitVerdict(mayBlock bool) (blocked *metav1.Condition) {
	if e.operator.Conditions == nil {
		return nil
	}
	pace, end := e.newPace(), e.Now().Add(verdictTimeout)
	for e.runInstant(never); e.failure == nil; e.runInstant(never) {
		v := e.verdict(mayBlock)
		if v.undecided == nil {
			return v.blocked
		}
		if !e.Now().Before(end) {
			e.violate(noVerdict, "%s at generation %d is not Ready, Stopped or legitimately Blocked; Ready is %s",
				v.undecided.GetName(), v.undecided.GetGeneration(), describe(v.ready))
			break
		}
		pace.step(end)
	}
	e.check()
	return nil
}

func describe(c *metav1.Condition) string {
	if c == nil {
		return "not set"
	}
	return string(c.Status) + " (" + c.Reason + "): " + c.Message
}

// checkLeaks fails if a deleted owner has left objects that its termination policy should have
// removed. A deletion waits only a minute for a StatefulSet that is being replaced, so an operator that was held up
// may leave the revisions of the old one.
func (e *Env) checkLeaks(heldUp bool) {
	for _, k := range e.api.Kinds() {
		for _, obj := range e.api.List(k) {
			h := e.history(obj.GetNamespace(), obj.GetLabels()[e.operator.domain.Key(topology.ClusterLabel)])
			inHistory := k == apiserver.Revisions && (heldUp || metav1.GetControllerOf(obj) != nil) // of a StatefulSet, which is judged itself
			if len(h.versions) == 0 || !h.latest().gone || h.orphaned() || inHistory {
				continue
			}
			last := h.latest()
			_, backup := obj.GetLabels()[e.operator.domain.Key(topology.BackupLabel)]
			runs := k == apiserver.Pods || k == apiserver.StatefulSets
			if runs || !last.keepsData() && (!backup || last.spec.TerminationPolicy == topology.WipeOut) {
				e.violate(leaked, "%s/%s outlives %s", k.GVK.Kind, obj.GetName(), last.owner.GetName())
			}
		}
	}
}

// orphaned reports whether the latest owner was deleted with --cascade=orphan.
func (h history) orphaned() bool {
	return slices.ContainsFunc(h.versions, func(w ownerVersion) bool {
		return w.owner.GetUID() == h.latest().owner.GetUID() && slices.Contains(w.owner.GetFinalizers(), metav1.FinalizerOrphanDependents)
	})
}

// checkWakeUps restarts the operator. If the new process finds work, the previous one missed an
// event.
func (e *Env) checkWakeUps() {
	e.trace("a fresh operator starts, and should find nothing to do")
	before := e.changes
	e.Start(e.operator)
	if e.Advance(0); e.changes != before {
		e.violate(lostWakeUp, "the simulation had settled, but a restarted operator sent: %s", e.lastChange)
	}
}
