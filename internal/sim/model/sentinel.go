package model

import (
	"slices"
	"time"
)

// The settings of a primary-replica system without a lock. They are like those of Redis with Sentinel.
const (
	// primaryVariable tells a starting member which one led last.
	primaryVariable = "BALLAST_PRIMARY"
	// failoverDelay is how long the primary must be down before a majority replaces it.
	failoverDelay = 5 * time.Second
	// demotionDelay is how long a primary that was cut off goes on reporting primary once it is back.
	demotionDelay = 10 * time.Second
)

// stepSentinel runs one step of a system that keeps no state outside its members' memory. Those that have
// run beside a primary know which one it was. If none has, each believes what its pod was told.
func (s *System) stepSentinel() {
	if s.leader != nil {
		for _, m := range s.members {
			m.witness = true
		}
		return
	}
	witnessed := slices.ContainsFunc(s.members, func(m *member) bool { return m.witness })
	holders := slices.DeleteFunc(slices.Clone(s.members), func(m *member) bool { return m.disk.incomplete() })
	for _, m := range s.members {
		named := witnessed && m.name == s.last || !witnessed && m.name == m.told
		switch {
		case !named || !s.reacted(m, reaction):
		case !m.disk.incomplete():
			s.promote(m)
			return
		case len(holders) == 0:
			s.bootstrap(m)
			return
		}
	}
	// The members that make up a majority may have started while the primary did not.
	voters := slices.DeleteFunc(slices.Clone(s.members), func(m *member) bool { return !s.reacted(m, failoverDelay) })
	if len(voters) > s.size/2 && len(holders) > 0 {
		s.promote(slices.MaxFunc(holders, newer))
	}
}

// claimsToLead reports whether a former primary has yet to learn that it was replaced.
func (s *System) claimsToLead(m *member) bool {
	return s.traits.ProbeOnly && s.Ordered() && m.deposed && m != s.leader && !s.model.cluster.Due(m.started.Add(demotionDelay))
}
