package etcd

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/ha"
)

// interpret relies on probes alone, because etcd publishes nothing to Kubernetes.
func interpret(e ha.Evidence) ha.Group {
	var g ha.Group
	for _, r := range e.Reports {
		g.Epoch = max(g.Epoch, r.Epoch)
	}
	for _, pod := range e.Pods {
		m := ha.MemberOf(pod)
		m.Report = e.Reports[pod.Name]
		switch {
		case m.Report.Epoch == 0: // it has not answered
			m.Report.CanLead = ha.No
		case m.Report.Epoch < g.Epoch:
			// The member has missed an election, so its role and member list are stale.
			m.Report = ha.Report{Serving: m.Report.Serving, Following: ha.No, CanLead: ha.No}
		case m.Report.Role == ha.Primary:
			g.Roster = m.Report.Roster
		}
		if pod.Status.Phase == corev1.PodRunning && !m.Terminating {
			g.Ask = append(g.Ask, pod.Name)
		}
		g.Members = append(g.Members, m)
	}
	return g
}

// probe asks a member for its status. It takes the member list only from the leader, which is the
// first to know of a change.
//
// It never reports that a member serves. The readiness probe goes through the Raft log, and so proves more
// than a status can.
func probe(ctx context.Context, c ha.Conn, member string) (ha.Report, error) {
	g := gateway{c, member}
	s, err := g.status(ctx)
	switch {
	case err != nil:
		return ha.Report{}, err
	case s.Leader == "":
		return ha.Report{Epoch: s.Term, Serving: ha.No, CanLead: ha.No}, nil
	case s.IsLearner: // it has no vote, and is promoted as soon as it has the data
		return ha.Report{Epoch: s.Term, Role: ha.Replica, Copying: true, CanLead: ha.No}, nil
	case !s.isLeader():
		return probeFollower(ctx, g, s)
	}
	peers, err := g.peers(ctx)
	if err != nil {
		return ha.Report{}, err
	}
	r := ha.Report{Epoch: s.Term, Role: ha.Primary, Roster: map[string]ha.Standing{}}
	for name, p := range peers {
		if r.Roster[name] = ha.Joined; p.IsLearner {
			r.Roster[name] = ha.Admitted
		}
	}
	return r, nil
}

// probeFollower checks a follower against the leader's live position. A status names the leader for as long
// as its heartbeats arrive, even if the member has stopped applying the log.
func probeFollower(ctx context.Context, g gateway, before status) (ha.Report, error) {
	r := ha.Report{Epoch: before.Term, Role: ha.Replica, Following: ha.Yes, InSync: ha.Yes, CanLead: ha.Yes}
	if g.catchUp(ctx) == nil {
		return r, nil
	}
	after, err := g.status(ctx)
	if err != nil {
		return ha.Report{}, err
	}
	// One that has applied anything meanwhile only lags.
	r.Following, r.InSync = ha.FactOf(after.Applied > before.Applied), ha.No
	return r, nil
}
