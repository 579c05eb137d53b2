package ops

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ordinals"
	"github.com/ballast-k8s/ballast/lifecycle/internal/remedy"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// wayBack is the member that an upgrade leaves down, with the old data. Accepting the upgrade lets the Scale rule bring it
// back, on new volumes. Reverting stops the others, and starts from it as [upgrade] starts from the converted data.
func wayBack() Operation {
	return Operation{
		Name: "way back",
		Requests: []Request{
			{Key: topology.AcceptUpgradeAnnotation, Risky: true, Address: byIdentity, Accept: giveUpWayBack},
			{Key: topology.RevertUpgradeAnnotation, Risky: true, Address: byIdentity, Accept: takeWayBack},
		},
		Next: goBack, Priority: BeforeEverything, Preview: previewWayBack,
	}
}

var errNoWayBack = errors.New("no member keeps the data from before an upgrade")

func giveUpWayBack(c snapshot.Component, _ Asked) (decision.Decision, error) {
	switch e := c.Entry(); {
	case e.WayBack.Member == "":
		return decision.Pass(), errNoWayBack
	case converting(e):
		return decision.Pass(), errConverting
	}
	return decision.Record("that the upgrade of "+c.Name()+" is accepted", func(e *record.Component) { e.WayBack = record.WayBack{} }), nil
}

func takeWayBack(c snapshot.Component, _ Asked) (decision.Decision, error) {
	switch kept := c.Entry().WayBack.Member; {
	case kept == "" || c.Discarding():
		return decision.Pass(), errNoWayBack
	case !c.Workload().HasVolumes(snapshot.Ordinal(kept)):
		return decision.Pass(), fmt.Errorf("%s has lost its volumes", kept)
	}
	return decision.Record("to revert the upgrade of "+c.Name(), func(e *record.Component) { e.WayBack.Taken = true }), nil
}

func goBack(c snapshot.Component) decision.Decision {
	way := c.Entry().WayBack
	switch {
	case way.Member == "":
		return decision.Pass()
	case !way.Taken && converting(c.Entry()):
		return decision.Pass()
	case !way.Taken:
		return decision.Warn(plan.Wait{
			Reason: plan.UpgradeNotAccepted, Target: c.PodRef(way.Member),
			Message: fmt.Sprintf("%s runs with %s, as %s stays down with the data from before the upgrade", c.Name(), decision.Count(c.DesiredSize(), "member"), way.Member),
			Remedy:  remedy.EndUpgrade(c),
		})
	}
	stop := ordinals.Stop(c.Workload())
	if stop.Phase != plan.Stopped {
		return stop.In(plan.Updating)
	}
	return stop.AsPass().And(endRun(c, "that "+c.Name()+" goes back to the data of "+way.Member, func(e *record.Component) {
		replaceData(e, way.Member, way.EngineID)
		e.WayBack, e.Memo.Members = record.WayBack{}, snapshot.Ordinal(way.Member)+1
	}))
}

func previewWayBack(c snapshot.Component) decision.Preview {
	way := c.Entry().WayBack
	if !way.Taken {
		return decision.Foresee(c)
	}
	start := previewStartConverted(c, way.Member, snapshot.Ordinal(way.Member)+1)
	start[0].Risk, start[0].Reason, start[0].Message = plan.DestroysData, plan.RevertUpgrade, "start it first, on the old data; every write since the upgrade is lost"
	return decision.Preview{After: c, Steps: slices.Concat(ordinals.PreviewStop(c, "the upgrade is reverted"), start), Final: true}
}
