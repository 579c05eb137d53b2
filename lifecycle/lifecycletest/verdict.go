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

// awaitVerdict waits until each owner reports Ready or Stopped or, if mayBlock is set, Blocked with
// a reason. It reports whether any owner is blocked.
func (e *Env) awaitVerdict(mayBlock bool) (blocked bool) {
	if e.operator.Conditions == nil {
		return false
	}
	for end := e.Now().Add(verdictTimeout); ; e.Advance(time.Minute) {
		var undecided client.Object
		var said []metav1.Condition
		blocked = false
		for _, owner := range e.api.List(e.ownerKind) {
			conditions := e.operator.Conditions(apiserver.Copy(owner))
			holds := func(name string) bool {
				c := meta.FindStatusCondition(conditions, name)
				return c != nil && c.Status == metav1.ConditionTrue && c.ObservedGeneration == owner.GetGeneration() &&
					(name != topology.ConditionBlocked || c.Reason != "" && c.Message != "")
			}
			switch {
			case mayBlock && holds(topology.ConditionBlocked):
				blocked = true
			case owner.GetDeletionTimestamp() != nil || !holds(topology.ConditionReady) && !holds(topology.ConditionStopped):
				undecided, said = owner, conditions
			}
		}
		if undecided == nil {
			return blocked
		}
		if e.Now().After(end) {
			e.violate(noVerdict, "%s at generation %d is not Ready, Stopped or legitimately Blocked; Ready is %s",
				undecided.GetName(), undecided.GetGeneration(), describe(meta.FindStatusCondition(said, topology.ConditionReady)))
		}
	}
}

func describe(c *metav1.Condition) string {
	if c == nil {
		return "not set"
	}
	return string(c.Status) + " (" + c.Reason + "): " + c.Message
}

// checkLeaks fails if a deleted owner has left objects that its termination policy should have
// removed.
func (e *Env) checkLeaks() {
	for _, k := range e.api.Kinds() {
		for _, obj := range e.api.List(k) {
			h := e.history(obj.GetNamespace(), obj.GetLabels()[topology.ClusterLabel])
			if len(h.versions) == 0 || !h.latest().gone || h.orphaned() {
				continue
			}
			last := h.latest()
			_, backup := obj.GetLabels()[topology.BackupLabel]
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
