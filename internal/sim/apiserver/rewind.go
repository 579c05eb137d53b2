package apiserver

// Rewind fills a new cache as an API server that is behind would: it has only the first n changes
// of these kinds, whose watches are then held.
func (c *Cache) Rewind(n int, kinds ...*Kind) {
	for _, k := range kinds {
		c.Hold(k, true)
	}
	for _, e := range c.server.log[:n] {
		if e.Old, e.New = c.admit(e.Kind, e.Old), c.admit(e.Kind, e.New); e.Object() != nil {
			c.apply(e)
		}
	}
	c.seen = n
}
