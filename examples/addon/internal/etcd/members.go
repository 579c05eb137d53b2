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
		case m.Report.Epoch == 0 || m.Report.Epoch < g.Epoch:
			// The member did not answer or has missed an election, so its role and member list are stale.
			m.Report = ha.Report{CanLead: ha.No, Err: m.Report.Err}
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
func probe(ctx context.Context, c ha.Conn, member string) (ha.Report, error) {
	g := gateway{c, member}
	s, err := g.status(ctx)
	switch {
	case err != nil:
		return ha.Report{}, err
	case s.Leader == "":
		return ha.Report{Epoch: s.Term, CanLead: ha.No}, nil
	case !s.isLeader():
		return ha.Report{Epoch: s.Term, Role: ha.Replica, Following: ha.Yes, CanLead: ha.FactOf(!s.IsLearner)}, nil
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
