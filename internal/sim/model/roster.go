package model

import (
	"fmt"
	"maps"
	"slices"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/topology"
)

// roster is a quorum system's own membership list. Only the members on it vote, and each of them
// counts towards the majority, whether or not it still has a pod.
type roster struct {
	// kept means that the engine has a roster. gated means that a member must be admitted before it
	// can replicate.
	kept, gated bool
	// standings is nil until the system is bootstrapped.
	standings map[string]ha.Standing
}

// KeepRoster makes the system count its majority by a roster, and not by the component's size.
func (s *System) KeepRoster(gated bool) { s.roster.kept, s.roster.gated = true, gated }

func (s *System) initRoster() {
	if !s.roster.kept {
		return
	}
	s.roster.standings = map[string]ha.Standing{}
	for ordinal := range int32(s.size) {
		s.roster.standings[s.names.Member(ordinal)] = ha.Joined
	}
}

// electorate returns the running members that have a vote, and how many votes make a majority.
func (s *System) electorate() (voters []*member, majority int) {
	// The roster is stored with the data, so empty members have none.
	if s.roster.standings == nil || !slices.ContainsFunc(s.members, func(m *member) bool { return m.disk.id != "" }) {
		// New pods know of each other, even if a planner with a stale cache has just registered a
		// smaller size. A member that a scale-in removes counts by the size that it started with.
		_, end := s.Window()
		for _, m := range s.members {
			_, ordinal, _ := topology.Ordinal(m.name)
			end = max(end, ordinal+1)
		}
		return slices.Clone(s.members), max(s.size, int(end))/2 + 1
	}
	seats := 0
	for name, standing := range s.roster.standings {
		if standing == ha.Joined {
			seats++
			if m := s.member(name); m != nil {
				voters = append(voters, m)
			}
		}
	}
	slices.SortFunc(voters, byName)
	return voters, seats/2 + 1
}

func (r roster) excludes(name string) bool { return r.gated && r.standings[name] == ha.Absent }

// Enroll makes the leader change a member's standing. Only a replicating member can get a vote.
func (s *System) Enroll(name string, to ha.Standing) error {
	switch m := s.member(name); {
	case s.leader == nil:
		return fmt.Errorf("%s has no primary", s.name)
	case s.Reach(s.leader.name) != nil:
		return s.Reach(s.leader.name)
	case to != ha.Absent && s.roster.standings[name] >= to:
		return nil
	case to == ha.Joined && (m == nil || !m.following):
		return fmt.Errorf("%s has not caught up", name)
	}
	s.roster.standings = maps.Clone(s.roster.standings) // reports share the old one
	if s.roster.standings[name] = to; to == ha.Absent {
		delete(s.roster.standings, name)
		if s.leader.name == name {
			s.clearLeader()
		}
	}
	s.model.cluster.Poke()
	return nil
}
