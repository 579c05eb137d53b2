package model

import (
	"fmt"
	"slices"
)

// Switchover makes a connected replica the primary. It does nothing unless from is the primary. requested
// says that the operator asked for it, and so answers for what it loses.
//
// Like Patroni, a system that can be prepared for a switchover trusts whoever asks: it promotes a stalled
// replica, without the writes that it lacks. Any other system refuses a successor that is not replicating.
func (s *System) Switchover(from, to string, requested bool) error {
	successor, st := s.member(to), s.load()
	switch {
	case s.leader == nil || s.leader.name != from:
		return fmt.Errorf("%s is not the primary", from)
	case st.paused:
		return fmt.Errorf("%s is paused", s.name)
	case successor == nil || !successor.following && (!s.prepares() || !s.connected(successor)):
		return fmt.Errorf("%s is not replicating from %s", to, from)
	case !s.mayPromote(st, successor):
		return fmt.Errorf("%s is not eligible to become primary", to)
	}
	// A client gets one more write in, after anything that the caller can have checked.
	if s.commits() {
		s.acknowledge(1)
		s.replicate()
	}
	s.promote(successor)
	s.model.successions[len(s.model.successions)-1].Unavoidable = !requested
	s.model.cluster.Poke()
	return nil
}

// prepares reports whether the operator can make a successor synchronous, and see that it is.
func (s *System) prepares() bool {
	return s.CanPause() && s.traits.Probed && (s.traits.Own == nil || s.traits.Own.Obey != nil)
}

// synchronous returns the replica that must have a write before it is acknowledged, or "".
func (s *System) synchronous(st state) string {
	switch {
	case st.settings.synchronous:
		return st.standby
	case st.prepared == s.Leader():
		return ""
	}
	return st.prepared
}

// chooseStandby picks a replica as the synchronous standby. It runs before a write is acknowledged,
// so the standby that the state names has every write. A stalled one keeps its place for a while, and
// commits hang meanwhile.
func (s *System) chooseStandby() {
	st, standby := s.load(), ""
	if st.settings.synchronous {
		if m := s.member(st.standby); m != nil && (s.replicates(m) || s.awaited(m)) {
			return
		}
		for _, m := range slices.Backward(s.members) {
			if s.replicates(m) {
				standby = m.name
				break
			}
		}
	}
	if standby != st.standby {
		st.standby = standby
		s.save(st)
	}
}

// awaited reports whether the primary has yet to give up on a stalled replica.
func (s *System) awaited(m *member) bool {
	since, stalled := s.sick[affliction{m.name, Stalled}]
	return stalled && s.connected(m) && !s.model.cluster.Due(since.Add(senderTimeout))
}
