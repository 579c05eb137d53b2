package redis

import (
	"context"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/ballast-k8s/ballast/ha"
)

const (
	// catchUpTime is how long a replica has to reach the primary's offset. It is half of a probe's time.
	catchUpTime = 1500 * time.Millisecond
	// A server reads from its primary in the same loop in which it answers. One that keeps answering for
	// stallTime without any progress has stalled.
	stallTime = 500 * time.Millisecond
	// A replica acknowledges once a second. After silentSeconds without that, it counts as stalled.
	silentSeconds = 4
)

// probe asks a member's server about itself, and the primary about its replicas too. The password is in
// a Secret that Ballast watches anyway, so a probe makes no request to the API server.
func probe(ctx context.Context, c ha.Conn, member string) (ha.Report, error) {
	server, err := connect(ctx, c, member, redisProcess)
	if err != nil {
		return ha.Report{}, err
	}
	defer server.close()
	info, err := server.info(ctx)
	if err != nil {
		return ha.Report{}, err
	}
	if info["role"] == "slave" {
		return replicaReport(info), nil
	}
	return ha.Report{Role: ha.Primary, Serving: ha.FactOf(info["loading"] == "0"), HasData: ha.Yes, Followers: followers(ctx, c, info)}, nil
}

// replicaReport returns what a replica knows. An open link does not show that writes arrive, so only the
// primary's probe can say that it is replicating. takeRole explains the priority and the announcement.
func replicaReport(info fields) ha.Report {
	linked, synchronized := info["master_link_status"] == "up", info["slave_priority"] != "0"
	r := ha.Report{
		Role:    ha.Replica,
		Serving: ha.FactOf(info["loading"] == "0"),
		HasData: ha.FactOf(info["replica_announced"] != "0"),
		Copying: info["master_sync_in_progress"] == "1" || linked && !synchronized,
		CanLead: ha.FactOf(synchronized),
	}
	if !linked && !r.Copying {
		r.Following = ha.No
	}
	return r
}

var linkName = regexp.MustCompile(`^slave\d+$`)

// links returns the primary's connections to members, by member. A pod that vanished leaves its
// connection behind for a minute, so of two with one name, the one that was heard from last counts.
func links(site ha.Site, primary fields) map[string]fields {
	all := map[string]fields{}
	for name, text := range primary {
		link := split(text, ",", "=")
		member, ours := strings.CutSuffix(link["ip"], "."+site.Domain())
		if !ours || !linkName.MatchString(name) {
			continue
		}
		if other, twice := all[member]; !twice || link.number("lag") < other.number("lag") {
			all[member] = link
		}
	}
	return all
}

// followers compares every replica with the offset that the primary has just reported.
func followers(ctx context.Context, c ha.Conn, primary fields) map[string]ha.Report {
	ctx, cancel := context.WithTimeout(ctx, catchUpTime)
	defer cancel()
	var (
		mu      sync.Mutex
		asking  sync.WaitGroup
		reports = map[string]ha.Report{}
	)
	for member, link := range links(c.Site, primary) {
		asking.Go(func() {
			r := follower(ctx, c, member, link, primary)
			mu.Lock()
			defer mu.Unlock()
			reports[member] = r
		})
	}
	asking.Wait()
	return reports
}

// follower asks the replica itself for its offset, because the one that the primary lists is up to a
// second old. It goes on asking until the replica has caught up, has stalled, or is out of time.
func follower(ctx context.Context, c ha.Conn, member string, link, primary fields) ha.Report {
	target := primary.number("master_repl_offset")
	behind := func(following ha.Fact, offset int64) ha.Report {
		return ha.Report{Role: ha.Replica, Following: following, InSync: ha.No, Lag: new(max(target-offset, 0))}
	}
	switch {
	case link["state"] != "online":
		return ha.Report{Role: ha.Replica, Copying: true, InSync: ha.No}
	case link.number("lag") >= silentSeconds:
		return behind(ha.No, link.number("offset"))
	}
	replica, err := connect(ctx, c, member, redisProcess)
	if err != nil {
		return ha.Report{Role: ha.Replica, Err: err.Error()}
	}
	defer replica.close()

	info, err := replica.info(ctx)
	if err != nil {
		return ha.Report{Role: ha.Replica, Err: err.Error()}
	}
	first, began := info.number("slave_repl_offset"), time.Now()
	for {
		offset := info.number("slave_repl_offset")
		switch {
		case replicaReport(info).Copying:
			return ha.Report{Role: ha.Replica, Copying: true, InSync: ha.No}
		// Offsets can be compared only within one replication ID.
		case info["master_link_status"] != "up" || info["master_replid"] != primary["master_replid"]:
			return ha.Report{Role: ha.Replica, Following: ha.No, InSync: ha.No}
		case offset >= target:
			return ha.Report{Role: ha.Replica, Following: ha.Yes, InSync: ha.Yes, Lag: new(int64(0))}
		case offset == first && time.Since(began) >= stallTime:
			return behind(ha.No, offset)
		}
		pause(ctx)
		if info, err = replica.info(ctx); err != nil {
			return behind(ha.FactOf(offset > first), offset)
		}
	}
}
