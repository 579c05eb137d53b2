package model

import (
	"fmt"
	"time"

	"github.com/ballast-k8s/ballast/ha"
)

// Probe returns a member's report about itself, and how long it takes to arrive. The primary also reports
// on its replicas, from their positions at this instant.
func (s *System) Probe(name string) (r ha.Report, took time.Duration, err error) {
	if err := s.Reach(name); err != nil {
		return r, probeTimeout, err
	}
	m := s.member(name)
	if m == nil {
		return r, 0, fmt.Errorf("%s: connection refused", name)
	}
	if s.has(name, SlowProbes) {
		took = slowAnswer
	}
	shared := s.load()
	r = s.ownReport(m, shared)
	if m == s.leader {
		r.Followers, r.Roster = map[string]ha.Report{}, s.roster.standings
		for _, follower := range s.members {
			if s.connected(follower) {
				r.Followers[follower.name] = s.followerReport(follower, shared)
			}
		}
	}
	return r, took, nil
}

// ownReport is what a member knows of itself. A stalled one does not know that it is.
func (s *System) ownReport(m *member, shared state) ha.Report {
	st := s.statusOf(m, shared)
	r := st.report()
	r.Serving, r.Copying, r.Version = ha.FactOf(st.serving || s.lags(m)), m.disk.partial, m.disk.version
	if s.claimsToLead(m) {
		r.Role, r.Following, r.Lag = ha.Primary, ha.Unknown, nil
	}
	return r
}

// followerReport is what the primary knows of a connected replica. Its CanLead is Yes only for the synchronous one.
func (s *System) followerReport(m *member, shared state) ha.Report {
	if err := s.Reach(m.name); err != nil {
		return ha.Report{Role: ha.Replica, Err: err.Error()}
	}
	r := s.ownReport(m, shared)
	r.Following, r.InSync = ha.FactOf(!s.stuck(m)), ha.FactOf(!s.stuck(m) && !s.lags(m) && !m.disk.partial)
	r.Lag = new(max(0, s.leader.disk.position-m.disk.position))
	if r.CanLead == ha.Yes && s.prepares() && s.synchronous(shared) != m.name {
		r.CanLead = ha.Unknown
	}
	return r
}
