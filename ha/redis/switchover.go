package redis

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

const (
	// syncTime is how long the primary pauses writes for the successor to acknowledge them all. After that
	// it takes writes again by itself, so an operator that dies leaves no pause behind.
	syncTime = 2 * time.Second
	// handOverTime also covers the exchange of roles, for which Redis has no time limit of its own.
	handOverTime = 3500 * time.Millisecond
	// redirectTime limits how long a third member that hangs can delay the move of the Service.
	redirectTime = time.Second
)

// switchover uses Redis's FAILOVER command, and then tells Sentinel of the result.
//
// FAILOVER pauses writes until the successor has them all, and demotes the primary before it promotes
// the successor. Sentinel's own failover does neither, and chooses the replica itself.
func switchover(ctx context.Context, c ha.Conn, call plan.Call) error {
	primary, err := connect(ctx, c, call.Member, redisProcess)
	if err != nil {
		return err
	}
	defer primary.close()
	info, err := primary.info(ctx)
	if err != nil || info["role"] != "master" {
		return err
	}
	sentinel, err := connect(ctx, c, call.Successor, sentinelProcess)
	if err != nil {
		return fmt.Errorf("reach the successor's Sentinel: %w", err)
	}
	defer sentinel.close()
	epoch, err := confirmPrimary(ctx, c.Site, sentinel, call.Member)
	if err != nil {
		return err
	}
	if err := handOver(ctx, c.Site, primary, call.Successor); err != nil {
		return err
	}
	err = announce(ctx, c.Site, sentinel, call, epoch+1)
	redirect(ctx, c, call)
	// Clients that stayed connected would go on writing to what is now a replica.
	_, killErr := primary.do(ctx, "CLIENT", "KILL", "TYPE", "normal")
	return errors.Join(err, killErr)
}

// confirmPrimary returns the epoch of a Sentinel's configuration, if that names the member as the primary
// and is not about to change.
func confirmPrimary(ctx context.Context, site ha.Site, sentinel client, member string) (int64, error) {
	reply, err := sentinel.do(ctx, "SENTINEL", "MASTER", site.Names().Workload())
	if err != nil {
		return 0, err
	}
	view := fields{}
	for pair := range slices.Chunk(reply, 2) {
		view[pair[0]] = pair[len(pair)-1]
	}
	switch {
	case view["ip"] != host(site, member):
		return 0, fmt.Errorf("the Sentinel of %s takes %.300q for the primary, not %s", sentinel.member, view["ip"], member)
	case view["flags"] != "master":
		return 0, fmt.Errorf("the Sentinel of %s may be about to replace %s: its flags are %.100q", sentinel.member, member, view["flags"])
	}
	return view.number("config-epoch"), nil
}

// handOver returns nil once the primary has become a replica of the successor.
func handOver(ctx context.Context, site ha.Site, primary client, successor string) error {
	_, err := primary.do(ctx, "FAILOVER", "TO", host(site, successor), strconv.Itoa(primary.ports.redis), "TIMEOUT", strconv.FormatInt(syncTime.Milliseconds(), 10))
	if err != nil {
		return err
	}
	for deadline := time.Now().Add(handOverTime); ; pause(ctx) {
		info, err := primary.info(ctx)
		over := info["master_failover_state"] == "no-failover"
		switch {
		case err != nil:
			return err
		case over && info["master_host"] == host(site, successor):
			return nil
		case over:
			return fmt.Errorf("%s did not catch up with %s within %s", successor, primary.member, syncTime)
		case time.Now().After(deadline):
			// Should the successor promote itself after all, Sentinel makes it a replica again.
			_, err := primary.do(ctx, "FAILOVER", "ABORT")
			return errors.Join(fmt.Errorf("%s did not take over from %s within %s", successor, primary.member, handOverTime), err)
		}
	}
}

// announce gives the successor's Sentinel the new configuration, in the message with which Sentinels
// tell each other of a failover. The higher epoch makes all of them adopt it. Without it they would
// find that their primary has become a replica, and fail over to a member of their own choice.
func announce(ctx context.Context, site ha.Site, sentinel client, call plan.Call, epoch int64) error {
	hello := fmt.Sprintf("%s,%d,%s,%d,%s,%s,%d,%d",
		host(site, call.Member), sentinel.ports.sentinel, sentinelID(call.Member), epoch,
		site.Names().Workload(), host(site, call.Successor), sentinel.ports.redis, epoch)
	_, err := sentinel.do(ctx, "PUBLISH", "__sentinel__:hello", hello)
	return err
}

// sentinelID returns the ID that a member's Sentinel is configured with.
func sentinelID(member string) string {
	_, ordinal, _ := topology.Ordinal(member)
	return fmt.Sprintf("%040d", ordinal)
}

// redirect points the other replicas at the successor. One that misses this goes on replicating through
// the old primary until Sentinel corrects it, so a failure here is not the switchover's.
func redirect(ctx context.Context, c ha.Conn, call plan.Call) {
	ctx, cancel := context.WithTimeout(ctx, redirectTime)
	defer cancel()
	var telling sync.WaitGroup
	for _, pod := range c.Pods {
		if pod.Name == call.Member || pod.Name == call.Successor {
			continue
		}
		telling.Go(func() {
			if replica, err := connect(ctx, c, pod.Name, redisProcess); err == nil {
				defer replica.close()
				_, _ = replica.do(ctx, "REPLICAOF", host(c.Site, call.Successor), strconv.Itoa(replica.ports.redis))
			}
		})
	}
	telling.Wait()
}
