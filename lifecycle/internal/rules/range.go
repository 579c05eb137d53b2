package rules

import (
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ordinals"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// RepairRange undoes anyone else's change to the StatefulSet's replicas and ordinals. It also finishes a
// change of size that was recorded and never written.
func RepairRange(c snapshot.Component) decision.Decision {
	d := reopenScaleIn(c)
	w := d.Result(c).Workload()
	if c.Set().Range() == w.All() {
		return d
	}
	return d.And(ordinals.ScaleTo(w, w.All(), plan.RepairDrift, "run "+decision.Count(w.Memo.Members, "member"))).In(plan.Updating)
}

// reopenScaleIn has a scale-in that never reached the StatefulSet decided afresh, because the members that
// were to stay may have failed since. Where members leave one by one, the one in question has left already.
func reopenScaleIn(c snapshot.Component) decision.Decision {
	last, set := c.Entry().Step, c.Set()
	if last.Reason != plan.ScaleIn || !set.Exists() || last.UID != set.UID() || last.Generation != set.Generation() || c.HasMembership() {
		return decision.Pass()
	}
	return decision.Record("that the scale-in of "+c.Name()+" has not been written", func(e *record.Component) {
		e.Memo.Members = max(e.Memo.Members, set.Range().End())
	})
}
