package model

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/sim/apiserver"
	"github.com/ballast-k8s/ballast/topology"
)

// reaction is how long a member takes to act on what it sees: to become primary, to copy the data,
// or to start replicating.
const reaction = time.Second

// defaultProbeInterval is that of [ha.Preset.ProbeInterval].
const defaultProbeInterval = 10 * time.Second

// System is one component's members and data. It outlives their pods and their owner.
//
// While it has a primary, a simulated client writes to it once at every instant at which the clock
// stops.
type System struct {
	model           *Model
	api             *apiserver.Server
	namespace, name string

	names        topology.Names
	size         int
	order        ha.Order
	roles        ha.RoleLabel
	ownEndpoints bool
	store        store
	roster       roster
	// together says that members of different revisions cannot work with each other.
	together bool
	// restarting says that they are being stopped for an expired certificate or a step towards TLS, until the next one leads.
	restarting bool
	// fixed says that the template lists the members, so that no roster is kept.
	fixed  bool
	traits Traits
	// wanted are the settings in the spec.
	wanted settings
	// confirms says that a probe tells whether a member has taken the settings up.
	confirms      bool
	probeInterval time.Duration
	// credentials and internalKeys say where the members find their passwords. stored are those in the data.
	credentials  string
	internalKeys []string
	stored       logins

	// archive is the folder that the engine was last given. archivedAt is when the primary last reached the
	// repository, and behindSince when it first could not.
	archive                 string
	archivedAt, behindSince time.Time
	// restores says that the spec names a backup to begin with, and mayStartEmpty that a Job has found none.
	restores, mayStartEmpty, tried bool
	// branch is that of the latest leader, and restoredBranch that of the last restore.
	branch, restoredBranch int
	upgraded               upgraded

	// members are those whose process runs, by name.
	members []*member
	// cutOff are those whose process runs on a node without a network.
	cutOff []*member
	leader *member
	// last is the current primary, or the last one if there is none.
	last     string
	accident *accident
	failedAt map[string]time.Time
	// changed is when the primary last changed.
	changed time.Time
	// sick holds when each sickness began.
	sick map[affliction]time.Time
	// goodAt holds when each member was last a good copy.
	goodAt map[string]time.Time
	// dataID is that of the latest leader.
	dataID string
	// hung means that the client's last write is still waiting for a replica.
	hung bool

	written time.Time
	// kept counts the acknowledged writes that the latest leader holds.
	acknowledged, kept int64
}

// member is a running process.
type member struct {
	name      string
	uid       types.UID
	node      string
	startup   startup
	disk      *disk
	started   time.Time
	following bool
	// session is the primary that it has a connection to, which outlasts a password and a certificate.
	session *member

	files *files
	// startedWith and given are the passwords that it accepts, and uses those with which it logs in to others.
	startedWith, uses logins
	given             map[string][]string

	published status
	encoded   string

	// unfitSince is when a stall, a stranding or an unfinished copy began to show. It is zero without one.
	unfitSince time.Time
	// dormant means that it started during a pause, and so has not started its server.
	dormant bool
	// told is the member that its pod names as the last primary, and witness says that it has run beside one.
	told    string
	witness bool
	// deposed means that it was the primary when its node was cut off.
	deposed bool
}

// Leader returns the member that takes writes, or "".
func (s *System) Leader() string {
	if s.leader == nil {
		return ""
	}
	return s.leader.name
}

// Writes returns how many writes were ever acknowledged, and how many of them the latest leader lacks.
func (s *System) Writes() (acknowledged, lost int64) { return s.acknowledged, s.acknowledged - s.kept }

// Write makes the primary acknowledge n writes and send them to its replicas.
func (s *System) Write(n int64) error {
	if s.leader == nil {
		return fmt.Errorf("%s has no primary", s.name)
	}
	s.chooseStandby()
	if s.Ordered() && !s.commits() {
		return fmt.Errorf("commits on %s hang, as they wait for %s", s.leader.name, s.synchronous(s.load()))
	}
	s.acknowledge(n)
	s.replicate()
	s.archiveLog()
	s.model.cluster.Poke()
	return nil
}

func (s *System) acknowledge(n int64) {
	s.leader.disk.position += n
	s.acknowledged += n
	s.kept = s.leader.disk.position
}

// Size returns how many members the operator last said that there are.
func (s *System) Size() int32 { return int32(s.size) }

// FixedMembers returns [ha.Preset.FixedMembers].
func (s *System) FixedMembers() bool { return s.fixed }

// Probed reports whether the system's engine has a probe.
func (s *System) Probed() bool { return s.traits.Probed }

// NoticeTime returns how long an operator may take to learn of a sickness that only a probe shows: the time
// between two probes, one that times out, and a moment to act.
func (s *System) NoticeTime() time.Duration {
	return cmp.Or(s.probeInterval, defaultProbeInterval) + probeTimeout + 2*time.Second
}

// Ordered reports whether the system has a primary that starts first, and not a quorum.
func (s *System) Ordered() bool { return s.order == ha.PrimaryFirst }

func (s *System) join(m *member) {
	s.members = append(s.members, m)
	slices.SortStableFunc(s.members, byName)
}

