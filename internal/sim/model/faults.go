package model

import (
	"fmt"
	"slices"

	"github.com/ballast-k8s/ballast/topology"
)

// Strand breaks a member's replication permanently. The member itself does not notice.
func (s *System) Strand(name string) error {
	if name == s.Leader() {
		return fmt.Errorf("%s is the primary, so it has no replication to break", name)
	}
	return s.damage(name, func(d *disk) { d.stranded = true })
}

// Wipe erases a member's volume and leaves its PVC bound. A running member restarts.
func (s *System) Wipe(name string) error {
	return s.damage(name, func(d *disk) {
		*d = disk{}
		if m := s.member(name); m != nil {
			m.started, m.following = s.api.Now, false
			if m == s.leader {
				s.loseLeader()
			}
		}
	})
}

func (s *System) damage(name string, do func(*disk)) error {
	pvc := s.DataPVC(name)
	if pvc == nil {
		return fmt.Errorf("%s has no PVC for the volume %q", name, topology.DataVolume)
	}
	do(s.model.disk(pvc.Spec.VolumeName))
	s.model.cluster.Poke()
	return nil
}

// partition removes the members whose node is cut off from the network, and adds back those whose
// node has reconnected.
func (s *System) partition() {
	for _, m := range slices.Clone(s.members) {
		if s.model.cluster.Reachable(m.node) {
			continue
		}
		s.members, s.cutOff, m.following = without(s.members, m), append(s.cutOff, m), false
		if m != s.leader {
			continue
		}
		// A primary steps down once it cannot renew its lock. Until then it acknowledges writes that no
		// replica receives, unless it has to wait for a synchronous standby.
		m.deposed = true
		if s.Ordered() && s.synchronous(s.load()) == "" {
			s.acknowledge(1)
		}
		s.loseLeader()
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
