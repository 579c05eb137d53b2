// Package ha models a replicated system: its members, their roles, and which one is the primary.
//
// An [Engine] translates one system, such as Patroni or ZooKeeper, into this model. It turns the
// observed pods, state objects and probe results ([Evidence]) into a [Group]. The decisions that
// are the same for every system are then made on the Group: which member is the primary
// ([Group.Primary]), which one restarts next ([Group.NextToRestart]), and which replica takes over
// in a switchover ([Policy.Successor]).
//
// Observations can be missing or stale, so most answers are a [Fact] with three values. That keeps
// "not known to be replicating" apart from "known not to be replicating".
//
// The package is pure. It declares the types of an engine's I/O functions but never calls them.
package ha

import "time"

// Fact is an answer that may not be known. The zero value is [Unknown].
type Fact int8

// The values of a Fact.
const (
	Unknown Fact = iota
	No
	Yes
)

// FactOf returns Yes or No.
func FactOf(b bool) Fact {
	if b {
		return Yes
	}
	return No
}

// Role is the role that a member reports. The empty value means that it has not reported one.
type Role string

// The roles.
const (
	Primary Role = "Primary"
	Replica Role = "Replica"
)

// Standing is a member's status in the engine's own membership list, the roster.
type Standing int8

// The standings. The zero value is Absent.
const (
	Absent Standing = iota
	// Admitted means that the member is registered but has no vote, like a Raft learner.
	Admitted
	Joined
)

// Report is what the engine knows about one member. The zero value means that nothing is known.
type Report struct {
	_ [0]func()

	Role Role
	// Serving says whether the member's server answers clients, whatever its pod's readiness. Set it
	// only from a probe: what a member has published may have outlived it.
	Serving Fact
	// HasData is No for an empty member, which never counts as the primary.
	HasData Fact
	// Copying means that the member has only a part of the data so far, as while it is cloned or healed.
	Copying bool
	// CanLead says whether the member can become primary. It is No if the engine would not promote
	// it.
	CanLead Fact
	// Following says whether a replica is replicating from the primary. It is No for a replica that
	// does not receive the primary's writes, even if its pod is ready and its connection is open.
	Following Fact
	// InSync says whether a replica has reached a position that was read from the primary in the same
	// probe. One that is replicating and not in sync lags: it is not broken, but it cannot take over.
	InSync Fact
	// Lag is how far a replica is behind, in the engine's own unit. Nil means unknown.
	Lag *int64
	// Epoch is the term or timeline that the member is on. Zero means unknown.
	Epoch int64
	// NeedsRestart means that the member has changed settings that take effect only after a restart.
	NeedsRestart bool
	// Advice is added to the remedy when the member is not replicating, if the engine knows a cause that
	// a rebuild would not mend. It is made of whole sentences, and stays the same while the cause lasts.
	Advice string
	// DataID is the engine's own name for the data that the member serves, where only a probe can
	// tell Group.DataID.
	DataID string

	// Version is the major version of the data that the member serves; see [Upgrades].
	Version string
	// Followers lists the replicas by name, as the primary reported them in a probe. Nil means that
	// it reported no list. A replica that is missing from the list is not replicating.
	Followers map[string]Report
	// Roster is the membership list that the member reported in a probe. Nil means that it reported
	// none.
	Roster map[string]Standing
	// Inspection is what the member has made of the spec. Nil means that it has not said.
	Inspection *Inspection
	// Secrets is what the member has made of a renewal or a rotation. Engines leave it empty.
	Secrets SecretsReport
	// Err says why a probe got no answer. Nothing is then known of the member's health, and no step that
	// rests on it is taken. In Followers, it says why a replica's position could not be read.
	Err string
}

// SecretsReport holds the answers of [TLS.Served] and [Credentials.Accepts], which the reconciler adds to a probe's.
type SecretsReport struct {
	_ [0]struct{}

	// Certificate is the fingerprint of the one that the member serves on all of its ports, if there is one.
	Certificate string
	// Rotation identifies the passwords that Accepted is about.
	Rotation string
	Accepted Fact
	// Err says why either question got no answer.
	Err string
}

