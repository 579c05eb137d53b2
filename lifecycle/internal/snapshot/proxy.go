package snapshot

import (
	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/plan"
)

// Proxies returns the components that stand between this one and its clients.
func (c Component) Proxies() []Component {
	return lo.Filter(c.Dependants(), func(d Component, _ int) bool {
		upstream, found := d.Upstream()
		return found && upstream.name == c.name
	})
}

// Upstream returns the component that a proxy leads to.
func (c Component) Upstream() (Component, bool) {
	upstream, found := c.Cluster.Component(lo.FirstOrEmpty(c.spec.DependsOn))
	if !found || c.engine.Proxy == nil || !upstream.InSpec() {
		return Component{}, false
	}
	return upstream, true
}

// Holds returns the members of proxies that can make this component's clients wait. One that is not ready gets no clients.
func (c Component) Holds() []plan.Call {
	var holds []plan.Call
	for _, proxy := range c.Proxies() {
		for _, m := range proxy.Members() {
			if m.Ready && proxy.preset().HoldsClients {
				holds = append(holds, plan.Call{Component: proxy.name, Member: m.Name})
			}
		}
	}
	return holds
}
