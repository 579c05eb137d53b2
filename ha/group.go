// Package ha holds what is common to replicated systems: members, their roles, and who leads.
// An [Engine] translates one system into these terms.
//
// The package is pure. It declares the types of an engine's I/O functions, and calls none.
package ha

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/topology"
)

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

// Role is what a member says that it is. The empty value means that it has not said.
type Role string

// The roles.
const (
	Primary Role = "Primary"
	Replica Role = "Replica"
)

// Standing is a member's place on an engine's roster.
type Standing int8

// The standings. The zero value is Absent.
const (
	Absent Standing = iota
	// Admitted is announced, but without a vote, as a learner is.
	Admitted
	Joined
)

// Report is what the engine knows about one member. The zero value knows nothing.
type Report struct {
	_ [0]func()

	Role Role
	// HasData is No for a blank member, which never counts as the primary.
	HasData Fact
	// CanLead is No for a member that the engine would not promote.
	CanLead Fact
	// Following is Yes for a replica that receives the primary's writes, and No for one that
	// does not, however ready its pod is.
	Following Fact
	// Lag is how far a replica is behind, in the engine's own unit. Nil means unknown.
	Lag *int64
	// Epoch is the term or timeline that the member is on. Zero means unknown.
	Epoch int64
	// NeedsRestart says that the member has settings that it cannot take up while it runs.
	NeedsRestart bool

	// Followers is a primary's own account of its replicas, by name, from a probe. Nil means that
	// it gave none; a replica that is missing from an account is not following.
	Followers map[string]Report
	// Roster is a member's account of who belongs, from a probe. Nil means that it gave none.
	Roster map[string]Standing
	// Err says why a probe got no answer.
	Err string
}

// Member is one pod of a component.
type Member struct {
	_ [0]func()

	Name    string
	Ordinal int32
	// Created is when the pod was. Evidence from before then is about its predecessor.
	Created time.Time
	// Ready is the pod's readiness. It is false for a terminating pod.
	Ready       bool
	Terminating bool
	// Node is where the pod runs. It is nil if that is not known; an engine leaves it so.
	Node   *corev1.Node
	Report Report
}

// MemberOf returns what a pod says about its member, with an empty report.
func MemberOf(pod *corev1.Pod) Member {
	m := Member{Name: pod.Name, Created: pod.CreationTimestamp.Time, Terminating: pod.DeletionTimestamp != nil}
	_, m.Ordinal, _ = topology.Ordinal(pod.Name)
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodReady {
			m.Ready = c.Status == corev1.ConditionTrue && !m.Terminating
		}
	}
	return m
}

// CaughtUp reports whether the member is a ready replica that holds, or is being sent, the
// primary's newest writes. Where the engine can tell nothing of that, readiness has to do.
func (m Member) CaughtUp() bool {
	r := m.Report
	if !m.Ready || r.Role == Primary || r.HasData == No || r.Following == No {
		return false
	}
	level := r.Lag != nil && *r.Lag == 0
	return level || r.CanLead != No && (r.Following == Yes || r.Lag == nil && r.Epoch == 0)
}

// Lock is an engine's record of who may lead.
type Lock struct {
	_ [0]func()

	// Holder is empty when the lock is free. A holder may be long dead.
	Holder  string
	Renewed time.Time
}

// Group is a component as its engine sees it.
type Group struct {
	_ [0]func()

	// Members has one entry for each pod that exists.
	Members []Member
	// Lock is nil for an engine that has none.
	Lock *Lock
	// LastLeader is the member that began Epoch, by the engine's own history. It is empty where
	// there is no such history.
	LastLeader string
	Epoch      int64
	// Initialized is Yes once the engine's state says that data exists.
	Initialized Fact
	// DataID is the engine's own name for that data, if it has one.
	DataID string
	// Roster says who belongs, by name, where the engine keeps a list of its own. Nil means unknown.
	Roster map[string]Standing
	// Ask lists the members to probe because the objects alone leave a doubt. It must not depend
	// on Evidence.Reports.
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

// Primary returns the member that leads now. A claim counts only if:
//
//  1. the member's own pod is ready, is not blank, and says that it leads;
//  2. where there is a lock, the member holds it and has renewed it since its pod was created;
//  3. no other claim counts.
//
// Rival claims are never settled by ordinal or age: then nobody leads.
func (g Group) Primary() (Member, bool) {
	var primary Member
	claims := 0
	for _, m := range g.Members {
		if m.Ready && m.Report.Role == Primary && m.Report.HasData != No && g.Lock.admits(m) {
			primary = m
			claims++
		}
	}
	if claims != 1 {
		return Member{}, false
	}
	return primary, true
}

func (l *Lock) admits(m Member) bool {
	// Creation times are cut to the second, so the predecessor may have renewed within that second.
	return l == nil || l.Holder == m.Name && !l.Renewed.Before(m.Created.Add(time.Second))
}

// LastPrimary returns the member that holds the newest data, and its epoch, given what the caller
// remembers. The first of these that exists wins:
//
//  1. the member that leads now;
//  2. the lock's holder, which an unclean stop leaves behind;
//  3. the last leader in the engine's history, unless the caller remembers a later epoch;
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
