package ops

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/topology"
)

// startFrom starts a component from the member that a person names, and accepts the data that is there.
// It has no steps of its own: the Start rule finds the choice in the memo.
func startFrom() Operation {
	return Operation{
		Name:       "start from a chosen member",
		Requests:   []Request{{Key: topology.StartFromAnnotation, Risky: true, Address: byMemberAndIdentity, Accept: acceptStartFrom}},
		InProgress: func(e record.Component) bool { return e.Memo.Chosen != "" },
	}
}

func acceptStartFrom(c snapshot.Component, r Asked) (decision.Decision, error) {
	member := r.Part
	if err := checkStartFrom(c, member); err != nil {
		return decision.Pass(), err
	}
	d := recoverEntry(c).And(decision.Record("to accept the data of "+member, func(e *record.Component) {
		e.EngineID, e.PVCUIDs = cmp.Or(c.Group().DataID(), e.EngineID), nil
		e.Backups = e.Backups.Closed() // its log may part from the one that has been archived
	}))
	if c.Ordered() && c.Group().HasPrimary() || !c.Ordered() && !d.Result(c).Down() {
		return d, nil // it runs already
	}
	return d.And(decision.Record("to start from "+member, func(e *record.Component) { e.Memo.Chosen, e.Memo.Down = member, true })), nil
}

func checkStartFrom(c snapshot.Component, member string) error {
	primary, hasPrimary := c.Group().Primary()
	m, _ := c.Group().Member(member)
	ordinal, w := snapshot.Ordinal(member), c.Workload()
	w.Volumes = w.Volumes.AcceptingReplaced() // that is what the person confirms
	switch {
	case c.Discarding():
		return errors.New("the data is being discarded")
	case converting(c.Entry()):
		return fmt.Errorf("%w, and only one member has the right data; revert it, or restore a backup", errConverting)
	case c.Recorded() && ordinal >= c.Size():
		return fmt.Errorf("%s is not one of the %s", member, decision.Count(c.Size(), "member"))
	case !w.HasVolumes(ordinal):
		return fmt.Errorf("%s has no volume", member)
	case m.HasData == ha.No:
		return fmt.Errorf("%s is empty", member)
	case hasPrimary && primary.Name != member && c.Ordered():
		return fmt.Errorf("%s is the primary, and has the newest data", primary.Name)
	case c.AssignedPrimary() != "" && c.Pod(member).Exists() && member != c.AssignedPrimary(), c.OnlyProbes() && c.Ordered() && m.Role == ha.Replica:
		return fmt.Errorf("%s runs as a replica, and learns its role only when it starts; stop the cluster first", member)
	}
	return nil
}

// recoverEntry gives a component that has lost its entry in the record a new one, from what is there.
func recoverEntry(c snapshot.Component) decision.Decision {
	if !c.Unrecorded() {
		return decision.Pass()
	}
	return decision.Record("that "+c.Name()+" has data", func(e *record.Component) {
		e.DataID, e.Initialized, e.Retired = cmp.Or(c.DataIDOnPVCs(), e.DataID), true, c.SizeByPVCs()
		e.Memo = record.Memo{Members: max(e.Memo.Members, c.Set().Range().End())}
	})
}
