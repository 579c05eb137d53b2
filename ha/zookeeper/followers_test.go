package zookeeper_test

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/ha"
)

func at(mode string, zxid uint64) string { return fmt.Sprintf("Zxid: %#x\nMode: %s\n", zxid, mode) }

// observe probes the members that the engine asks for, as Ballast does, and has it interpret the reports.
func observe(t *testing.T, c ha.Conn) ha.Group {
	e := ha.Evidence{Site: c.Site, Pods: c.Pods, Reports: map[string]ha.Report{}}
	for _, member := range engine.Interpret(e).Ask {
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
		r, err := engine.Probe(ctx, c, member)
		if cancel(); err != nil {
			r = ha.Report{Err: err.Error()}
		}
		e.Reports[member] = r
	}
	return engine.Interpret(e)
}

func TestAFollowerIsJudgedByTheLeadersPosition(t *testing.T) {
	type health struct {
		Up, CaughtUp      bool
		Following, InSync ha.Fact
	}
	const position = 0x2_0000_0010
	level := health{true, true, ha.Yes, ha.Yes}
	for name, c := range map[string]struct {
		position uint64
		follower *server
		want     health
		wantErr  bool
	}{
		"level":                {position, &server{srvr: at("follower", position)}, level, false},
		"ahead by now":         {position, &server{srvr: at("follower", position+5)}, level, false},
		"a moment behind":      {position, &server{srvr: at("follower", position-2), later: []string{at("follower", position)}}, level, false},
		"no write this epoch":  {0x2_0000_0000, &server{srvr: at("follower", 0x1_0000_0099)}, level, false},
		"lagging":              {position, &server{srvr: at("follower", position-9), later: []string{at("follower", position-8)}}, health{true, false, ha.Yes, ha.No}, false},
		"stalled":              {position, &server{srvr: at("follower", position-1)}, health{true, false, ha.No, ha.No}, false},
		"in an earlier epoch":  {position, &server{srvr: at("follower", 0x1_0000_0099)}, health{true, false, ha.No, ha.No}, false},
		"out of the quorum":    {position, &server{srvr: notServing}, health{false, false, ha.No, ha.No}, false},
		"frozen":               {position, &server{silentOn: "srvr"}, health{Up: true}, true},
		"refusing connections": {position, nil, health{Up: true}, true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				leads := &server{srvr: at("leader", c.position), conf: read(t, "leader-conf.txt")}
				g := observe(t, connect(leads, c.follower, &server{srvr: at("follower", c.position)}))
				m := g.Members[1]
				if diff := cmp.Diff(c.want, health{m.Up(), m.CaughtUp(), m.Report.Following, m.Report.InSync}); diff != "" || (m.Report.Err != "") != c.wantErr {
					t.Errorf("the error is %q:\n%s", m.Report.Err, diff)
				}
				if primary, _ := g.Primary(); primary.Name != m0 || primary.Report.Err != "" || !g.Members[2].CaughtUp() {
					t.Errorf("the other members suffer: %+v", g.Members)
				}
			})
		})
	}
}

func TestALeaderBesideABrokenSidecarIsStillTheLeader(t *testing.T) {
	c := connect(leader(t), follower(t))
	c.Pods[0].Spec.Containers = []corev1.Container{{Name: "zookeeper", ReadinessProbe: &corev1.Probe{}}, {Name: "metrics"}}
	c.Pods[0].Status.Conditions = nil
	c.Pods[0].Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "zookeeper", Ready: true}, {Name: "metrics"}}
	g := observe(t, c)
	if primary, _ := g.Primary(); primary.Name != m0 || g.Roster[m1] != ha.Joined {
		t.Errorf("%q leads, with the roster %v", primary.Name, g.Roster)
	}
}
