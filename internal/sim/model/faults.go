package model

import (
	"fmt"
	"slices"

	"github.com/ballast-k8s/ballast/topology"
)

// Stall cuts a member off from the leader's writes, or lets it catch up. Its pod stays ready.
func (s *System) Stall(name string, stalled bool) {
	s.stalled[name] = stalled
	s.model.cluster.Poke()
}

// Strand leaves a member's data where it can never catch up from. The member does not know.
func (s *System) Strand(name string) error {
	if name == s.Leader() {
		return fmt.Errorf("%s leads, and has nobody to catch up with", name)
	}
	return s.damage(name, func(d *disk) { d.stranded = true })
}

// Wipe blanks a member's volume and leaves its claim bound. A running member restarts.
func (s *System) Wipe(name string) error {
	return s.damage(name, func(d *disk) {
		*d = disk{}
		if m := s.member(name); m != nil {
			m.started, m.following = s.api.Now, false
			if m == s.leader {
				s.fall()
			}
		}
	})
}

func (s *System) damage(name string, do func(*disk)) error {
	claim := s.model.claim(s.namespace, topology.DataVolume+"-"+name)
	if claim == nil {
		return fmt.Errorf("%s has no claim for the volume %q", name, topology.DataVolume)
	}
	do(s.model.disk(claim.Spec.VolumeName))
	s.model.cluster.Poke()
	return nil
}

// partition sets aside the members whose node is cut off, and takes back those whose node is not.
func (s *System) partition() {
	for _, m := range slices.Clone(s.members) {
		if s.model.cluster.Reachable(m.node) {
			continue
		}
		s.members, s.cutOff, m.following = without(s.members, m), append(s.cutOff, m), false
		if m != s.leader {
			continue
		}
		// A leader steps down once it cannot renew its lock. Until then, only a standby that it
		// has to wait for keeps it from acknowledging what nobody else gets.
		if s.ordered() && s.load().standby == "" {
			s.acknowledge(1)
		}
		s.fall()
	}
	for _, m := range slices.Clone(s.cutOff) {
		if s.model.cluster.Reachable(m.node) {
			s.cutOff, m.started = without(s.cutOff, m), s.api.Now
			s.join(m)
		}
	}
}

func without(members []*member, m *member) []*member {
	return slices.DeleteFunc(members, func(other *member) bool { return other == m })
}
