package safety

import (
	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/remedy"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
)

// confirm asks for the reports that a step which disrupts or destroys rests on: the primary's, which
// speaks for its replicas, or where no member has all of the data by itself, everyone's.
func confirm(c snapshot.Component) decision.Decision {
	var d decision.Decision
	primary, _ := c.Group().Primary()
	for _, m := range c.Members() {
		if m.Name == primary.Name || !c.Ordered() && m.Up() {
			d = d.And(decision.Probe(c, m.Name))
		}
	}
	return d
}

// others returns the members but one that pass a test.
func others(c snapshot.Component, but string, test func(snapshot.Member) bool) []snapshot.Member {
	return lo.Filter(c.Members(), func(m snapshot.Member, _ int) bool { return m.Name != but && test(m) })
}

// othersKeepData reports whether the data is known to be whole without one member. That takes a primary
// that is a good copy, or where there is none, all the other members.
func othersKeepData(c snapshot.Component, but string) bool {
	if c.Ordered() {
		primary, _ := c.Group().Primary()
		return primary.Name != but && primary.Good()
	}
	return len(others(c, but, snapshot.Member.Current)) >= int(c.Size())-1
}

// unlessPaused says no while the engine would start no server in a new pod, and promote nobody.
func unlessPaused(c snapshot.Component) Check {
	if w, paused := remedy.EnginePaused(c); paused {
		return no(decision.Pending(w))
	}
	return yes()
}
