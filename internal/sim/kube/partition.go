package kube

// CutOffNode disconnects a node from the network until [Cluster.StartNode]. To the control plane
// this looks like a power cut, but the node's containers keep running.
func (c *Cluster) CutOffNode(name string) {
	if c.Reachable(name) {
		c.down[name] = c.API.Now
	}
	c.Poke()
}

// Reachable reports whether a node has power and a network.
func (c *Cluster) Reachable(name string) bool {
	_, down := c.down[name]
	return !down
}
