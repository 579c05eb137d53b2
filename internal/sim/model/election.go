package model

import (
	"cmp"
	"slices"
	"time"
)

// The settings of a primary-replica system. They are Patroni's defaults, with lag counted in writes
// instead of bytes.
const (
	lockTTL     = 30 * time.Second
	renewPeriod = 10 * time.Second
	// MaxLag is how many writes a member may lack and still promote itself.
	MaxLag = 1000
)

// stepLock runs one step of a primary-replica system: the primary renews its lock, or the other
// members compete for it.
func (s *System) stepLock() {
	state := s.load()
	for _, m := range s.members {
		if m.dormant && !state.paused {
			m.dormant, m.started = false, s.api.Now
		}
	}
	if s.leader != nil {
		// Set no alarm for a renewal, or the simulation would never settle.
		if state.holder != s.leader.name || state.dataID != s.leader.disk.id || s.api.Now.Sub(state.renewed) >= renewPeriod {
			s.save(s.leaderState())
		}
		return
	}
	if state.paused {
		return
	}
	delay := reaction
	switch holder := s.member(state.holder); {
	case state.holder == "":
	case holder == nil:
		// Members time a lock from when they first saw it, so a stale lock delays new pods too.
		delay = lockTTL
	case !s.reacted(holder, reaction):
		return
	case state.owns(holder) && !holder.disk.partial:
		s.promote(holder)
		return
	default:
		state.holder = ""
		s.save(state)
	}

	var fit []*member
	for _, m := range s.members {
		switch {
		case !s.reacted(m, delay):
		case state.dataID == "" && m.disk.id == "":
			// An empty member cannot know that data exists elsewhere.
			s.bootstrap(m)
			return
		case state.mayPromote(m):
			fit = append(fit, m)
		}
	}
	if len(fit) == 0 {
		return
	}
	// Only running members compete. One that is ahead but still starting makes the others wait.
	best := slices.MaxFunc(fit, newer)
	ahead := func(m *member) bool { return state.mayPromote(m) && newer(m, best) > 0 }
	if !slices.ContainsFunc(s.members, ahead) {
		s.promote(best)
	}
}

// owns reports whether the member holds the data that the state is about.
func (st state) owns(m *member) bool {
	return m.disk.id != "" && (st.dataID == "" || st.dataID == m.disk.id)
}

// mayPromote reports whether a member would take a free lock. A member that is slightly behind
// does, which is how acknowledged writes get lost.
func (st state) mayPromote(m *member) bool {
	switch {
	case !st.owns(m) || m.disk.partial:
		return false
	case st.chosen != "":
		return st.chosen == m.name
	case st.settings.synchronous && st.leader != "" && m.name != st.standby && m.name != st.leader:
		return false
	case st.stopping && m.disk.position < st.position:
		return false
	default:
		return m.disk.timeline >= st.timeline && st.position-m.disk.position <= MaxLag
	}
}

// mayPromote is the state's, for a system whose members share one.
func (s *System) mayPromote(st state, m *member) bool {
	if s.traits.ProbeOnly {
		return st.owns(m) && !m.disk.partial
	}
	return st.mayPromote(m)
}

// stepQuorum runs one step of a quorum system: a majority elects the member with the newest data
// among them.
func (s *System) stepQuorum() {
	switch voters, quorum := s.electorate(); {
	case len(voters) < quorum:
		if s.leader != nil {
			s.clearLeader()
		}
	case s.leader != nil:
		if s.load().dataID != s.leader.disk.id {
			s.save(s.leaderState())
		}
	default:
		voters = slices.DeleteFunc(voters, func(m *member) bool { return !s.reacted(m, reaction) })
		if len(voters) < quorum {
			return
		}
		best := slices.MaxFunc(voters, newer)
		first := best.disk.id == ""
		if first {
			s.bootstrap(best)
		} else {
			s.promote(best)
		}
		// An election is over only when the majority has the winner's data. In the first there is none to copy,
		// so even a stalled voter learns which system it has founded.
		for _, m := range voters {
			if s.receives(m) || first && s.accepts(m) {
				*m.disk = *s.leader.disk
			}
		}
	}
}

// commits reports whether enough members are replicating for the leader to acknowledge a write.
func (s *System) commits() bool {
	if s.Ordered() {
		name := s.synchronous(s.load())
		return name == "" || s.member(name) != nil && s.replicates(s.member(name))
	}
	voters, quorum := s.electorate()
	return len(slices.DeleteFunc(voters, func(m *member) bool { return m != s.leader && !s.replicates(m) })) >= quorum
}

func newer(a, b *member) int {
	return cmp.Or(cmp.Compare(a.disk.timeline, b.disk.timeline), cmp.Compare(a.disk.position, b.disk.position))
}
