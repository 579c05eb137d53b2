package model

import (
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ballast-k8s/ballast/internal/sim/apiserver"
	"github.com/ballast-k8s/ballast/topology"
)

// Succession is a member's taking the lead.
type Succession struct {
	System   *System
	From, To string
	// Lost counts the acknowledged writes that From had, and To lacks.
	Lost int64
	// Empty says that To created new data.
	Empty bool
	// Unavoidable says that no operator could have prevented a loss: a person chose To, From
	// went down by accident when To was already meant to run, or To did once From was on its way out.
	Unavoidable bool
}

// Successions returns those since the last call.
func (m *Model) Successions() []Succession {
	taken := m.successions
	m.successions = nil
	return taken
}

// Blame notes that a pod is taken down on purpose, so that what follows is no accident.
func (m *Model) Blame(pod types.UID) { m.blamed[pod] = m.cluster.API.Now }

// accident is the loss of a leader, or of those that should have succeeded it, that nobody intended.
type accident struct {
	leader *member
	at     time.Time
	// heirs are the members that were meant to run before the accident showed, and have been since.
	heirs []string
	// closed admits no further heirs.
	closed bool
}

// fall deposes a leader that did not hand over.
func (s *System) fall() {
	decided, deliberate := s.model.blamed[s.leader.uid]
	s.accident = &accident{leader: s.leader, at: s.api.Now, closed: deliberate}
	for name, at := range s.mishaps {
		if !at.Before(decided) {
			s.accident.heirs = append(s.accident.heirs, name)
		}
	}
	s.trackHeirs()
	s.depose()
}

// noteMishap remembers a member that went down by accident.
func (s *System) noteMishap(m *member) {
	if _, deliberate := s.model.blamed[m.uid]; !deliberate {
		s.mishaps[m.name] = s.api.Now
	}
}

// noteHiddenMishaps keeps a mishap fresh while the pod on a lost node still looks well.
func (s *System) noteHiddenMishaps() {
	for _, pod := range s.Pods() {
		if apiserver.PodReady(pod) && !s.model.cluster.Reachable(pod.Spec.NodeName) {
			s.mishaps[pod.Name] = s.api.Now
		}
	}
}

func (s *System) trackHeirs() {
	a := s.accident
	if a == nil {
		return
	}
	var meant []string
	for ordinal, end := s.Window(); ordinal < end; ordinal++ {
		meant = append(meant, s.names.Member(ordinal))
	}
	for _, pod := range s.Pods() {
		meant = append(meant, pod.Name)
	}
	if pod := s.podOf(a.leader); !a.closed && (!s.api.Now.After(a.at) || pod != nil && apiserver.PodReady(pod)) {
		a.heirs = meant
	} else {
		a.heirs = slices.DeleteFunc(a.heirs, func(name string) bool { return !slices.Contains(meant, name) })
	}
}

// succeed records that m takes the lead.
func (s *System) succeed(m *member, empty bool) {
	excused := s.accident != nil && slices.Contains(s.accident.heirs, m.name) && !empty || s.load().chosen == m.name
	s.model.successions = append(s.model.successions, Succession{
		System: s, From: s.last, To: m.name, Lost: max(0, s.kept-m.disk.position), Empty: empty, Unavoidable: excused,
	})
	s.last, s.accident = m.name, nil
}

// Site returns where the system runs.
func (s *System) Site() (namespace string, names topology.Names) { return s.namespace, s.names }

// LastLeader returns the member that leads, or led last.
func (s *System) LastLeader() string { return s.last }

// Works reports whether a member leads or follows.
func (s *System) Works(name string) bool {
	m := s.member(name)
	return m != nil && (m == s.leader || m.following)
}

// RestartsTogether reports a system whose updates are an outage by design.
func (s *System) RestartsTogether() bool { return s.together }

// KeepsStateIn reports whether the object is one of the preset's state objects.
func (s *System) KeepsStateIn(kind, name string) bool {
	for _, ref := range s.store.refs {
		if ref.Kind == kind && ref.Name == name {
			return true
		}
	}
	return false
}

// Window returns the ordinals that the StatefulSet runs: from start, up to but without end.
func (s *System) Window() (start, end int32) {
	set := apiserver.Lookup[*appsv1.StatefulSet](s.api, apiserver.StatefulSets, s.namespace, s.name)
	if set == nil {
		return 0, 0
	}
	if set.Spec.Ordinals != nil {
		start = set.Spec.Ordinals.Start
	}
	return start, start + *set.Spec.Replicas
}

// Pods returns the members' pods.
func (s *System) Pods() (pods []*corev1.Pod) {
	for pod := range apiserver.All[*corev1.Pod](s.api, apiserver.Pods) {
		if s.model.SystemOf(pod) == s {
			pods = append(pods, pod)
		}
	}
	return pods
}
