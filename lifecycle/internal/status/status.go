// Package status says what a plan means: its phase, its conditions, and each component's counts.
//
// A status describes what was observed, and never what the plan's actions are meant to bring about.
package status

import (
	"cmp"
	"slices"

	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ops"
	"github.com/ballast-k8s/ballast/lifecycle/internal/remedy"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/lifecycle/internal/teardown"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// Report completes a sealed plan, given the phase of each decision in it.
func Report(c snapshot.Cluster, p plan.Plan, phases []plan.Reason) plan.Plan {
	p.Waits, p.Warnings = rootCausesFirst(p.Waits), slices.Concat(p.Warnings, ops.Refusals(c))
	p = withDeadline(c, p)

	// Neither bookkeeping nor a backup makes a cluster less ready.
	work := lo.Reject(p.Actions, func(a plan.Action, _ int) bool {
		return slices.Contains([]plan.Reason{
			plan.Remember, plan.ClearStaleRole, plan.AdjustBudget, plan.TakeBackup, plan.TestRestore, plan.GatherStatistics, plan.RemoveBackupJob,
		}, a.Reason)
	})
	doing := phaseOf(c, phases, len(work)+len(p.Waits) > 0)
	if c.DeletionHeld() && doing != plan.Deleting {
		p.Waits = append(p.Waits, deletionHeld(c))
	}
	p.Phase = doing
	if p.Blocked() {
		p.Phase = plan.Blocked
	}
	p.Status = topology.Status{ObservedGeneration: c.Owner().Generation(), Components: components(c), Conditions: conditions(c, p, doing, work, outages(p.Waits, phases))}
	p.Health = health(c)
	return p
}

// phaseOf returns the most pressing of the decisions' phases.
func phaseOf(c snapshot.Cluster, phases []plan.Reason, busy bool) plan.Reason {
	for _, phase := range []plan.Reason{plan.Deleting, plan.Stopping, plan.NoPrimary, plan.NoQuorum, plan.Creating, plan.Starting, plan.Updating, plan.Degraded} {
		if slices.Contains(phases, phase) {
			return lo.Ternary(isOutage(phase), plan.Degraded, phase)
		}
	}
	switch {
	case busy:
		return plan.Updating
	case c.WantsStop():
		return plan.Stopped
	default:
		return plan.Running
	}
}

// isOutage reports whether a decision's phase says that its component does not serve.
func isOutage(phase plan.Reason) bool { return phase == plan.NoPrimary || phase == plan.NoQuorum }

// outages returns the first wait of each component that does not serve, which says so.
func outages(waits []plan.Wait, phases []plan.Reason) []plan.Wait {
	found := lo.Filter(waits, func(w plan.Wait, _ int) bool {
		return isOutage(w.Reason) && slices.Contains(phases, w.Reason) && w.Remedy != ""
	})
	return lo.UniqBy(found, func(w plan.Wait) plan.Ref { return w.Target })
}

// withDeadline marks the waits that have lasted too long, and looks again when the next one will have.
func withDeadline(c snapshot.Cluster, p plan.Plan) plan.Plan {
	p.Waits = slices.Clone(p.Waits)
	for i, w := range p.Waits {
		switch {
		case w.Blocked || w.Since.IsZero():
		case c.Overdue(w.Since):
			p.Waits[i].Blocked = true
		default:
			p.RequeueAfter = decision.Sooner(p.RequeueAfter, c.UntilDeadline(w.Since))
		}
	}
	return p
}

// rootCausesFirst orders waits so that a status begins with what is wrong, not with who suffers from it.
func rootCausesFirst(waits []plan.Wait) []plan.Wait {
	rank := func(w plan.Wait) int {
		switch w.Reason {
		case plan.DependencyNotReady, plan.DependantsRunning:
			return 5
		case plan.NoPrimary, plan.NoQuorum, plan.SettingsSpreading, plan.MemberOutdated, plan.BudgetClosed, plan.NoSuccessor, plan.MembershipChanging, plan.ControllerBehind,
			plan.TLSChanging:
			return 4
		case plan.MemberNotReady, plan.MemberStopping:
			return 3
		case plan.MemberNotReplicating, plan.MemberCopying, plan.MemberLagging:
			return 2
		case plan.CrashLoop:
			return 1
		default:
			return 0
		}
	}
	return slices.SortedStableFunc(slices.Values(waits), func(a, b plan.Wait) int { return cmp.Compare(rank(a), rank(b)) })
}

func deletionHeld(c snapshot.Cluster) plan.Wait {
	w := teardown.DeletionHeld()
	w.Target, w.Remedy = c.Owner().Ref(), w.Remedy+" Edit it with "+remedy.OnOwner(c, "edit")+"."
	return w
}

// listed returns the spec's components, or the record's while there is no spec.
func listed(c snapshot.Cluster) []snapshot.Component {
	if c.HasSpec() {
		return c.Wanted()
	}
	return c.Removed()
}

func health(cluster snapshot.Cluster) []plan.Health {
	return lo.Map(listed(cluster), func(c snapshot.Component, _ int) plan.Health {
		h := plan.Health{
			Component: c.Name(), Serving: c.Serves(), NeedsPrimary: c.Ordered(), HasPrimary: c.Group().HasPrimary(),
			InSync: c.CountMembers(snapshot.Member.Current), Lag: -1,
		}
		for _, m := range c.Members() {
			h.Lag = max(h.Lag, m.Lag())
		}
		return withArchive(c, h)
	})
}

func components(cluster snapshot.Cluster) []topology.ComponentStatus {
	var out []topology.ComponentStatus
	for _, c := range listed(cluster) {
		s := topology.ComponentStatus{
			Name: c.Name(), StandbyOf: c.Group().StandbyOf(), Identity: c.Identity(), Replicas: lo.Ternary(c.InSpec(), c.DesiredSize(), c.Size()),
			Ready:   c.CountMembers(snapshot.Member.Steady),
			Updated: c.CountMembers(func(m snapshot.Member) bool { return !m.Terminating && c.Updated(m.Pod) }),
			Backup:  backupStatus(c), RestoredFrom: restoreStatus(c),
		}
		if served, root := c.Entry().Certificate, c.Certificates().Current.Root; served.ID != "" && root.ID != "" {
			s.TLS = &topology.TLSStatus{CertificateExpires: metav1.NewTime(served.Expires), CAExpires: metav1.NewTime(root.NotAfter)}
		}
		primary, hasPrimary := c.Group().Primary()
		switch {
		case hasPrimary:
			s.Primary = primary.Name
		case c.Down():
			s.Primary = c.Memo().Primary
		}
		out = append(out, s)
	}
	return out
}

// AsLastRecorded is for a plan whose write of the record has failed. It takes what follows from the record from the last
// status, so that none names a lineage or a certificate that was only planned.
func AsLastRecorded(components, last []topology.ComponentStatus) []topology.ComponentStatus {
	return lo.Map(components, func(s topology.ComponentStatus, _ int) topology.ComponentStatus {
		was, _ := lo.Find(last, func(was topology.ComponentStatus) bool { return was.Name == s.Name })
		s.Backup, s.RestoredFrom, s.TLS = was.Backup, was.RestoredFrom, was.TLS
		return s
	})
}