// Lock is an engine's leader lock, which records the member that may be primary.
type Lock struct {
	_ [0]func()

	// Holder is empty when the lock is free. The holder may have died long ago.
	Holder  string
	Renewed time.Time
}

// Discarded describes writes that an old primary had, and the new one did not. The zero value is none.
type Discarded struct {
	_ [0]struct{}

	// Epoch is the one that the promotion began.
	Epoch int64
	// Amount says how much was left behind at least, in words, such as "4096 bytes of WAL".
	Amount string
}

// Group is a component as its engine sees it.
type Group struct {
	_ [0]func()

	// Members has one entry for each pod that exists.
	Members []Member
	// Lock is nil for an engine that has none.
	Lock *Lock
	// LastLeader is the last primary according to the engine's own history: the member that began
	// Epoch. It is empty if there is no such history.
	LastLeader string
	Epoch      int64
	// Initialized is Yes once the engine's state says that data exists.
	Initialized Fact
	// DataID is the engine's own name for that data, if it has one.
	DataID string
	// Roster is the engine's own membership list, by member name, if it keeps one. Nil means unknown.
	Roster map[string]Standing
	// Resume is set while a person has paused the engine's own automation, so that it would start no
	// server and promote nobody. It is the command that ends the pause, in a member's main container.
	// Ballast restarts no member meanwhile.
	Resume string
	// StandbyOf names the system elsewhere that the primary replicates from, if it does.
	StandbyOf string
	// Discarded is the newest promotion that is seen to have left writes behind, if there is one. The
	// record keeps it, as the evidence does not last.
	Discarded Discarded
	// Ask lists the members to probe, because the Kubernetes objects alone are inconclusive. It must
	// not depend on Evidence.Reports.
	Ask []string
}

// Member returns the named member.
func (g Group) Member(name string) (Member, bool) {
	for _, m := range g.Members {
		if m.Name == name {
			return m, true
		}
	}
	return Member{}, false
}

// Primary returns the current primary. A member that reports primary counts only if:
//
//  1. the member is [Member.Up], has data, and reports primary;
//  2. where there is a lock, the member holds it and has renewed it since its pod was created;
//  3. no other member meets these conditions.
//
// If several members qualify, there is no primary. The tie is never broken by ordinal or age.
func (g Group) Primary() (Member, bool) {
	var primary Member
	candidates := 0
	for _, m := range g.Members {
		if m.Up() && m.Report.Role == Primary && m.Report.HasData != No && (g.Lock == nil || g.Lock.HeldBy(m)) {
			primary = m
			candidates++
		}
	}
	if candidates != 1 {
		return Member{}, false
	}
	return primary, true
}

// HeldBy reports whether the member's current pod holds the lock, and not an earlier one of its name.
func (l Lock) HeldBy(m Member) bool {
	// A renewal is dated by the node's clock. If that is slow, the pod seems to have started before it was created.
	began := m.Created
	if !m.Started.IsZero() && m.Started.Before(began) {
		began = m.Started
	}
	// Both times are truncated to the second, so a renewal within that second may have come from the previous pod.
	return l.Holder == m.Name && !l.Renewed.Before(began.Add(time.Second))
}

// LastPrimary returns the member that holds the newest data, and its epoch. The arguments are the
// last primary and epoch that the caller recorded. The first of these that exists wins:
//
//  1. the current primary;
//  2. the lock's holder, which an unclean stop leaves behind;
//  3. the last primary in the engine's history, unless the caller remembers a later epoch;
//  4. the remembered member, which may be empty.
func (g Group) LastPrimary(remembered string, epoch int64) (string, int64) {
	if m, ok := g.Primary(); ok {
		return m.Name, max(m.Report.Epoch, g.Epoch)
	}
	switch {
	case g.Lock != nil && g.Lock.Holder != "":
		return g.Lock.Holder, max(epoch, g.Epoch)
	case g.LastLeader != "" && g.Epoch >= epoch:
		return g.LastLeader, g.Epoch
	default:
		return remembered, epoch
	}
}
