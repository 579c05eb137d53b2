// Package track brings a component's entry in the record up to date with what was observed: who the
// primary is, that data exists, which revision works, and so on. It runs before the rules, which can then
// trust the entry. It takes no action and waits for nothing.
package track

import (
	"cmp"
	"slices"
	"time"

	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/diagnosis"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ops"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ordinals"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/topology"
)

// Component returns what the record should learn about a component, and the probes that the rules need.
func Component(c snapshot.Component) decision.Decision {
	if c.Unrecorded() || !c.Recorded() && !c.InSpec() || c.Discarding() {
		return decision.Pass()
	}
	trackers := []decision.Rule{restore, memo, data, discarded}
	if c.Valid() && !c.ChangingHands() {
		trackers = append(trackers, hooks, pvcUIDs, volumeLayouts, probes, dataVersion, certificate, trust, lineage, backupDeletion, archiving)
		if missing, _ := c.MissingSources(); len(missing) == 0 { // or the spec's revision is not known
			trackers = append(trackers, lastGoodRevision, restarts, settings, credentials, inspections, rollback, pulledImages)
		}
	}
	return decision.InOrder(c, trackers...)
}

// restore takes over a record that was written for an earlier owner of this name.
func restore(c snapshot.Component) decision.Decision {
	if !c.Recorded() || c.RecordIsOwners() {
		return decision.Pass()
	}
	return decision.Record("that "+c.Name()+" has been restored", func(e *record.Component) {
		e.Step, e.PVCUIDs = record.Step{}, nil
		ops.OnRestore(e)
		// The record may be older than the restored PVCs. None of those is a surplus.
		if size := c.SizeByPVCs(); size > max(e.Memo.Members, e.Retired) {
			e.Memo.Members, e.Retired = max(e.Memo.Members, min(size, c.DesiredSize())), size
		}
	})
}

func memo(c snapshot.Component) decision.Decision {
	was, now := c.Memo(), ordinals.CurrentMemo(c.Workload())
	if now.Epoch == 1 {
		now.Epoch = 0 // no history is older than the first epoch, so that one is not worth a write
	}
	var sentence string
	switch {
	case now == was:
		return decision.Pass()
	case now.Down && !was.Down:
		sentence = "that " + c.Name() + " is down"
	case was.CatchingUp && !now.CatchingUp && now.Primary == was.Primary:
		sentence = "that a replica of " + c.Name() + " has caught up"
	case now.Primary != "":
		sentence = "that " + now.Primary + " is the primary"
	default:
		sentence = "that " + c.Name() + " runs"
	}
	return decision.Record(sentence, func(e *record.Component) { e.Memo = now })
}

// data notes that the component holds data, and the engine's name for it.
func data(c snapshot.Component) decision.Decision {
	g := c.Group()
	exists := g.Initialized() == ha.Yes || g.Initialized() == ha.Unknown && c.AnyMember(snapshot.Member.Up)
	return decision.Record("that "+c.Name()+" has data", func(e *record.Component) {
		e.EngineID, e.Initialized = cmp.Or(e.EngineID, g.DataID()), e.Initialized || exists
	})
}

// hooks notes the once-only hooks as due, for as long as the component is new, so that one which is added
// later never runs unasked on existing data. It also keeps the pre-delete hook, for a teardown without a spec.
func hooks(c snapshot.Component) decision.Decision {
	isNew := !c.StoredEntry().Initialized && !c.Adopted()
	due := lo.Filter([]topology.Event{topology.Initialize, topology.AfterCreate}, func(event topology.Event, _ int) bool {
		return c.HasHook(event) && !c.HookDone(event) && (isNew || c.HookDue(event))
	})
	d := decision.Record("which hooks of "+c.Name()+" are due", func(e *record.Component) { e.Hooks.Due = due })
	if c.Down() && !c.Deleting() && c.HookDone(topology.BeforeDelete) {
		d = d.And(ops.RearmHooks(c, "that "+c.Name()+" is back in the spec", topology.BeforeDelete))
	}
	job := c.PreDeleteHook()
	return d.And(decision.Record("the pre-delete hook of "+c.Name(), func(e *record.Component) { e.Hooks.BeforeDelete = job }))
}

// pvcUIDs notes which PVCs hold the data, where the engine cannot tell an empty member.
func pvcUIDs(c snapshot.Component) decision.Decision {
	if c.Group().Initialized() != ha.Unknown || c.Down() || c.ReadyMembers() != c.Size() || c.AllPVCsReplaced() {
		return decision.Pass()
	}
	uids := lo.SliceToMap(c.DataPVCs(0, c.Size()), func(pvc snapshot.PVC) (string, types.UID) { return pvc.Name(), pvc.UID() })
	return decision.Record("which PVCs hold the data of "+c.Name(), func(e *record.Component) { e.PVCUIDs = uids })
}

// probes asks the members about which the engine has a doubt, and asks again after a while, as a doubt may
// turn into a fault with no event. A stop and a start rest on the answers only where nothing else tells
// who the primary is.
func probes(c snapshot.Component) decision.Decision {
	var d decision.Decision
	needsRoles := c.Ordered() && c.Workload().RolesByProbe
	if (c.Down() || c.WantsStop() || c.TearingDown()) && !needsRoles {
		return d
	}
	for _, member := range c.Group().ToProbe() {
		d = d.And(decision.Probe(c, member))
		d.Reprobe = c.ProbeInterval()
	}
	if len(d.Needs) > 0 && needsRoles && !c.Group().HasPrimary() {
		d = d.After(min(decision.BackOff(c, time.Second), decision.ProbeInterval))
	}
	return d
}

// discarded notes a promotion that left writes behind, and forgets it once it is no longer warned of.
func discarded(c snapshot.Component) decision.Decision {
	seen, known := c.Group().Discarded(), c.Entry().Discarded
	switch {
	case seen.Epoch > known.Epoch:
		return decision.Record("that a promotion in "+c.Name()+" left writes behind", func(e *record.Component) {
			e.Discarded = record.Discarded{Epoch: seen.Epoch, Amount: seen.Amount, At: c.Timestamp()}
		})
	case seen.Epoch == 0 && known.Epoch != 0 && diagnosis.DiscardedFor(c) <= 0:
		return decision.Record("that the warning of lost writes is over", func(e *record.Component) { e.Discarded = record.Discarded{} })
	}
	return decision.Pass()
}

// restarts forgets a request to restart once none of its pods is left.
func restarts(c snapshot.Component) decision.Decision {
	asked := c.Entry().Restart
	if len(asked) == 0 || slices.ContainsFunc(c.PodUIDs(), func(uid types.UID) bool { return slices.Contains(asked, uid) }) {
		return decision.Pass()
	}
	return decision.Record("that the requested restart of "+c.Name()+" is done", func(e *record.Component) { e.Restart = nil })
}
