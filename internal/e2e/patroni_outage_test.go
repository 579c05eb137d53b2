package e2e

import (
	"errors"
	"fmt"
	"testing"
	"time"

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

// holdBackReplay has both replicas receive 4 MiB that they do not replay, as behind a long query.
func (p *postgres) holdBackReplay(primary string) (release func()) {
	p.Helper()
	onReplicas := func(sql string) {
		for _, replica := range replicasOf(primary) {
			p.exec(replica, sql)
		}
	}
	onReplicas("SELECT pg_wal_replay_pause()::text")
	p.exec(primary, "SELECT pg_logical_emit_message(true, 'filler', repeat('x', 4 << 20))::text")
	p.waitPublishedAhead(primary)
	return func() { onReplicas("SELECT pg_wal_replay_resume()::text") }
}

func TestLabAReplicaThatIsSlowToReplayStaysInItsService(t *testing.T) {
	lagInReplay(newPatroni4(t))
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
	p := newPatroni4(t, podSpec(`{"containers": [{"name": "postgres", "readinessProbe": {"httpGet": {"path": "/readiness"}}}]}`),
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
