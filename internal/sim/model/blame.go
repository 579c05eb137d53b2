package model

import (
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/sim/apiserver"
	"github.com/ballast-k8s/ballast/topology"
)

// Succession records that a member became the primary.
type Succession struct {
	System   *System
	From, To string
	// Lost counts the acknowledged writes that From had, and To lacks.
	Lost int64
	// Empty says that To created new data.
	Empty bool
	// Restored says that To has the data of a restore, and Unrestored that it is empty although the spec asks for one.
	Restored, Unrestored bool
	// WentBack says that To has the data from before an upgrade, and lacks only the writes since.
	WentBack bool
	// Unavoidable means that no operator could have prevented a loss. That is so if a user chose To,
	// if From failed while To was already meant to run, or if To failed too late to be known of when
	// From was taken down on purpose. A switchover that the operator asked for is never unavoidable.
	Unavoidable bool
}

// Successions returns the successions since the last call.
func (m *Model) Successions() []Succession {
	taken := m.successions
	m.successions = nil
	return taken
}

// blame is the decision to take a pod down. It was made at one time, from what was known at another.
type blame struct{ at, known time.Time }

// Blame records that a pod is being taken down on purpose, so the consequences do not count as an
// accident. Whoever did so could know of any sickness that showed before the time known.
func (m *Model) Blame(pod types.UID, known time.Time) {
	m.blamed[pod] = blame{m.cluster.API.Now, known}
}

// accident is an unintended loss of the primary, or of the replicas that should have taken over.
type accident struct {
	leader *member
	at     time.Time
	// excused lists the members that may take over without blame for lost writes: those that were
	// meant to run before the accident became visible, and have been ever since.
	excused []string
	// closed means that no more members are added to excused.
	closed bool
}

// loseLeader removes a primary that stopped without a switchover.
func (s *System) loseLeader() {
	decided, deliberate := s.model.blamed[s.leader.uid]
	s.accident = &accident{leader: s.leader, at: s.api.Now, closed: deliberate}
	for name, at := range s.failedAt {
		if !at.Before(decided.at) {
			s.accident.excused = append(s.accident.excused, name)
		}
	}
	for _, m := range s.members {
		if s.has(m.name, Stalled) && !s.UnfitBefore(m.name, decided.known) {
			s.accident.excused = append(s.accident.excused, m.name)
		}
	}
	s.trackExcused()
	s.clearLeader()
}

// noteFailure records when a member went down, unless it was taken down on purpose.
func (s *System) noteFailure(m *member) {
	if _, deliberate := s.model.blamed[m.uid]; !deliberate {
		s.failedAt[m.name] = s.api.Now
	}
}

// noteHiddenFailures keeps a failure's time current while the pod on a lost node still looks ready.
func (s *System) noteHiddenFailures() {
	for _, pod := range s.Pods() {
		if apiserver.PodReady(pod) && !s.model.cluster.Reachable(pod.Spec.NodeName) {
			s.failedAt[pod.Name] = s.api.Now
		}
	}
}

func (s *System) trackExcused() {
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
		a.excused = meant
	} else {
		a.excused = slices.DeleteFunc(a.excused, func(name string) bool { return !slices.Contains(meant, name) })
	}
}

// recordSuccession records that m becomes the primary.
func (s *System) recordSuccession(m *member, empty bool) {
	unavoidable := s.accident != nil && slices.Contains(s.accident.excused, m.name) && !empty || s.load().chosen == m.name
	s.model.successions = append(s.model.successions, Succession{
		System: s, From: s.last, To: m.name, Lost: max(0, s.kept-m.disk.position), Empty: empty, Unavoidable: unavoidable,
		Restored: m.disk.branch != s.branch && m.disk.branch == s.restoredBranch, Unrestored: empty && s.restores && !s.mayStartEmpty,
		WentBack: s.goesBack(m),
	})
	s.tried, s.branch = s.tried && m.disk.branch == s.branch, m.disk.branch
	s.last, s.accident = m.name, nil
}

// Site returns where the system runs.
func (s *System) Site() (namespace string, names topology.Names) { return s.namespace, s.names }

// LastLeader returns the current primary, or the last one if there is none.
func (s *System) LastLeader() string { return s.last }

// Works reports whether a member is the primary or is replicating from it.
func (s *System) Works(name string) bool {
	m := s.member(name)
	return m != nil && (m == s.leader || m.following)
}

// RestartsTogether reports whether the system's update of a pod restarts all members at once, by design: always,
// for one step towards TLS, or because a new member would refuse the others' expired certificate.
func (s *System) RestartsTogether(pod *corev1.Pod) bool {
	set, last := apiserver.Lookup[*appsv1.StatefulSet](s.api, apiserver.StatefulSets, s.namespace, s.name), string(s.traits.TLSTogether)
	otherStep := last != "" && set != nil && (pod.Annotations[ha.TLSAnnotation] == last) != (set.Spec.Template.Annotations[ha.TLSAnnotation] == last)
	s.restarting = s.restarting || otherStep || s.ServesExpired() != "" // the primary goes last, even if it is up to date itself
	return s.together || s.restarting
}

// KeepsStateIn reports whether the object is one of the preset's state objects.
func (s *System) KeepsStateIn(kind, name string) bool {
	for _, ref := range s.store.refs {
		if ref.Kind == kind && ref.Name == name {
			return true
		}
	}
	return false
}

// Window returns the StatefulSet's ordinal range, from start up to but not including end.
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
