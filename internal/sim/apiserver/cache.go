package apiserver

import "sigs.k8s.io/controller-runtime/pkg/client"

// Cache is an informer cache. It advances only when [Cache.Sync] replays the server's log. Each
// kind has its own watch, so one kind can lag behind the others.
type Cache struct {
	View
	// Filter, if set, limits the cache as a selector does: an object that stops matching is removed.
	Filter func(*Kind, client.Object) bool

	server  *Server
	seen    int
	held    map[*Kind]bool
	backlog []Event
}

// NewCache returns an empty cache of the server.
func NewCache(s *Server) *Cache { return &Cache{server: s, held: map[*Kind]bool{}} }

// Hold stops or resumes the watch of one kind.
func (c *Cache) Hold(k *Kind, held bool) { c.held[k] = held }

// Sync applies the changes that the cache has not seen, except those of held kinds, and passes
// each to notify.
func (c *Cache) Sync(notify func(Event)) {
	backlog, fresh := c.backlog, c.server.log[c.seen:]
	c.backlog, c.seen = nil, len(c.server.log)
	for _, events := range [][]Event{backlog, fresh} {
		for _, e := range events {
			if c.held[e.Kind] {
				c.backlog = append(c.backlog, e)
				continue
			}
			if e.Old, e.New = c.admit(e.Kind, e.Old), c.admit(e.Kind, e.New); e.Object() != nil {
				c.apply(e)
				notify(e)
			}
		}
	}
}

func (c *Cache) admit(k *Kind, obj client.Object) client.Object {
	if obj == nil || c.Filter != nil && !c.Filter(k, obj) {
		return nil
	}
	return obj
}
