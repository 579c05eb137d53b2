package patroni

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/plan"
)

// Members reads one Patroni cluster out of its pods and the ConfigMaps or Endpoints that hold its
// state. The objects may have any scope and any labels, and come in any order. It is pure.
//
// A replica counts as replicating if it has published at least the primary's position, on the primary's
// timeline. For any other running replica, Following is unknown and Ask names the primary. Published
// positions are up to a loop_wait old, so before a switchover, probe the primary and pass the report to the
// engine's Interpret.
func Members(pods []*corev1.Pod, state []plan.Object) ha.Group {
	return interpret(ha.Evidence{Pods: pods, State: state})
}

func interpret(e ha.Evidence) ha.Group {
	state := sharedStateOf(e.State)
	g := state.group()
	published := make(map[string]status, len(e.Pods))
	for _, pod := range e.Pods {
		published[pod.Name] = statusOf(pod)
		m := ha.MemberOf(pod)
		m.Report = published[pod.Name].report()
		g.Members = append(g.Members, m)
	}
	slices.SortFunc(g.Members, func(a, b ha.Member) int {
		return cmp.Or(cmp.Compare(a.Ordinal, b.Ordinal), cmp.Compare(a.Name, b.Name))
	})

	g.Discarded = discarded(state, published)

	primary, hasPrimary := g.Primary()
	if hasPrimary && g.StandbyOf != "" { // no object shows whether it still replicates
		g.Ask = []string{primary.Name}
	}
	rules := state.election()
	for i := range g.Members {
		m := &g.Members[i]
		r := &m.Report
		if hasPrimary && published[m.Name].runningReplica() {
			r.Following, r.Lag = replicationOf(published[m.Name], published[primary.Name])
			if inDoubt(*m, published[m.Name], published[primary.Name]) {
				g.Ask = []string{primary.Name}
			}
		} else if hasPrimary && m.Ready && m.Name != primary.Name && (r.Following != ha.No || e.Site.Component.OwnTemplate) {
			g.Ask = []string{primary.Name} // a pod stays ready for a while after a demotion, and one without a readiness probe always is
		}
		if followers := e.Reports[primary.Name].Followers; hasPrimary && followers != nil && m.Name != primary.Name {
			applyComparison(r, followers, m.Name)
		}
		if probed, ok := e.Reports[m.Name]; ok {
			applyProbe(r, probed)
		}
		unprepared := m.Name == e.Switchover.To && !prepared(e, rules)
		if r.Role == ha.Replica && (unprepared || !rules.admits(m.Name, r.Lag)) {
			r.CanLead = ha.No
		}
	}
	return g
}

// replicationOf compares the positions that a running replica and the primary have published. It
// never returns No, because only a probe can tell a replica that is catching up from one that
// is stuck.
func replicationOf(replica, primary status) (following ha.Fact, lag *int64) {
	// Positions on different timelines cannot be compared: a diverged replica may well be "ahead".
	if replica.Timeline == 0 || replica.Timeline != primary.Timeline || replica.Position == nil || primary.Position == nil {
		return ha.Unknown, nil
	}
	switch gap := *primary.Position - *replica.Position; {
	case gap > 0:
		return ha.Unknown, new(gap)
	case replica.reportsNotStreaming():
		return ha.Unknown, nil
	default:
		return ha.Yes, new(int64)
	}
}

// inDoubt reports whether a running replica calls for a probe of the primary. Only the replica of an idle
// primary does not. One that is ahead shows that the primary has written more than it has published, and
// one whose pod is not ready may serve all the same.
func inDoubt(m ha.Member, replica, primary status) bool {
	return m.Report.Following != ha.Yes || *replica.Position != *primary.Position || !m.Ready && !m.Terminating
}

// applyComparison overrides a replica's annotation with what the probe of the primary found.
func applyComparison(r *ha.Report, followers map[string]ha.Report, member string) {
	found, listed := followers[member]
	if !listed {
		r.Following = ha.No
		return
	}
	if found.Serving != ha.Unknown { // the replica has answered
		applyProbe(r, found)
	}
	r.Following, r.InSync, r.Lag, r.Advice, r.Err = found.Following, found.InSync, found.Lag, found.Advice, found.Err
}

// applyProbe overrides a member's annotation, which may be a whole loop_wait old, with its probe
// result.
func applyProbe(r *ha.Report, probed ha.Report) {
	if probed.Err != "" {
		r.Err = probed.Err
		return
	}
	r.Role, r.Serving, r.HasData, r.Copying = probed.Role, probed.Serving, probed.HasData, probed.Copying
	r.NeedsRestart, r.Followers = probed.NeedsRestart, probed.Followers
	r.Epoch = cmp.Or(probed.Epoch, r.Epoch)
}
