package zookeeper_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/google/go-cmp/cmp"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/plan"
)

func TestJoinAndLeave(t *testing.T) {
	looks := []string{"auth digest super:" + site(nil).Names().InternalSecret() + "/super-password", "get /zookeeper/config"}
	sets := func(ordinals ...int) []string {
		var lines []string
		for _, o := range ordinals {
			lines = append(lines, fmt.Sprintf("server.%d=store-zookeeper-%d.store-zookeeper-headless:2888:3888:participant;0.0.0.0:2181", o+1, o))
		}
		return []string{looks[0], looks[1], "reconfig + - =" + strings.Join(lines, ",") + " from 100000000"}
	}
	for name, c := range map[string]struct {
		call    func(context.Context, ha.Conn, plan.Call) error
		member  string
		want    []string
		wantErr string
	}{
		"a newcomer joins":       {call: engine.Join, member: m3, want: sets(0, 1, 2, 3)},
		"a join is repeated":     {call: engine.Join, member: m2, want: looks},
		"a follower leaves":      {call: engine.Leave, member: m2, want: sets(0, 1)},
		"the leader leaves":      {call: engine.Leave, member: m1, want: sets(0, 2)},
		"a leave is repeated":    {call: engine.Leave, member: m3, want: looks},
		"another's pod joins":    {call: engine.Join, member: "other-zookeeper-0", wantErr: "is not a member of store-zookeeper"},
		"no pod's name is given": {call: engine.Leave, member: "store-zookeeper", wantErr: "is not a member of store-zookeeper"},
	} {
		t.Run(name, func(t *testing.T) {
			leads := leader(t)
			wantError(t, c.call(t.Context(), connect(follower(t), leads, follower(t), follower(t)), plan.Call{Member: c.member}), c.wantErr)
			if diff := cmp.Diff(c.want, leads.heard()); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestAMemberWithoutTheDataGetsNoVote(t *testing.T) {
	leads := leader(t)
	c := connect(leads, follower(t), follower(t), &server{srvr: notServing})
	wantError(t, engine.Join(t.Context(), c, plan.Call{Member: m3}), m3+" is not part of a quorum")
	c.Pods[3].Status.Conditions = nil // while it starts, that is nothing to report
	wantError(t, engine.Join(t.Context(), c, plan.Call{Member: m3}), "")
	if got := leads.heard(); len(got) > 0 {
		t.Errorf("the leader heard %q", got)
	}
}

func TestAFailedReconfigurationSaysWhy(t *testing.T) {
	leave := plan.Call{Member: m2}
	wantError(t, engine.Leave(t.Context(), connect(follower(t), nil), leave), "no member is the leader")

	outdated := leader(t)
	outdated.refusal = -103
	if err := engine.Leave(t.Context(), connect(outdated), leave); !errors.Is(err, zk.ErrBadVersion) {
		t.Errorf("got %v, want %v", err, zk.ErrBadVersion)
	}

	silent := leader(t)
	silent.silentOn = "session"
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if err := engine.Leave(ctx, connect(silent), leave); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want %v", err, context.DeadlineExceeded)
	}
}
