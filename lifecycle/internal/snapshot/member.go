package snapshot

import (
	"time"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/ha"
)

// Member is one pod of a component, and what the engine knows about it. The zero value is a member
// that has no pod.
//
// Its health has four parts, and none follows from another. Its server may answer ([Member.Up]) while a
// sidecar keeps its pod out of the Services (Ready). A ready pod may not hold the data
// ([Member.HoldsData]), and one that holds it may have stopped receiving the primary's writes
// ([Member.Good]), or be behind ([Member.Lagging]).
type Member struct {
	Name    string
	Ordinal int32
	Created time.Time
	// Ready is the pod's readiness. It is false for a terminating pod.
	Ready, Terminating bool
	// SidecarDown and VolumeTerminating are as in [ha.Member].
	SidecarDown, VolumeTerminating bool
	// Probation is for how much longer the member is taken to be in a crash loop, although it runs.
	Probation time.Duration
	Pod       Pod

	// The rest is the engine's word, as in [ha.Report].
	Role                  ha.Role
	HasData, Following    ha.Fact
	Copying, NeedsRestart bool
	Advice, Err           string

	member ha.Member
}

func memberOf(m ha.Member) Member {
	r := m.Report
	return Member{
		Name: m.Name, Ordinal: m.Ordinal, Created: m.Created, Ready: m.Ready, Terminating: m.Terminating,
		SidecarDown: m.SidecarDown, VolumeTerminating: m.VolumeTerminating,
		Role: r.Role, HasData: r.HasData, Following: r.Following, Copying: r.Copying, NeedsRestart: r.NeedsRestart,
		Advice: r.Advice, Err: r.Err, member: m,
	}
}

// Up reports whether the member's server runs and answers, whether or not its pod is ready.
func (m Member) Up() bool { return m.member.Up() }

// Steady reports whether the member is up and ready, and not just between two crashes.
func (m Member) Steady() bool { return m.Up() && m.Ready && m.Probation == 0 }

// HoldsData reports whether the member has all of the data, as far as is known, and would keep it if it
// were restarted.
func (m Member) HoldsData() bool { return m.HasData != ha.No && !m.Copying && !m.VolumeTerminating }

// Unconfirmed reports whether the member looks up, but could not be asked. It may be in any state.
func (m Member) Unconfirmed() bool { return m.Up() && m.Err != "" }

// Sick reports whether the member is known to be of no use as a copy of the data.
func (m Member) Sick() bool { return !m.Up() || !m.HoldsData() || m.Following == ha.No }

// Good reports whether the member can be relied on as a copy of the data. One that is unconfirmed is
// neither good nor sick.
func (m Member) Good() bool { return !m.Sick() && !m.Unconfirmed() }

// Working reports whether the member is a good copy, and in its Services.
func (m Member) Working() bool { return m.Ready && m.Good() }

// Lagging reports whether the member replicates, and has not reached the primary's position.
func (m Member) Lagging() bool { return m.Good() && m.member.Report.InSync == ha.No }

// Current reports whether the member is a good copy that does not lag.
func (m Member) Current() bool { return m.Good() && !m.Lagging() }

// Lag returns how far a replica is behind, in the engine's own unit, or -1 if that is not known.
func (m Member) Lag() int64 { return lo.FromPtrOr(m.member.Report.Lag, -1) }

// CaughtUp reports whether the member is a replica that is up and has the newest writes.
func (m Member) CaughtUp() bool { return m.member.CaughtUp() }

// Barred reports whether the member replicates and yet would not be promoted, like all but one
// replica in synchronous mode.
func (m Member) Barred() bool {
	return m.Ready && m.Current() && m.Following == ha.Yes && m.member.Report.CanLead == ha.No && m.member.Report.Lag != nil
}

// Cordoned reports whether the member's node is known to be cordoned.
func (m Member) Cordoned() bool { return m.member.Node != nil && m.member.Node.Spec.Unschedulable }