func byName(a, b *member) int { return strings.Compare(a.name, b.name) }

func (s *System) member(name string) *member {
	for _, m := range s.members {
		if m.name == name {
			return m
		}
	}
	return nil
}

// reachMember returns a member that runs, and that the operator can reach.
func (s *System) reachMember(name string) (*member, error) {
	if err := s.Reach(name); err != nil {
		return nil, err
	}
	if m := s.member(name); m != nil {
		return m, nil
	}
	return nil, fmt.Errorf("%s: connection refused", name)
}

func (s *System) sync() {
	s.partition()
	s.noteHiddenFailures()
	s.trackExcused()
	if len(s.members) == 0 {
		return
	}
	s.noteCopies()
	if s.leader != nil && s.written.Before(s.api.Now) {
		s.chooseStandby()
		if s.hung = !s.commits(); !s.hung {
			s.written = s.api.Now
			s.acknowledge(1)
			s.replicate()
		}
	}
	switch {
	case !s.Ordered():
		s.stepQuorum()
	case s.traits.ProbeOnly:
		s.stepSentinel()
	default:
		s.stepLock()
	}
	s.replicate()
	if s.leader != nil {
		s.chooseStandby()
		s.noteUnfit()
	}
	s.noteCopies()
	s.archiveLog()
	s.publish()
}

func (s *System) stop(name string, clean bool) {
	m := s.member(name)
	s.members = without(s.members, m)
	s.cutOff = slices.DeleteFunc(s.cutOff, func(m *member) bool { return m.name == name })
	if m == nil {
		return
	}
	if s.noteFailure(m); m != s.leader {
		return
	}
	if clean {
		// A dying leader writes its state once more, even if a teardown has just removed it.
		state := s.leaderState()
		state.holder = ""
		s.save(state)
		s.translate()
	}
	s.loseLeader()
}

// reacted reports whether a member has had time to act on the last change of primary.
func (s *System) reacted(m *member, delay time.Duration) bool {
	since := m.started
	if s.changed.After(since) {
		since = s.changed
	}
	return s.model.cluster.Due(since.Add(delay))
}

// bootstrap creates new data on an empty member, which becomes the primary.
func (s *System) bootstrap(m *member) {
	*m.disk = disk{id: s.newDataID(), timeline: 1, branch: len(s.api.Log())}
	if pod := s.podOf(m); pod != nil {
		m.disk.version = lo.LastOrEmpty(s.model.versions[pod.Spec.Containers[0].Image])
	}
	s.stored = maps.Clone(m.startedWith)
	s.initRoster()
	s.recordSuccession(m, true)
	s.setLeader(m)
	state := s.leaderState()
	state.lastLeader, state.timeline, state.standby = "", 0, ""
	s.save(state)
}

func (s *System) newDataID() string { return fmt.Sprint(7_000_000_000 + int64(len(s.api.Log()))) }

// promote begins a new timeline. Only a promotion enters the history: a bootstrap does not.
func (s *System) promote(m *member) {
	m.disk.timeline, m.disk.stranded, m.disk.partial = m.disk.timeline+1, false, false
	s.recordSuccession(m, false)
	s.setLeader(m)
	state := s.leaderState()
	state.lastLeader, state.timeline, state.chosen, state.standby = m.name, m.disk.timeline, "", ""
	s.save(state)
}

func (s *System) setLeader(m *member) {
	s.clearLeader()
	s.leader, s.kept, s.dataID, s.written, s.hung = m, m.disk.position, m.disk.id, s.api.Now, false
	s.restarting = false
	s.createSpareState()
}

func (s *System) clearLeader() {
	s.leader, s.changed = nil, s.api.Now
	for _, m := range s.members {
		m.following, m.session = false, nil
	}
}

// replicate copies the primary's data to the other members. That clones an empty member and rewinds
// a diverged one, but never overwrites another system's data.
func (s *System) replicate() {
	if s.leader == nil {
		return
	}
	for _, m := range s.members {
		if m.following = s.replicates(m); s.connected(m) || m.following {
			m.session = s.leader
		}
		switch {
		case m.following:
			*m.disk = *s.leader.disk
		case m.disk.id == "" && s.has(m.name, SlowCopy) && s.accepts(m) && s.reacted(m, reaction):
			*m.disk = disk{id: s.leader.disk.id, partial: true}
		}
	}
}

func (s *System) replicates(m *member) bool { return s.receives(m) && s.reacted(m, reaction) }

func (s *System) receives(m *member) bool {
	return s.accepts(m) && !s.has(m.name, Stalled) && (!m.disk.incomplete() || !s.has(m.name, SlowCopy))
}

// accepts reports whether the primary would let a member connect and replicate.
func (s *System) accepts(m *member) bool {
	related := m.disk.id == "" || m.disk.id == s.leader.disk.id
	return m != s.leader && related && !m.disk.stranded && !m.dormant && !s.roster.excludes(m.name) && !s.claimsToLead(m) &&
		(m.session == s.leader || s.admits(m))
}

// connected reports whether a replica has a connection to the primary, even if nothing comes of it.
func (s *System) connected(m *member) bool {
	return s.leader != nil && m.disk.id != "" && s.accepts(m) && s.reacted(m, reaction)
}
