package snapshot

import (
	"maps"
	"slices"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/ha"
)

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
	holdsLock := g.group.Lock != nil && g.group.Lock.HeldBy(m.member)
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

// Resume returns the command that ends a pause of the engine's own automation, or "" if there is none.
func (g Group) Resume() string { return g.group.Resume }

// StandbyOf returns [ha.Group.StandbyOf].
func (g Group) StandbyOf() string { return g.group.StandbyOf }

// Discarded returns the newest promotion that the engine sees to have left writes behind.
func (g Group) Discarded() ha.Discarded { return g.group.Discarded }

// KeepsHistory reports whether the engine itself says who the primary was last, by a lock or a history.
func (g Group) KeepsHistory() bool { return g.group.Lock != nil || g.group.LastLeader != "" }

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
	if i := r.Inspection; i != nil {
		r.Inspection = &ha.Inspection{Parameters: maps.Clone(i.Parameters), Pending: i.Pending, Findings: slices.Clone(i.Findings)}
	}
	r.Followers, r.Roster = maps.Clone(r.Followers), maps.Clone(r.Roster)
	for name, follower := range r.Followers {
		r.Followers[name] = copyReport(follower)
	}
	return r
}
