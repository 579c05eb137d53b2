package patroni

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/plan"
)

// maxTrustedGap is how many bytes of WAL a replica may be from the primary and still be assumed to
// be replicating. Members publish their positions at different moments, so a small gap is normal.
const maxTrustedGap = 1 << 20

// Members reads one Patroni cluster out of its pods and the ConfigMaps or Endpoints that hold its
// state. The objects may have any scope and any labels, and come in any order. It is pure.
//
// A replica counts as replicating if it runs on the primary's timeline and is within 1 MiB of it.
// For any other running replica, Following is unknown and Ask names the primary.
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

	primary, hasPrimary := g.Primary()
	rules := state.election()
	for i := range g.Members {
		name, r := g.Members[i].Name, &g.Members[i].Report
		if hasPrimary && r.Role == ha.Replica && published[name].running() {
			r.Following, r.Lag = replicationOf(published[name], published[primary.Name])
			if r.Following == ha.Unknown {
				g.Ask = []string{primary.Name}
			}
			if followers := e.Reports[primary.Name].Followers; followers != nil {
				r.Following = ha.FactOf(followers[name].Following == ha.Yes)
			}
		}
		if r.Role == ha.Replica && !rules.admits(name, r.Lag) {
			r.CanLead = ha.No
		}
		if probed, ok := e.Reports[name]; ok {
			applyProbe(r, probed)
		}
	}
	return g
}

// replicationOf compares the positions that a running replica and the primary have published. It
// never returns No, because only the primary can tell a replica that is catching up from one that
// is stuck.
func replicationOf(replica, primary status) (following ha.Fact, lag *int64) {
	// Positions on different timelines cannot be compared: a diverged replica may well be "ahead".
	if replica.Timeline == 0 || replica.Timeline != primary.Timeline || replica.Position == nil || primary.Position == nil {
		return ha.Unknown, nil
	}
	gap := *primary.Position - *replica.Position
	lag = new(max(gap, 0))
	if max(gap, -gap) > maxTrustedGap || replica.reportsNotStreaming() {
		return ha.Unknown, lag
	}
	return ha.Yes, lag
}

// applyProbe overrides a member's annotation, which may be a whole loop_wait old, with its probe
// result.
func applyProbe(r *ha.Report, probed ha.Report) {
	if r.Err = probed.Err; r.Err == "" {
		r.Role, r.HasData, r.Followers = probed.Role, probed.HasData, probed.Followers
		r.NeedsRestart = probed.NeedsRestart
		r.Epoch = cmp.Or(probed.Epoch, r.Epoch)
	}
}
