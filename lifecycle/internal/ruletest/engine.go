package ruletest

import (
	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/topology"
)

// Engine edits the engine and its preset.
func (s *Scene) Engine(edit func(*ha.Engine, *ha.Preset)) *Scene {
	edit(&s.engine, &s.preset)
	return s
}

// Generic has the spec name no engine, and Ballast assign the roles. Call it before [Scene.Running].
func (s *Scene) Generic() *Scene {
	return s.DB(func(c *topology.Component) {
		c.Engine, c.RoleLabel = "", &topology.RoleLabel{Key: "role", Assigned: true}
	})
}

// Quorum makes the engine one whose members start together, and that cannot switch over.
func (s *Scene) Quorum() *Scene {
	s.preset.Start, s.preset.Quorum, s.engine.Switchover = ha.Together, 2, nil
	return s
}

// Roster makes the engine a quorum that must be told of each member, and gives their standings by ordinal.
// With none, the roster is unknown.
func (s *Scene) Roster(standings ...ha.Standing) *Scene {
	s.engine.Admit, s.engine.Join, s.engine.Leave, s.group.Roster = neverCalled, neverCalled, neverCalled, nil
	for ordinal, standing := range standings {
		s.group.Roster = lo.Assign(s.group.Roster, map[string]ha.Standing{Member(int32(ordinal)): standing})
	}
	return s.Quorum()
}

// Group edits what the engine says about the whole component.
func (s *Scene) Group(edit func(*ha.Group)) *Scene {
	edit(&s.group)
	return s
}

// Report edits what the engine says about a member.
func (s *Scene) Report(ordinal int32, edit func(*ha.Report)) *Scene {
	report := s.reports[Member(ordinal)]
	edit(&report)
	s.reports[Member(ordinal)] = report
	return s
}

func replica() ha.Report {
	return ha.Report{Role: ha.Replica, HasData: ha.Yes, Following: ha.Yes, CanLead: ha.Yes, Lag: new(int64(0))}
}

// Primary has the engine say that a member is the primary, and that the others replicate from it.
func (s *Scene) Primary(ordinal int32) *Scene {
	s.NoPrimary().reports[Member(ordinal)] = ha.Report{Role: ha.Primary, HasData: ha.Yes}
	return s
}

// NoPrimary has the engine say that every member is a replica.
func (s *Scene) NoPrimary() *Scene {
	for name := range s.reports {
		s.reports[name] = replica()
	}
	return s
}

// NotReplicating has the engine say that a ready member does not replicate.
func (s *Scene) NotReplicating(ordinal int32) *Scene {
	return s.Report(ordinal, func(r *ha.Report) { r.Following = ha.No })
}

// Barred has the engine say that a member replicates, and would not be promoted.
func (s *Scene) Barred(ordinal int32) *Scene {
	return s.Report(ordinal, func(r *ha.Report) { r.CanLead = ha.No })
}

// Empty has the engine say that members have no data.
func (s *Scene) Empty(ordinals ...int32) *Scene {
	for _, ordinal := range ordinals {
		s.Report(ordinal, func(r *ha.Report) { r.HasData = ha.No })
	}
	return s
}

// Unreachable has a member's probe fail.
func (s *Scene) Unreachable(ordinal int32) *Scene {
	s.in.Reports[Member(ordinal)] = ha.Report{Err: "no answer"}
	return s
}
