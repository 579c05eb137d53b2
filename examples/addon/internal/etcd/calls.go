package etcd

import (
	"context"
	"errors"
	"fmt"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/plan"
)

// Each call checks the current state before it acts, so repeating it does nothing. etcd itself
// refuses a change that would lose the quorum, or a promotion that comes too early. Ballast then
// calls again.

// admit adds a learner. It has no vote, so the quorum is safe even if it never starts.
func admit(ctx context.Context, c ha.Conn, call plan.Call) error {
	leader, peers, err := findLeader(ctx, c)
	if _, listed := peers[call.Member]; err != nil || listed {
		return err
	}
	return leader.post(ctx, "cluster/member/add", fields{"peerURLs": []string{peerURL(c.Site, call.Member)}, "isLearner": true}, nil)
}

func join(ctx context.Context, c ha.Conn, call plan.Call) error {
	leader, peers, err := findLeader(ctx, c)
	if err != nil || !peers[call.Member].IsLearner {
		return err
	}
	return leader.post(ctx, "cluster/member/promote", fields{"ID": peers[call.Member].ID}, nil)
}

func leave(ctx context.Context, c ha.Conn, call plan.Call) error {
	leader, peers, err := findLeader(ctx, c)
	if _, listed := peers[call.Member]; err != nil || !listed {
		return err
	}
	return leader.post(ctx, "cluster/member/remove", fields{"ID": peers[call.Member].ID}, nil)
}

// switchover loses no write: the leader brings its successor up to date before it steps down.
func switchover(ctx context.Context, c ha.Conn, call plan.Call) error {
	leader, peers, err := findLeader(ctx, c)
	if err != nil || leader.member != call.Member {
		return err
	}
	successor, listed := peers[call.Successor]
	if !listed {
		return fmt.Errorf("%s is not in etcd's member list", call.Successor)
	}
	return leader.post(ctx, "maintenance/transfer-leadership", fields{"targetID": successor.ID}, nil)
}

func findLeader(ctx context.Context, c ha.Conn) (gateway, map[string]peer, error) {
	errs := []error{errors.New("no member reports that it is the leader")}
	for _, pod := range c.Pods {
		g := gateway{c, pod.Name}
		s, err := g.status(ctx)
		if err == nil && s.isLeader() {
			peers, err := g.peers(ctx)
			return g, peers, err
		}
		errs = append(errs, err)
	}
	return gateway{}, nil, errors.Join(errs...)
}
