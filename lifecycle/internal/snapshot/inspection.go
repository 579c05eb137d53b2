package snapshot

import (
	"maps"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/ha"
)

// ConfirmsSettings returns [ha.Preset.ConfirmsSettings].
func (c Component) ConfirmsSettings() bool { return c.preset().ConfirmsSettings && c.Engine().Probe }

// inspection returns what a member has made of the present parameters, if its probe says.
func (c Component) inspection(member string) (*ha.Inspection, bool) {
	found := c.in.Reports[member].Inspection
	return found, found != nil && maps.Equal(found.Parameters, c.spec.Parameters)
}

// Inspected reports whether a member has said what it has made of the present parameters.
func (c Component) Inspected(m Member) bool {
	_, found := c.inspection(m.Name)
	return found
}

// TookSettings reports whether a member has confirmed that it has taken the present parameters up.
func (c Component) TookSettings(m Member) bool {
	inspection, found := c.inspection(m.Name)
	return found && !inspection.Pending
}

// Findings returns those of all the members that were probed, each once.
func (c Component) Findings() []ha.Finding {
	var all []ha.Finding
	for _, pod := range c.pods {
		if inspection, found := c.inspection(pod.Name()); found {
			all = append(all, inspection.Findings...)
		}
	}
	return lo.Uniq(all)
}

// HasParameters reports whether the spec gives the engine any.
func (c Component) HasParameters() bool { return len(c.spec.Parameters) > 0 }
