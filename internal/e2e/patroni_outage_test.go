package e2e

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/internal/e2e/harness"
	"github.com/ballast-k8s/ballast/topology"
)

func TestLabAPrimaryWithACrashingSidecarIsReplaced(t *testing.T) {
	crashTheSidecar(newPatroni4(t, podSpec(`{"volumes": [{"name": "fault", "emptyDir": {}}], "containers": [{"name": "postgres"}, {
		"name": "metrics", "image": "IMAGE", "volumeMounts": [{"name": "fault", "mountPath": "/fault"}],
		"command": ["sh", "-c", "trap exit TERM; until [ -e /fault/crash ]; do sleep 1; done; exit 1"],
		"securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}}
	}]}`)))
}

func crashTheSidecar(p *postgres) {
	old := p.primary()
	pause := p.writer.LongestPause(func() {
		p.Kubectl("exec", old, "-c", "metrics", "--", "touch", "/fault/crash")
		p.verifyRows(p.waitSucceeded(old))
	})
	p.Step("writes paused for %v", pause)
	p.waitUnready(old)
}

func TestLabAPausedPatroniIsLeftAlone(t *testing.T) {
	onBothPatronis(t, pausePatroni, replicas(2))
}

func pausePatroni(p *postgres) {
	pause := func() {
		p.Kubectl("exec", p.primary(), "--", "patronictl", "pause", "--wait")
	}
	resume := func() { p.Shell(p.Remedy(p.Wait("Blocked", "EnginePaused"), "patronictl resume")) }

	pause()
	pods, history := p.Pods(), p.Follow()
	p.release("2")
	p.wantToStay(p.pod(p.primary()), "patronictl resume")
	p.wantChanges(history)
	resume()
	for _, pod := range pods {
		p.waitReplaced(&pod)
	}
	primary := p.waitServing()

	pause()
	p.SetStopped(true)
	p.waitStopped()
	p.SetStopped(false)
	p.Eventually(primary+" to run Patroni", func() error {
		_, err := engine.Probe(p.Context(), p.conn(), primary)
		return err
	})
	resume()
	p.wantPrimary(primary)
}

// patientReplay has replay wait for queries on a replica, and never cancel them.
func patientReplay(s *topology.Spec) { parameter("postgresql.max_standby_streaming_delay", "-1")(s) }

// holdBackReplay has both replicas receive 4 MiB that they cannot replay, as a long read on each holds a lock that
// replay needs. release checks that this lasted, and ends the reads.
func (p *postgres) holdBackReplay(primary string) (release func()) {
	p.Helper()
	p.exec(primary, "CREATE TABLE report ()")
	readers := map[string]*pgx.Conn{}
	for _, replica := range replicasOf(primary) {
		p.Eventually(replica+" to have the table", func() error { return p.holds(replica, "SELECT to_regclass('report') IS NOT NULL") })
		conn, err := p.connect(p.Context(), p.pod(replica).Status.PodIP)
		p.Must(err)
		readers[replica] = conn
		_, err = conn.Exec(p.Context(), "BEGIN; SELECT FROM report")
		p.Must(err)
	}
	p.exec(primary, "DROP TABLE report")
	p.exec(primary, "SELECT pg_logical_emit_message(true, 'filler', repeat('x', 4 << 20))::text")
	p.waitPublishedAhead(primary)
	return func() {
		for replica, conn := range readers {
			p.Must(p.holds(replica, "SELECT pg_last_wal_receive_lsn() - pg_last_wal_replay_lsn() > 4 << 20"))
			p.Must(conn.Close(p.Context()))
		}
	}
}

func TestLabAReplicaThatIsSlowToReplayStaysInItsService(t *testing.T) {
	lagInReplay(newPatroni4(t, patientReplay))
}

func lagInReplay(p *postgres) {
	primary := p.primary()
	release := p.holdBackReplay(primary)
	p.Consistently("both replicas to serve", 2*staysPut, func() error {
		backends, err := p.Backends(workload + "-replicas")
		if err == nil && len(backends) != 2 {
			return fmt.Errorf("their Service leads to %v", backends)
		}
		return err
	})
	release()
	p.wantPrimary(primary)
}

// The first revision of the preset has this probe, which fails on such a replica.
func TestLabAReplicaThatIsSlowToReplayIsNotTakenForBroken(t *testing.T) {
	closedWindow := topology.MaintenanceWindow{Start: time.Now().UTC().Add(12 * time.Hour).Format("15:04")}
	closedWindow.Duration.Duration = time.Hour
	p := newPatroni4(t, patientReplay, podSpec(`{"containers": [{"name": "postgres", "readinessProbe": {"httpGet": {"path": "/readiness"}}}]}`),
		func(s *topology.Spec) { s.MaintenanceWindows = []topology.MaintenanceWindow{closedWindow} })
	primary := p.primary()
	replicas := replicasOf(primary)
	release := p.holdBackReplay(primary)
	p.AwaitPods(func(pods map[string]*corev1.Pod) bool {
		return !harness.IsReady(pods[replicas[0]]) && !harness.IsReady(pods[replicas[1]])
	})
	history := p.Follow()
	p.release("2")
	p.Eventually("the PDB to protect the replicas", func() error { return p.evictionRefused(replicas[0]) })
	p.Consistently("the replicas to be protected", 2*staysPut, func() error {
		return errors.Join(p.evictionRefused(replicas[0]), p.evictionRefused(replicas[1]))
	})
	p.wantChanges(history)
	release()
	p.waitReplicated(primary)
}
