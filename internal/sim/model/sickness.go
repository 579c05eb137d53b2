package model

import (
	"errors"
	"fmt"
	"time"
)

// Sickness is something that is wrong with a member while its process runs. It belongs to the member's
// name, so a new pod has it too.
type Sickness int

// The sicknesses.
const (
	// Stalled keeps a replica connected and ready, while it receives nothing.
	Stalled Sickness = iota
	// SlowCopy keeps an empty member from finishing its copy. It is ready meanwhile, as a healing MinIO server is.
	SlowCopy
	// SlowReplay lets a replica receive every write but apply none, which fails its readiness probe.
	SlowReplay
	// SlowProbes makes a member take slowAnswer to answer a probe.
	SlowProbes
	// Unreachable drops the operator's connections to a member. The other members still reach it.
	Unreachable
)

const (
	slowAnswer = 2 * time.Second
	// probeTimeout is how long the reconciler lets a probe take.
	probeTimeout = 3 * time.Second
	// senderTimeout is how long a primary waits for a stalled synchronous standby before it takes another.
	senderTimeout = time.Minute
)

type affliction struct {
	member   string
	sickness Sickness
}

// Afflict begins or ends a member's sickness.
func (s *System) Afflict(name string, sickness Sickness, on bool) {
	if key := (affliction{name, sickness}); !on {
		delete(s.sick, key)
	} else if !s.has(name, sickness) {
		s.sick[key] = s.api.Now
	}
	s.model.cluster.Poke()
}

func (s *System) has(name string, sickness Sickness) bool {
	_, found := s.sick[affliction{name, sickness}]
	return found
}

// Pause stops or resumes the system's own automation, as patronictl does. A paused system promotes nobody
// and starts no server in a new pod. The pause is a part of its state, and ends if that is deleted.
func (s *System) Pause(on bool) error {
	switch {
	case !s.CanPause():
		return errors.New("only a system with a leader lock in its state objects can be paused")
	case on != s.load().paused:
		s.annotate(s.store.config(), map[string]string{pausedKey: flag(on)})
	}
	return nil
}

// CanPause reports whether the system has a state in which a pause can be recorded.
func (s *System) CanPause() bool { return s.Ordered() && !s.traits.ProbeOnly && len(s.store.refs) > 0 }

// Reach returns an error if the operator's connections to a member time out.
func (s *System) Reach(name string) error {
	pod := s.pod(name)
	if s.has(name, Unreachable) || pod != nil && !s.model.cluster.Reachable(pod.Spec.NodeName) {
		return fmt.Errorf("%s: i/o timeout", name)
	}
	return nil
}

// stuck reports whether a stall has had an effect. Until a write is due, a stalled replica cannot be told
// from an idle one.
func (s *System) stuck(m *member) bool {
	return s.has(m.name, Stalled) && (s.hung || m.disk.position < s.leader.disk.position)
}

func (s *System) lags(m *member) bool { return s.Ordered() && m.following && s.has(m.name, SlowReplay) }

// noteUnfit records since when each replica has been without the primary's writes for a lasting reason.
func (s *System) noteUnfit() {
	for _, m := range s.members {
		switch {
		case m == s.leader || !s.stuck(m) && !m.disk.partial && !m.disk.stranded:
			m.unfitSince = time.Time{}
		case m.unfitSince.IsZero():
			m.unfitSince = s.api.Now
		}
	}
}

// UnfitBefore reports whether a running member is stalled, stranded or still copying, and was so before t.
func (s *System) UnfitBefore(name string, t time.Time) bool {
	m := s.member(name)
	return m != nil && !m.unfitSince.IsZero() && m.unfitSince.Before(t)
}
