package apiserver

// Rewind fills a new cache as a lagging API server would. For these kinds, the cache gets only the
// first n changes, and their watches are then paused.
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
