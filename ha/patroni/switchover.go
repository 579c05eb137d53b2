package patroni

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/plan"
)

// Patroni promotes the candidate of a switchover whatever it lacks. Three steps keep that from losing a
// write:
//
//  1. amend makes the primary's commits wait for the candidate;
//  2. interpret says that the candidate cannot lead until the primary confirms that they do;
//  3. switchover then reads the primary's position, and goes ahead once the candidate has reached it.
//
// A commit before that position is on the candidate because of 3, and a later one because of 1.

const (
	standbyNamesPath  = serverPath + "synchronous_standby_names"
	senderTimeoutPath = serverPath + "wal_sender_timeout"
	// senderTimeout replaces PostgreSQL's minute, for which a primary that shuts down waits for a stalled
	// replica.
	senderTimeout = "3s"
	// promotionInterval is how often the successor is asked whether it has been promoted.
	promotionInterval = 100 * time.Millisecond
)

// switchoverSettings returns the settings that override the dynamic configuration during a switchover, by
// path. They end when the old primary gives up the lock, which it does after it has shut down.
func switchoverSettings(e ha.Evidence, state sharedState, synchronous bool) map[string]any {
	move := e.Switchover
	// Ballast may give up a switchover that Patroni has already accepted. Commits must go on waiting then.
	accepted := ha.Move{From: state.failover[leaderKey], To: state.failover[candidateKey]}
	if names, _ := get(state.dynamic, standbyNamesPath); names == standbyNames(accepted) && state.failover[scheduledKey] == "" {
		move = accepted
	}
	if move.To == "" || state.lock[leaderKey] != move.From {
		return nil
	}
	settings := map[string]any{senderTimeoutPath: senderTimeout}
	if synchronous && move.Reason == plan.UpgradeData { // Patroni would stop waiting for a standby that has stopped
		settings[synchronousPath], synchronous = false, false
	}
	if !synchronous && publishedBy(e.Pods, move.From).takesStandbyNames() {
		settings[standbyNamesPath] = standbyNames(move)
	}
	return settings
}

// standbyNames names both members, because all members share the setting and none replicates from itself.
// The old primary waits for the candidate alone. The new one waits for the old one, so it can commit even
// if no operator is left to undo the setting. The names are those of pods, which need no escaping.
func standbyNames(move ha.Move) string {
	return fmt.Sprintf(`FIRST 1 ("%s","%s")`, move.To, move.From)
}

func publishedBy(pods []*corev1.Pod, member string) status {
	for _, pod := range pods {
		if pod.Name == member {
			return statusOf(pod)
		}
	}
	return status{}
}

// prepared reports whether the primary's probe allows the switchover in the evidence to go ahead. In
// synchronous mode, Patroni itself refuses a candidate for which commits have not waited.
func prepared(e ha.Evidence, rules election) bool {
	candidate := e.Reports[e.Switchover.From].Followers[e.Switchover.To]
	if rules.synchronous() || !publishedBy(e.Pods, e.Switchover.From).takesStandbyNames() {
		return candidate.InSync == ha.Yes
	}
	return candidate.CanLead == ha.Yes
}

// switchover asks Patroni for a switchover, if the successor reaches the position that the primary has now.
// It returns nil once Patroni has decided, even if it refused. Only the next observation shows which member
// is primary, because a 200 may name a member other than the successor.
func switchover(ctx context.Context, c ha.Conn, call plan.Call) error {
	login, err := apiLoginOf(ctx, c, call.Member) // first, so that it does not come between the check and the request
	if err != nil {
		return fmt.Errorf("switch over from %s: %w", call.Member, err)
	}
	primary, err := fetchStatus(ctx, c, call.Member)
	if err != nil {
		return fmt.Errorf("switch over from %s: %w", call.Member, err)
	}
	if primary.report().Role != ha.Primary {
		return nil
	}
	switch r := compare(ctx, c, primary, call.Successor); {
	case r.Err != "":
		return fmt.Errorf("switch over from %s: %s", call.Member, r.Err)
	case r.InSync != ha.Yes:
		return fmt.Errorf("switch over from %s: the successor, %q, has not reached its position", call.Member, call.Successor)
	}
	// The request names the current primary, so repeating it cannot cause a second switchover.
	ctx, stop := context.WithCancelCause(ctx)
	var watching sync.WaitGroup
	watching.Go(func() { stop(awaitPromotion(ctx, c, call.Successor)) })
	code, answer, err := login.post(ctx, c, call.Member, "/switchover", document{"leader": call.Member, "candidate": call.Successor})
	stop(nil)
	watching.Wait()
	switch {
	case errors.Is(context.Cause(ctx), errPromoted):
		return nil
	case err != nil:
		return fmt.Errorf("switch over from %s: %w", call.Member, err)
	case code == http.StatusOK, code == http.StatusPreconditionFailed:
		return nil
	default:
		return fmt.Errorf("switch over from %s: Patroni answered %d %.200q", call.Member, code, answer)
	}
}

var errPromoted = errors.New("the successor is the primary")

// awaitPromotion returns errPromoted once a member has been. Patroni looks for the outcome of a switchover only once a
// second, and clients may be held until it is known.
func awaitPromotion(ctx context.Context, c ha.Conn, member string) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(promotionInterval):
		}
		if s, err := fetchStatus(ctx, c, member); err == nil && s.report().Role == ha.Primary {
			return errPromoted
		}
	}
}

// checkpoint writes the dirty pages out while clients still work. Patroni's own checkpoint then finds few.
func checkpoint(ctx context.Context, c ha.Conn, call plan.Call) error {
	conn, err := logIn(ctx, c, call.Member)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close(ctx) }()
	return conn.Exec(ctx, "CHECKPOINT").Close()
}
