package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/ballast-k8s/ballast/internal/e2e/harness"
	"github.com/ballast-k8s/ballast/topology"
)

// This file holds what the tests of sick Patroni clusters share.

// newPatroni4 is newPostgres under Patroni 4.1, which only the lab has.
func newPatroni4(t *testing.T, edits ...harness.Edit) *postgres {
	t.Helper()
	t.Parallel()
	e := harness.New(t)
	image := func(s *topology.Spec) { s.Components[0].Image = e.Lab().Image("lab/patroni:4.1.0") }
	p := applyPostgres(e, e.StartOperator(), append([]harness.Edit{image}, edits...)...)
	p.waitServing()
	return p
}

// onBothPatronis runs a test under Patroni 3.0 and under 4.1.
func onBothPatronis(t *testing.T, test func(*postgres), edits ...harness.Edit) {
	t.Parallel()
	t.Run("3.0", func(t *testing.T) { test(newPostgres(t, edits...)) })
	t.Run("4.1", func(t *testing.T) { test(newPatroni4(t, edits...)) })
}

// podSpec overlays the pod's spec with the given JSON, in which IMAGE stands for the component's image.
func podSpec(spec string) harness.Edit {
	return func(s *topology.Spec) {
		s.Components[0].Template = &runtime.RawExtension{Raw: []byte(`{"spec":` + strings.ReplaceAll(spec, "IMAGE", s.Components[0].Image) + `}`)}
	}
}

// replicasOf returns the other two members, the lowest first.
func replicasOf(primary string) []string {
	return slices.Sorted(slices.Values([]string{after(primary), after(after(primary))}))
}

// armStall returns a function that stops the process by which each of the members receives WAL, until resume is
// called or the test ends. The stream stays open, and Patroni notices nothing. The connections are made beforehand,
// so that the stall can hit a moment within a switchover. It returns the members that still had that process.
func (p *postgres) armStall(members ...string) (stall func() (stalled []string), resume func()) {
	p.Helper()
	conns, pids := map[string]*pgx.Conn{}, map[string]int{}
	for _, name := range members {
		p.Eventually(name+" to receive WAL", func() error {
			conn, err := p.connect(p.Context(), p.pod(name).Status.PodIP)
			if err != nil {
				return err
			}
			var pid int
			if err := conn.QueryRow(p.Context(), "SELECT pid FROM pg_stat_wal_receiver").Scan(&pid); err != nil {
				return errors.Join(err, conn.Close(p.Context()))
			}
			conns[name], pids[name] = conn, pid
			return nil
		})
	}
	stall = func() (stalled []string) {
		for _, name := range members {
			if _, err := conns[name].Exec(p.Context(), signalling("STOP", pids[name])); err == nil {
				stalled = append(stalled, name)
			}
			_ = conns[name].Close(p.Context())
		}
		p.Step("stalled %v", stalled)
		return stalled
	}
	resume = sync.OnceFunc(func() {
		for _, name := range members {
			// A server that is shutting down takes no SQL, and the process may be gone with its pod.
			_, _ = p.Try("exec", name, "-c", "postgres", "--", "sh", "-c", fmt.Sprintf("kill -CONT %d", pids[name]))
		}
		p.Step("resumed %v", members)
	})
	p.Cleanup(resume)
	return stall, resume
}

// signalling returns a statement that sends a signal to one of the server's own processes.
func signalling(signal string, pid int) string {
	return fmt.Sprintf("COPY (SELECT WHERE false) TO PROGRAM 'kill -%s %d'", signal, pid)
}

// mustStall stalls the members now, and returns once they lack acknowledged rows.
func (p *postgres) mustStall(members ...string) (resume func()) {
	p.Helper()
	stall, resume := p.armStall(members...)
	if stalled := stall(); !slices.Equal(stalled, members) {
		p.Fatalf("only %v of %v were receiving WAL", stalled, members)
	}
	p.writer.WaitProgress()
	return resume
}

// waitSaying waits until the message of one of the conditions contains all the given texts.
func (p *postgres) waitSaying(texts ...string) (found metav1.Condition) {
	p.Helper()
	p.Eventually(fmt.Sprintf("the status to say %q", texts), func() error {
		var messages []string
		for _, found = range p.Owner().Status.Conditions {
			if !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(found.Message, text) }) {
				return nil
			}
			messages = append(messages, found.Message)
		}
		return fmt.Errorf("it says %q", messages)
	})
	p.Step("%s, %s: %s", found.Type, found.Reason, found.Message)
	return found
}

// evictionRefused returns nil if the PodDisruptionBudget would refuse to evict a member. It evicts nothing.
func (p *postgres) evictionRefused(member string) error {
	p.Helper()
	switch err := p.TryEviction(member); {
	case err == nil:
		return errors.New(member + " may be evicted")
	case apierrors.IsTooManyRequests(err):
		return nil
	default:
		return err
	}
}

// waitEvictable waits until the PodDisruptionBudget would allow the eviction of a member.
func (p *postgres) waitEvictable(member string) {
	p.Helper()
	p.Eventually("the PDB to open", func() error {
		if p.evictionRefused(member) == nil {
			return errors.New("it is closed")
		}
		return nil
	})
}

// waitPublishedAhead waits until the primary has published a position that both replicas lack.
func (p *postgres) waitPublishedAhead(primary string) {
	p.Helper()
	published := func(member string) int64 {
		var status struct {
			Position int64 `json:"xlog_location"`
		}
		p.Must(json.Unmarshal([]byte(p.pod(member).Annotations["status"]), &status))
		return status.Position
	}
	positions, err := query[int64](p, primary, "SELECT (pg_current_wal_flush_lsn() - '0/0')::bigint")
	p.Must(err)
	p.Eventually(primary+" to publish its position", func() error {
		if got := published(primary); got < positions[0] {
			return fmt.Errorf("it has published %d, and is at %d", got, positions[0])
		}
		return nil
	})
}

// waitSettingsRestored waits until nothing is left of the settings of a switchover.
func (p *postgres) waitSettingsRestored(primary string) {
	p.Helper()
	p.Eventually("the switchover's settings to be undone", func() error {
		return p.holds(primary, "SELECT current_setting('synchronous_standby_names') = '' AND current_setting('wal_sender_timeout') = '1min'")
	})
}
