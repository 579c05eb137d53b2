package redis_test

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ballast-k8s/ballast/ha"
)

// probe gives the engine as long as Ballast does, on a clock that skips ahead.
func probe(t *testing.T, member string, servers map[string]answers) (r ha.Report, err error) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
		defer cancel()
		r, err = engine.Probe(ctx, (&network{servers: servers}).conn(), member)
	})
	return r, err
}

func TestAReplicaReportsItself(t *testing.T) {
	const down, unsynchronized, empty = "master_link_status:down", "slave_priority:0", "replica_announced:0"
	for name, c := range map[string]struct {
		lines []string
		want  ha.Report
	}{
		"linked":           {nil, ha.Report{Serving: ha.Yes, HasData: ha.Yes, CanLead: ha.Yes}},
		"cut off":          {[]string{down}, ha.Report{Serving: ha.Yes, HasData: ha.Yes, CanLead: ha.Yes, Following: ha.No}},
		"restarted":        {[]string{down, unsynchronized}, ha.Report{Serving: ha.Yes, HasData: ha.Yes, CanLead: ha.No, Following: ha.No}},
		"empty":            {[]string{down, unsynchronized, empty}, ha.Report{Serving: ha.Yes, HasData: ha.No, CanLead: ha.No, Following: ha.No}},
		"loading its copy": {[]string{down, "master_sync_in_progress:1", "loading:1"}, ha.Report{Serving: ha.No, HasData: ha.Yes, CanLead: ha.Yes, Copying: true}},
		"saving its copy":  {[]string{unsynchronized}, ha.Report{Serving: ha.Yes, HasData: ha.Yes, CanLead: ha.No, Copying: true}},
	} {
		got, err := probe(t, m1, map[string]answers{m1 + ":6379": {"INFO": {info(t, "replica", c.lines...)}}})
		wantError(t, err, "")
		c.want.Role = ha.Replica
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func link(slot int, member, state string, lag int) string {
	return fmt.Sprintf("slave%d:ip=%s%s,port=6379,state=%s,offset=400,lag=%d", slot, member, domain, state, lag)
}

func TestThePrimaryComparesEachReplicaWithItsLiveOffset(t *testing.T) {
	at := func(offset int, lines ...string) string {
		return info(t, "replica", append(lines, fmt.Sprint("slave_repl_offset:", offset))...)
	}
	online := link(0, m1, "online", 0)
	inSync := ha.Report{Following: ha.Yes, InSync: ha.Yes, Lag: new(int64(0))}
	for name, c := range map[string]struct {
		link    string
		replica []string
		want    ha.Report
	}{
		"level":                  {online, []string{at(1000)}, inSync},
		"past it":                {online, []string{at(1200)}, inSync},
		"catching up in time":    {online, []string{at(500), at(900), at(1000)}, inSync},
		"lagging":                {online, []string{at(500), at(900)}, ha.Report{Following: ha.Yes, InSync: ha.No, Lag: new(int64(100))}},
		"stalled one byte short": {online, []string{at(999)}, ha.Report{Following: ha.No, InSync: ha.No, Lag: new(int64(1))}},
		"silent":                 {link(0, m1, "online", 9), []string{""}, ha.Report{Following: ha.No, InSync: ha.No, Lag: new(int64(600))}},
		"just frozen":            {online, []string{""}, ha.Report{Err: "send INFO to cache-redis-1: context deadline exceeded"}},
		"on another history":     {online, []string{at(5000, "master_replid:other")}, ha.Report{Following: ha.No, InSync: ha.No}},
		"disconnected":           {online, []string{at(1000, "master_link_status:down")}, ha.Report{Following: ha.No, InSync: ha.No}},
		"receiving a copy":       {link(0, m1, "wait_bgsave", 0), []string{""}, ha.Report{Copying: true, InSync: ha.No}},
		"saving its copy":        {online, []string{at(1000, "slave_priority:0")}, ha.Report{Copying: true, InSync: ha.No}},
	} {
		got, err := probe(t, m0, map[string]answers{
			m0 + ":6379": {"INFO": {info(t, "primary", "master_repl_offset:1000", c.link, link(1, m2, "online", 1))}},
			m1 + ":6379": {"INFO": c.replica},
			m2 + ":6379": {"INFO": {at(1000)}},
		})
		wantError(t, err, "")
		other := inSync
		c.want.Role, other.Role = ha.Replica, ha.Replica
		want := ha.Report{Role: ha.Primary, Serving: ha.Yes, HasData: ha.Yes, Followers: map[string]ha.Report{m1: c.want, m2: other}}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestOnlyMembersLiveConnectionsCount(t *testing.T) {
	followers := func(links ...string) map[string]ha.Report {
		got, err := probe(t, m0, map[string]answers{
			m0 + ":6379": {"INFO": {info(t, "primary", append(links, "master_repl_offset:0")...)}},
			m1 + ":6379": {"INFO": {info(t, "replica")}},
		})
		wantError(t, err, "")
		return got.Followers
	}
	if got := followers(link(0, m1, "online", 40), link(1, m1, "online", 0)); len(got) != 1 || got[m1].InSync != ha.Yes {
		t.Errorf("with a connection left by an earlier pod: %+v", got)
	}
	if got := followers("slave0:ip=192.0.2.1,state=online", "slave1:ip=192.0.2.2,state=online"); got == nil || len(got) != 0 {
		t.Errorf("with replicas that are no members: %#v", got)
	}
}

func TestNoAnswerIsAnError(t *testing.T) {
	for want, server := range map[string]answers{
		"connect to cache-redis-0: dial [2001:db8::1]:6379: connection refused": nil,
		"send AUTH to cache-redis-0: context deadline exceeded":                 {"AUTH": {""}},
		"send INFO to cache-redis-0: context deadline exceeded":                 {"INFO": {"$100\r\nrole:master"}},
		"send AUTH to cache-redis-0: WRONGPASS invalid":                         {"AUTH": {"-WRONGPASS invalid username-password pair\r\n"}},
		`not from Redis: "HTTP/1.1 400`:                                         {"AUTH": {"HTTP/1.1 400 Bad Request\r\n"}},
		`not from Redis: "$9999999999`:                                          {"INFO": {"$9999999999\r\n"}},
		`unknown role ""`:                                                       {"INFO": {"$-1\r\n"}},
	} {
		_, err := probe(t, m0, map[string]answers{m0 + ":6379": server})
		wantError(t, err, want)
	}
	_, err := probe(t, "cache-redis-3", nil)
	wantError(t, err, "cache-redis-3 has no address")
}
