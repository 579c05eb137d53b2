package zookeeper

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/ballast-k8s/ballast/ha"
)

const (
	// catchUpTime is how long a follower has to reach the leader's position. It is half of a probe's time.
	catchUpTime = 1500 * time.Millisecond
	catchUpPoll = 50 * time.Millisecond
)

// followers checks every other member that looks up against a position just read from the leader. The
// leader itself tells only how many followers it has, and notices a stalled one no sooner than they do.
func followers(ctx context.Context, c ha.Conn, leader string, position zxid) map[string]ha.Report {
	ctx, cancel := context.WithTimeout(ctx, catchUpTime)
	defer cancel()
	var (
		reports = map[string]ha.Report{}
		mu      sync.Mutex
		checks  sync.WaitGroup
	)
	for _, pod := range c.Pods {
		if pod.Name == leader || !ha.MemberOf(pod).Up() {
			continue
		}
		checks.Go(func() {
			r := awaitPosition(ctx, c, pod.Name, position)
			mu.Lock()
			defer mu.Unlock()
			reports[pod.Name] = r
		})
	}
	checks.Wait()
	return reports
}

// awaitPosition asks a member until it has reached the position, or the time is up. One that has moved by
// then only lags. One that has not is stalled, though it still calls itself a follower.
func awaitPosition(ctx context.Context, c ha.Conn, member string, position zxid) ha.Report {
	first, err := status(ctx, c, member)
	behind := ha.Report{Following: ha.No, InSync: ha.No}
	switch {
	case errors.Is(err, errNoQuorum):
		return behind
	case err != nil:
		return ha.Report{Err: err.Error()}
	}
	for now := first; !now.zxid.reached(position); {
		behind.Following, behind.Lag = ha.FactOf(now.zxid > first.zxid), now.zxid.behind(position)
		select {
		case <-ctx.Done():
			return behind
		case <-time.After(catchUpPoll):
		}
		if now, err = status(ctx, c, member); err != nil {
			return behind
		}
	}
	return ha.Report{Following: ha.Yes, InSync: ha.Yes, Lag: new(int64)}
}

// behind returns how many transactions a position lacks, which is unknown across epochs.
func (z zxid) behind(position zxid) *int64 {
	if z.epoch() != position.epoch() {
		return nil
	}
	return new(int64(position - z))
}

// reached allows for a new leader, which reports the start of its epoch until the first write. No
// transaction has that position, so its followers go on reporting one of an earlier epoch.
func (z zxid) reached(position zxid) bool { return z >= position || uint32(position) == 0 }
