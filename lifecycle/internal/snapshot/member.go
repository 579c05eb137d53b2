package snapshot

import (
	"maps"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/ha"
)

// Member is one pod of a component, and what the engine knows about it. The zero value is a member
// that has no pod.
type Member struct {
	Name    string
	Ordinal int32
	Created time.Time
	// Ready is the pod's readiness. It is false for a terminating pod.
	Ready, Terminating bool
	// Probation is for how much longer the member is taken to be in a crash loop, although it runs.
	Probation time.Duration
	Pod       Pod

	// The rest is the engine's word, as in [ha.Report].
	Role               ha.Role
	HasData, Following ha.Fact
	NeedsRestart       bool

	member ha.Member
}

func memberOf(m ha.Member) Member {
	return Member{
		Name: m.Name, Ordinal: m.Ordinal, Created: m.Created, Ready: m.Ready, Terminating: m.Terminating,
		Role: m.Report.Role, HasData: m.Report.HasData, Following: m.Report.Following, NeedsRestart: m.Report.NeedsRestart,
		member: m,
	}
}

// Steady reports whether the member is ready, and not just between two crashes.
func (m Member) Steady() bool { return m.Ready && m.Probation == 0 }

// Working reports whether the member is ready, and is not known to have stopped replicating.
func (m Member) Working() bool { return m.Ready && m.Following != ha.No }

// CaughtUp reports whether the member is a ready replica that has, or is being sent, the newest writes.
func (m Member) CaughtUp() bool { return m.member.CaughtUp() }

// Barred reports whether the member replicates and yet would not be promoted, like all but one
// replica in synchronous mode.
func (m Member) Barred() bool {
	return m.Ready && m.Following == ha.Yes && m.member.Report.CanLead == ha.No && m.member.Report.Lag != nil
}

// Cordoned reports whether the member's node is known to be cordoned.
func (m Member) Cordoned() bool { return m.member.Node != nil && m.member.Node.Spec.Unschedulable }

// Group is an [ha.Group] that can only be read. It includes surplus pods, whose ordinals are beyond
// the component's size.
type Group struct {
	group   ha.Group
	members []Member
}

// GroupOf wraps a group. Its members have no Pod.
func GroupOf(g ha.Group) Group {
	return Group{g, lo.Map(g.Members, func(m ha.Member, _ int) Member { return memberOf(m) })}
}

// with returns the group with other members.
func (g Group) with(members []Member) Group {
	g.members, g.group.Members = members, nil
	for _, m := range members {
		g.group.Members = append(g.group.Members, m.member)
	}
	return g
}

// All returns a member for each pod.
func (g Group) All() []Member { return slices.Clone(g.members) }

// Where returns the members that pass a test.
func (g Group) Where(test func(Member) bool) []Member {
	return slices.DeleteFunc(g.All(), func(m Member) bool { return !test(m) })
}

// Member returns the named member, if it has a pod.
func (g Group) Member(name string) (Member, bool) {
	return lo.Find(g.members, func(m Member) bool { return m.Name == name })
}

// Primary returns the member that is the primary now, as [ha.Group.Primary] decides.
func (g Group) Primary() (Member, bool) {
	m, found := g.group.Primary()
	if !found {
		return Member{}, false
	}
	return g.Member(m.Name)
}

// HasPrimary reports whether some member is the primary now.
func (g Group) HasPrimary() bool {
	_, found := g.group.Primary()
	return found
}

// LastPrimary returns the member with the newest data and its epoch, as [ha.Group.LastPrimary] decides.
func (g Group) LastPrimary(remembered string, epoch int64) (string, int64) {
	return g.group.LastPrimary(remembered, epoch)
}

// Lock returns the engine's leader lock, if it has one.
func (g Group) Lock() (ha.Lock, bool) { return lo.FromPtr(g.group.Lock), g.group.Lock != nil }

// Empty reports whether a member has no data. One that holds the leader lock has just created its
// data, and not said so yet.
func (g Group) Empty(m Member) bool {
	lock := g.group.Lock
	holdsLock := lock != nil && lock.Holder == m.Name && !lock.Renewed.Before(m.Created.Add(time.Second))
	return m.HasData == ha.No && !m.Terminating && !holdsLock
}

// Initialized returns whether the engine's state says that data exists.
func (g Group) Initialized() ha.Fact { return g.group.Initialized }

// DataID returns the engine's own name for the data, if it has one.
func (g Group) DataID() string { return g.group.DataID }

// RosterKnown reports whether the engine has said which members belong.
func (g Group) RosterKnown() bool { return g.group.Roster != nil }

// Standing returns a member's place on the engine's roster.
func (g Group) Standing(member string) ha.Standing { return g.group.Roster[member] }

// ToProbe returns the members about which the objects alone leave a doubt.
func (g Group) ToProbe() []string { return slices.Clone(g.group.Ask) }

// Copy returns a deep copy of the group.
func (g Group) Copy() ha.Group {
	out := g.group
	out.Members, out.Roster, out.Ask = slices.Clone(out.Members), maps.Clone(out.Roster), slices.Clone(out.Ask)
	if out.Lock != nil {
		out.Lock = new(*out.Lock)
	}
	for i, m := range out.Members {
		out.Members[i].Node, out.Members[i].Report = m.Node.DeepCopy(), copyReport(m.Report)
	}
	return out
}

func copyReport(r ha.Report) ha.Report {
	if r.Lag != nil {
		r.Lag = new(*r.Lag)
	}
	r.Followers, r.Roster = maps.Clone(r.Followers), maps.Clone(r.Roster)
	for name, follower := range r.Followers {
		r.Followers[name] = copyReport(follower)
	}
	return r
}
