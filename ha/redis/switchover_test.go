package redis_test

import (
	"maps"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ballast-k8s/ballast/plan"
)

func TestSwitchover(t *testing.T) {
	view := func(primary, flags string) answers {
		return answers{"SENTINEL": {"*6\r\n" + bulk("ip") + bulk(primary+domain) + bulk("flags") + bulk(flags) + bulk("config-epoch") + bulk("7")}}
	}
	const (
		primary, third, sentinel = m0 + ":6379", m1 + ":6379", m2 + ":26379"

		ask      = sentinel + " SENTINEL MASTER cache-redis"
		failover = primary + " FAILOVER TO " + m2 + domain + " 6379 TIMEOUT 2000"
		announce = sentinel + " PUBLISH __sentinel__:hello " + m0 + domain + ",26379,0000000000000000000000000000000000000000,8,cache-redis," + m2 + domain + ",6379,8"
		redirect = third + " REPLICAOF " + m2 + domain + " 6379"
		kill     = primary + " CLIENT KILL TYPE normal"
	)
	var (
		leading   = info(t, "primary")
		waiting   = info(t, "primary", "master_failover_state:waiting-for-sync")
		demoting  = info(t, "replica", "master_host:"+m2+domain, "master_failover_state:failover-in-progress")
		following = info(t, "replica", "master_host:"+m2+domain)
	)
	for name, c := range map[string]struct {
		servers  map[string]answers
		commands []string
		err      string
	}{
		"all is well":          {nil, []string{ask, failover, announce, redirect, kill}, ""},
		"a third member hangs": {map[string]answers{third: {"AUTH": {""}}}, []string{ask, failover, announce, kill}, ""},
		"it is over already":   {map[string]answers{primary: {"INFO": {following}}}, nil, ""},
		"the successor stalls": {
			map[string]answers{primary: {"INFO": {leading, waiting, leading}}}, []string{ask, failover},
			"cache-redis-2 did not catch up with cache-redis-0 within 2s",
		},
		"the successor hangs at the last moment": {
			map[string]answers{primary: {"INFO": {leading, demoting}}}, []string{ask, failover, primary + " FAILOVER ABORT"},
			"cache-redis-2 did not take over from cache-redis-0",
		},
		"the successor is not connected": {
			map[string]answers{primary: {"INFO": {leading}, "FAILOVER": {"-ERR FAILOVER target HOST and PORT is not a replica.\r\n"}}},
			[]string{ask, failover}, "is not a replica",
		},
		"Sentinel is down":           {map[string]answers{sentinel: nil}, nil, "reach the successor's Sentinel"},
		"Sentinel has failed over":   {map[string]answers{sentinel: view(m1, "master")}, []string{ask}, "for the primary, not cache-redis-0"},
		"Sentinel is about to do so": {map[string]answers{sentinel: view(m0, "s_down,master")}, []string{ask}, "about to replace cache-redis-0"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				n := &network{servers: map[string]answers{primary: {"INFO": {leading, waiting, demoting, following}}, third: {}, sentinel: view(m0, "master")}}
				maps.Copy(n.servers, c.servers)
				began := time.Now()
				wantError(t, engine.Switchover(t.Context(), n.conn(), plan.Call{Member: m0, Successor: m2}), c.err)
				if diff := cmp.Diff(c.commands, n.commands); diff != "" {
					t.Error(diff)
				}
				if took := time.Since(began); took > 4*time.Second {
					t.Errorf("it took %v, so Sentinel could take the paused primary for dead", took)
				}
			})
		})
	}
}
