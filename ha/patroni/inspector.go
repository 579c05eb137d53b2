package patroni

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/samber/lo"
	"k8s.io/utils/lru"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/plan"
)

const (
	// inspectionTimeout bounds an inspection, which goes on after the probe that began it.
	inspectionTimeout = 10 * time.Second
	// inspectionWait is how long a probe waits for one. After that it returns the one before.
	inspectionWait = 100 * time.Millisecond
	// An inspection is used again for restTime, or for recheckTime if someone may be mending what it found.
	restTime, recheckTime = 30 * time.Second, 5 * time.Second
	// A failure is reported after this many in a row, over this long. A new server refuses logins for a moment.
	failuresReported, failureTime = 3, 15 * time.Second
	// podsRemembered bounds the memory, as nothing tells the engine that a pod is gone.
	podsRemembered = 1 << 14
)

// inspector asks members what they have made of the spec. A login costs the server a process, so it is made far
// less often than a busy cluster is probed, and a slow one holds up no probe.
type inspector struct {
	mu   sync.Mutex
	pods *lru.Cache // of *inspections, by the pod's UID
}

func newInspector() *inspector { return &inspector{pods: lru.New(podsRemembered)} }

// inspections are those of one pod, for as long as the subject stays the same.
type inspections struct {
	subject subject
	last    *ha.Inspection
	next    time.Time
	// running is closed when the inspection under way ends. It is nil if there is none.
	running      chan struct{}
	failures     int
	failingSince time.Time
}

// subject is what an inspection depends on, apart from the server.
type subject struct {
	marker, role string
	logins       logins
}

// begin inspects a running member if that is due. It returns a function that gives the newest result, if there is one.
func (in *inspector) begin(ctx context.Context, c ha.Conn, member string, s status) func() *ha.Inspection {
	pod, _ := c.Pod(member) // it has just answered
	l, unread := readLogins(ctx, c)

	in.mu.Lock()
	defer in.mu.Unlock()
	found, _ := in.pods.Get(pod.UID)
	all, _ := found.(*inspections)
	if now := (subject{markerOf(c.Site), s.Role, l}); all == nil || all.subject.marker != now.marker || all.subject.logins != l {
		all = &inspections{subject: now}
		in.pods.Add(pod.UID, all)
	} else if all.subject != now {
		all.subject, all.next = now, time.Time{}
	}
	if all.running == nil && !time.Now().Before(all.next) {
		all.running = make(chan struct{})
		go func() {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), inspectionTimeout)
			defer cancel()
			server, err := serverState{}, unread
			if err == nil {
				server, err = readServer(ctx, c, pod, l, s.report().Role == ha.Primary)
			}
			in.mu.Lock()
			defer in.mu.Unlock()
			if err != nil {
				all.fail(c.Site, err)
			} else {
				all.succeed(judge(c.Site, s, statusOf(pod), server))
			}
			close(all.running)
			all.running = nil
		}()
	}
	running, patience := all.running, time.After(inspectionWait)
	return func() *ha.Inspection {
		if running != nil {
			select {
			case <-running:
			case <-patience:
			case <-ctx.Done():
			}
		}
		in.mu.Lock()
		defer in.mu.Unlock()
		return all.last
	}
}

func (all *inspections) succeed(found *ha.Inspection) {
	all.last, all.failures, all.next = found, 0, time.Now()
	if !found.Pending {
		all.next = all.next.Add(lo.Ternary(len(found.Findings) > 0, recheckTime, restTime))
	}
}

func (all *inspections) fail(site ha.Site, err error) {
	if all.failures++; all.failures == 1 {
		all.failingSince = time.Now()
	}
	all.next = time.Now().Add(time.Second)
	if all.failures >= failuresReported && time.Since(all.failingSince) >= failureTime {
		all.last = &ha.Inspection{Parameters: site.Component.Parameters, Findings: []ha.Finding{loginFinding(site, err)}}
		all.next = time.Now().Add(restTime)
	}
}

// loginFinding leaves out the addresses in a network's error, which differ from one try to the next.
func loginFinding(site ha.Site, err error) ha.Finding {
	if wrongPassword(err) {
		return passwordRefused(site, site.CredentialsSecret(), "the superuser", "pg_rewind")
	}
	cause := "it gets no answer"
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		cause = fmt.Sprintf("the server says %.200q", refusal.Message)
	} else if _, network := errors.AsType[net.Error](err); !network {
		cause = fmt.Sprintf("%.200s", lo.CoalesceOrEmpty(errors.Unwrap(err), err))
	}
	return ha.Finding{
		Reason:  plan.ProbeFailed,
		Message: fmt.Sprintf("the operator cannot ask PostgreSQL whether the parameters of %s are in effect: %s", site.Component.Name, cause),
		Remedy:  fmt.Sprintf("Let it reach the members on port %d, and log in to the database postgres as the superuser, with SCRAM.", postgresPort),
	}
}
