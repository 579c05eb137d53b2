package patroni

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/plan"
)

// doubtfulGap is how many bytes of WAL a replica may be from the primary before it is in doubt.
// Members publish their positions at different moments, so a small gap says nothing.
const doubtfulGap = 1 << 20

// Members reads one Patroni cluster out of its pods and the ConfigMaps or Endpoints that hold its
// state. The objects may have any scope and any labels, and come in any order. It is pure.
//
// A replica counts as following if it runs on the primary's timeline, within 1 MiB of it. For any
// other running replica that is unknown, and Ask names the primary.
func Members(pods []*corev1.Pod, state []plan.Object) ha.Group {
	return interpret(ha.Evidence{Pods: pods, State: state})
}

func interpret(e ha.Evidence) ha.Group {
	state := sharedOf(e.State)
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

	primary, led := g.Primary()
	rules := state.election()
	for i := range g.Members {
		name, r := g.Members[i].Name, &g.Members[i].Report
		if led && r.Role == ha.Replica && published[name].running() {
			r.Following, r.Lag = follows(published[name], published[primary.Name])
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
			refresh(r, probed)
		}
	}
	return g
}

// follows compares what a running replica and the primary have published. It never says No: only
// the primary can tell a replica that is catching up from one that is stranded.
func follows(replica, primary status) (following ha.Fact, lag *int64) {
	// Positions on different timelines cannot be compared: a diverged replica may well be "ahead".
	if replica.Timeline == 0 || replica.Timeline != primary.Timeline || replica.Position == nil || primary.Position == nil {
		return ha.Unknown, nil
	}
	gap := *primary.Position - *replica.Position
	lag = new(max(gap, 0))
	if max(gap, -gap) > doubtfulGap || replica.receivesNothing() {
		return ha.Unknown, lag
	}
	return ha.Yes, lag
}

// refresh prefers a member's answer to its annotation, which may be a whole loop_wait old.
func refresh(r *ha.Report, probed ha.Report) {
	if r.Err = probed.Err; r.Err == "" {
		r.Role, r.HasData, r.Followers = probed.Role, probed.HasData, probed.Followers
		r.NeedsRestart = probed.NeedsRestart
		r.Epoch = cmp.Or(probed.Epoch, r.Epoch)
	}
}
