package contract

import (
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/topology"
)

// traits are what decides whether a cell applies to a system, and how it is played.
type traits struct {
	switchesOver, shrinks, hasVolumes bool
	// dialed means that the operator ever connects to a member.
	dialed bool
	// holdsCopy means that the suite has a HoldCopy.
	holdsCopy bool
}

func (s Suite) traits() traits {
	c := *s.component()
	e, _ := s.Planner.Engine(c.Engine) // the spec is valid
	_, hasHook := c.Hook(topology.Switchover)
	return traits{
		switchesOver: e.Switchover != nil || hasHook,
		shrinks:      acceptsOneLess(e, c),
		hasVolumes:   len(c.AllVolumes()) > 0,
		holdsCopy:    s.HoldCopy != nil,
		dialed:       e.Probe != nil || e.Switchover != nil || e.Restart != nil || e.Admit != nil || e.Join != nil || e.Leave != nil,
	}
}

// acceptsOneLess asks the engine about a running component that is to lose a member.
func acceptsOneLess(e ha.Engine, c topology.Component) bool {
	size := c.Size()
	c.Replicas = new(size - 1)
	site := ha.Site{Cluster: clusterName, Component: c, Members: size, Current: size, Initialized: true, Sizes: []int32{size}}
	return e.Validate == nil || len(e.Validate(site, field.NewPath("component"))) == 0
}

func always(traits) string { return "" }

func unless(applies bool, why string) string {
	if applies {
		return ""
	}
	return why
}
