package patroni

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/ballast-k8s/ballast/ha"
)

const (
	// catchUpTime is how long a replica has to reach the primary's position. One that receives nothing
	// in that time has stalled.
	catchUpTime = 1500 * time.Millisecond
	// firstPause is the time between the first two questions to a replica. Each later pause is twice as long.
	firstPause = 25 * time.Millisecond
	// replicaTimeout bounds the questions to one replica, for a caller whose context does not.
	replicaTimeout = 8 * time.Second
)

// prober probes members. Without an inspector it needs no credentials.
type prober struct{ inspector *inspector }

// probe asks a member's REST API for its status. If the member is the primary, it then compares each
// replica with it.
func (p prober) probe(ctx context.Context, c ha.Conn, member string) (ha.Report, error) {
	s, err := fetchStatus(ctx, c, member)
	if err != nil {
		return ha.Report{}, fmt.Errorf("probe %s: %w", member, err)
	}
	if p.inspector == nil || c.Secret == nil || !s.running() || c.Site.Component.OwnTemplate || c.Rotation != nil {
		return reportOn(ctx, c, member, s), nil
	}
	inspection := p.inspector.begin(ctx, c, member, s)
	r := reportOn(ctx, c, member, s)
	r.Inspection = inspection()
	return r, nil
}

func reportOn(ctx context.Context, c ha.Conn, member string, s status) ha.Report {
	r := s.liveReport()
	if r.Role != ha.Primary {
		return r
	}
	reports := make([]ha.Report, len(c.Pods))
	var asking sync.WaitGroup
	for i, pod := range c.Pods {
		if pod.Name != member {
			asking.Go(func() { reports[i] = compare(ctx, c, s, pod.Name) })
		}
	}
	asking.Wait()
	r.Followers = map[string]ha.Report{}
	for i, pod := range c.Pods {
		if pod.Name != member {
			r.Followers[pod.Name] = reports[i]
		}
	}
	return r
}

// compare reports on a replica, given a status that the primary has just returned. An open stream proves
// nothing: a stalled replica keeps its own for wal_sender_timeout. So the replica itself must show that it
// has reached the primary's position, or at least that it advances.
//
// The report's CanLead is Yes only if the replica is in sync and the primary's commits wait for it.
func compare(ctx context.Context, c ha.Conn, primary status, replica string) ha.Report {
	stream, streaming := primary.streamTo(replica)
	if !streaming {
		return withoutStream(ctx, c, primary, replica)
	}
	ctx, cancel := context.WithTimeout(ctx, replicaTimeout)
	defer cancel()
	first, err := fetchStatus(ctx, c, replica)
	if err != nil {
		return ha.Report{Err: fmt.Sprintf("probe %s: %v", replica, err)}
	}
	last, waited := awaitPosition(ctx, c, replica, first, primary)

	r := followerReport(last)
	if !last.runningReplica() {
		return r
	}
	// Positions on different timelines cannot be compared: a diverged replica may well be "ahead".
	if last.Timeline == primary.Timeline {
		r.Lag = new(max(primary.livePosition()-last.livePosition(), 0))
	}
	switch {
	case last.reached(primary):
		r.Following, r.InSync = ha.Yes, ha.Yes
		if stream.SyncState == "sync" {
			r.CanLead = ha.Yes
		}
	case last.livePosition() > first.livePosition():
		r.Following = ha.Yes
	case !waited:
		r.Following = ha.Unknown
	}
	return r
}

// awaitPosition asks a replica again until it has reached the primary's position, and returns its last
// answer. waited says that the answers span all of catchUpTime.
func awaitPosition(ctx context.Context, c ha.Conn, replica string, first, primary status) (last status, waited bool) {
	last, deadline := first, time.Now().Add(catchUpTime)
	for pause := firstPause; last.runningReplica() && !last.reached(primary) && !waited; pause *= 2 {
		select {
		case <-ctx.Done():
			return last, false
		case <-time.After(min(pause, time.Until(deadline))):
		}
		asked := time.Now()
		next, err := fetchStatus(ctx, c, replica)
		if err != nil {
			return last, false
		}
		last, waited = next, !asked.Before(deadline)
	}
	return last, waited
}

// withoutStream reports on a member to which the primary sends nothing. That it does not replicate is
// known whether or not it answers, so a member that is down is no failure of the probe.
func withoutStream(ctx context.Context, c ha.Conn, primary status, replica string) ha.Report {
	ctx, cancel := context.WithTimeout(ctx, catchUpTime)
	defer cancel()
	r := ha.Report{Following: ha.No, InSync: ha.No}
	if s, err := fetchStatus(ctx, c, replica); err == nil {
		r = followerReport(s)
	}
	if primary.keepsLostSlots() {
		r.Advice = fmt.Sprintf("PostgreSQL 18 never reuses an invalidated replication slot, and Patroni replaces one only from 4.1.4 on. "+
			"Before a rebuild, run this on the primary; it does nothing to a valid slot: `SELECT pg_drop_replication_slot(slot_name) "+
			"FROM pg_replication_slots WHERE slot_name = '%s' AND wal_status = 'lost'`.", slotName(replica))
	}
	return r
}

// followerReport is what a member's own answer says, before anything shows that it replicates.
func followerReport(s status) ha.Report {
	r := s.liveReport()
	r.Following, r.InSync, r.CanLead = ha.No, ha.No, ha.Unknown
	return r
}
