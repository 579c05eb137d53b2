package zookeeper_test

import (
	"context"
	"errors"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ballast-k8s/ballast/ha"
)

func TestProbe(t *testing.T) {
	leads, follows, conf := read(t, "leader-srvr.txt"), read(t, "follower-srvr.txt"), read(t, "leader-conf.txt")
	primary := func(roster map[string]ha.Standing) ha.Report {
		return ha.Report{Role: ha.Primary, Serving: ha.Yes, HasData: ha.Yes, Epoch: 1, Roster: roster, Followers: map[string]ha.Report{}}
	}
	for name, c := range map[string]struct {
		srvr, conf string
		want       ha.Report
		wantErr    string
	}{
		"the leader":  {srvr: leads, conf: conf, want: primary(map[string]ha.Standing{m0: ha.Joined, m1: ha.Joined, m2: ha.Joined})},
		"a follower":  {srvr: follows, want: ha.Report{Role: ha.Replica, Serving: ha.Yes, HasData: ha.Yes, Following: ha.Yes, CanLead: ha.Yes}},
		"an observer": {srvr: "Zxid: 0x300000007\r\nMode: observer\r\n", want: ha.Report{Role: ha.Replica, Serving: ha.Yes, HasData: ha.Yes, Following: ha.Yes, CanLead: ha.No, Epoch: 3}},
		"a roster with an observer and a stranger": {
			srvr: leads, conf: "server.1=a:1:2:participant\nserver.2=b:1:2:observer\nserver.900=c:1:2:observer\nversion=0",
			want: primary(map[string]ha.Standing{m0: ha.Joined, m1: ha.Admitted}),
		},
		"no quorum":                 {srvr: notServing, want: ha.Report{Serving: ha.No}},
		"no position":               {srvr: "Mode: follower\n", wantErr: "Mode: follower"},
		"a server on its own":       {srvr: "Mode: standalone\n", wantErr: "Mode: standalone"},
		"a read-only server":        {srvr: "Mode: read-only\n", wantErr: "not part of a quorum"},
		"no answer":                 {wantErr: `answered ""`},
		"conf is not allowed":       {srvr: leads, conf: "conf is not executed because it is not in the whitelist.\n", wantErr: "no membership"},
		"a roster that is cut off":  {srvr: leads, conf: strings.Split(conf, "server.3")[0], wantErr: "no membership"},
		"a server without a number": {srvr: leads, conf: "server.x=a\nversion=1", wantErr: `"server.x=a" has an invalid server ID`},
		"a garbled version":         {srvr: leads, conf: "server.1=a\nversion=-1", wantErr: "has an invalid version"},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := engine.Probe(t.Context(), connect(&server{srvr: c.srvr, conf: c.conf}), m0)
			wantError(t, err, c.wantErr)
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if (err == nil) != (text == "") || err != nil && !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want %q", err, text)
	}
}

func TestProbeOfAMemberOutOfReach(t *testing.T) {
	c := connect(nil, follower(t))
	c.Pods[1].Status.PodIP = ""
	for member, want := range map[string]string{m0: "connection refused", m1: m1 + " has no address", m2: m2 + " has no address"} {
		_, err := engine.Probe(t.Context(), c, member)
		wantError(t, err, want)
	}
}

func TestProbeEndsWithItsContext(t *testing.T) {
	for _, word := range []string{"srvr", "conf"} {
		s := leader(t)
		s.silentOn = word
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		if _, err := engine.Probe(ctx, connect(s), m0); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("with no answer to %s, got %v", word, err)
		}
		cancel()
	}
}

// Whatever a member answers, it has a role, does not serve, or the probe fails. A roster that is cut short
// is never taken for a smaller one, or members would be told to join that have a vote already.
func FuzzProbe(f *testing.F) {
	conf := read(f, "leader-conf.txt")
	for _, cut := range []int{0, strings.Index(conf, "server.3"), len(conf) - 3} {
		f.Add(read(f, "leader-srvr.txt"), conf, uint(cut))
	}
	f.Add(read(f, "follower-srvr.txt"), "", uint(0))
	f.Add(notServing, notServing, uint(9))
	f.Add("Zxid: 0xffffffffffffffff\nMode: leader", "server.-1=\nserver.254=:observer\nversion=7fffffffffffffff", uint(20))
	f.Fuzz(func(t *testing.T, srvr, conf string, cut uint) {
		whole, err := engine.Probe(t.Context(), connect(&server{srvr: srvr, conf: conf}), m0)
		if err != nil {
			if len(err.Error()) > 4<<10 {
				t.Errorf("the error has %d bytes, and goes into a status", len(err.Error()))
			}
			return
		}
		if (whole.Role == "") != (whole.Serving == ha.No) || whole.Epoch < 0 || (whole.Role == ha.Primary) != (whole.Roster != nil) {
			t.Errorf("got %+v", whole)
		}
		if whole.Role == ha.Primary && !strings.Contains(srvr, "Mode: leader") {
			t.Error("it leads without having said so")
		}
		part, err := engine.Probe(t.Context(), connect(&server{srvr: srvr, conf: conf[:cut%uint(len(conf)+1)]}), m0)
		if err == nil && !maps.Equal(part.Roster, whole.Roster) {
			t.Errorf("a part gives %v, and the whole %v", part.Roster, whole.Roster)
		}
	})
}

func TestOnlyASoleReadyLeaderGivesTheRoster(t *testing.T) {
	roster := map[string]ha.Standing{m0: ha.Joined, m1: ha.Joined}
	leads := ha.Report{Role: ha.Primary, Epoch: 4, Roster: roster}
	pods := connect(nil, nil, nil).Pods
	pods[2].Status.Conditions = nil
	for name, c := range map[string]struct {
		reports map[string]ha.Report
		want    map[string]ha.Standing
	}{
		"no reports yet":       {},
		"one leader":           {map[string]ha.Report{m1: leads}, roster},
		"two leaders":          {map[string]ha.Report{m0: leads, m1: leads}, nil},
		"a leader not ready":   {map[string]ha.Report{m2: leads}, nil},
		"a follower's account": {map[string]ha.Report{m0: {Role: ha.Replica, Roster: roster}}, nil},
	} {
		g := engine.Interpret(ha.Evidence{Site: site(nil), Pods: pods, Reports: c.reports})
		if diff := cmp.Diff(c.want, g.Roster) + cmp.Diff([]string{m0, m1}, g.Ask); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}
