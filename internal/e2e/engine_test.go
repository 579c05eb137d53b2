package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/internal/e2e/harness"
	"github.com/ballast-k8s/ballast/topology"
)

func TestPatroniStateInEndpoints(t *testing.T) {
	p := newPostgres(t, quick, parameter("dcs", "endpoints"))
	objects := p.Objects()
	if lock := objects["Endpoints/"+workload]; lock == nil || lock.GetAnnotations()["leader"] != p.primary() {
		t.Fatalf("the lock is not in the Endpoints: %v", lock)
	}
	if objects["ConfigMap/"+workload+"-config"] != nil {
		t.Error("there is state in ConfigMaps too")
	}

	primary := after(p.primary())
	p.movePrimary(primary)
	p.stop(primary)
	p.start(primary)
	if got := p.psql(workload, "SELECT pg_is_in_recovery()"); got != "f" {
		t.Errorf("behind the Service, pg_is_in_recovery() is %q", got)
	}

	p.Step("the data comes back from Halt, although Kubernetes deletes the lock's Endpoints with their Service")
	p.setPolicy(topology.Halt)
	p.Delete(metav1.DeletePropagationBackground)
	p.WaitDeleted()
	p.Reapply()
	p.wantPrimary(primary)

	p.operator.Kill()
	p.Delete(metav1.DeletePropagationBackground)
	p.operator.Start()
	p.WaitDeleted()
	p.WaitOnly()
}

// While the primary runs alone, it writes more WAL than wal_keep_size retains. Only slots keep it for the replica.
func TestALonePrimaryKeepsTheWALThatReplicasNeed(t *testing.T) {
	p := newPostgres(t, quick, replicas(2), parameter("postgresql.wal_keep_size", "16MB"))
	primary := p.primary()
	gate := p.holdLeaving(alone(primary))
	p.SetStopped(true)
	gate.Wait()
	p.Must(p.HasPods(primary))

	// Patroni drops slots in the cycle in which it renews the lock.
	for range 2 {
		renewed := p.state("leader").Annotations["renewTime"]
		p.Eventually("a cycle of Patroni's", func() error {
			if p.state("leader").Annotations["renewTime"] == renewed {
				return errors.New("the lock is as it was")
			}
			return nil
		})
	}
	p.burnWAL(primary, 4)
	gate.Release()
	p.waitStopped()
	p.start(primary)
}

// The replica misses the timeline that the primary begins when it starts alone. Then someone runs it in the primary's place.
func TestAMemberThatMissedATimelineRefusesToLead(t *testing.T) {
	p := newPostgres(t, quick, replicas(2), parameter("maximum_lag_on_failover", "1000000000"),
		parameter("failsafe_mode", "false")) // it would refuse for a reason of its own
	primary := p.primary()
	stale := member(1 - ordinalOf(primary))
	p.stop(primary)
	gate := p.holdLeaving(alone(primary))
	p.SetStopped(false)
	gate.Wait()
	p.writer.WaitProgress()
	p.Eventually("the history", func() error {
		if !strings.Contains(p.state("config").Annotations["history"], primary) {
			return errors.New("it does not name the primary")
		}
		return nil
	})
	p.operator.Kill()
	gate.Release()

	p.Kubectl("scale", "statefulset", workload, "--replicas=0")
	p.Eventually("the primary to go", func() error { return p.HasPods() })
	p.Kubectl("patch", "statefulset", workload, "-p", fmt.Sprintf(`{"spec":{"replicas":1,"ordinals":{"start":%d}}}`, ordinalOf(stale)))
	p.Eventually(stale+" to run", func() error { return p.holds(stale, "SELECT pg_is_in_recovery()") })
	p.Eventually(stale+" to refuse", func() error {
		if !strings.Contains(p.Kubectl("logs", stale), "is behind last known cluster timeline") {
			return errors.New("its log does not say so")
		}
		return nil
	})

	p.operator.Start()
	p.wantPrimary(primary)
}

// A person gives up the primary's last rows, although its volume is intact. It has then diverged, and must be rewound.
func TestADivergedPrimaryRejoins(t *testing.T) {
	p := newPostgres(t, quick)
	old := p.primary()
	chosen := after(old)
	replicated := p.isolate(old)
	p.stop(old)

	p.writer.Rewind(replicated)
	p.Annotate("ballast.dev/start-from", chosen+"@"+p.Component("postgres").Identity)
	p.SetStopped(false)
	p.reconnect(chosen)
	p.wantPrimary(chosen)
	if log := p.Kubectl("logs", old); !strings.Contains(log, "pg_rewind exit code=0") {
		t.Errorf("%s was not rewound:\n%s", old, log)
	}

	p.Step("the request is spent: the lead can move on, and stays there")
	p.movePrimary(old)
	p.stop(old)
	p.start(old)
}

// bootstrapping applies a cluster, and returns once its first member has written a file of the data directory. It
// then runs a command in that member.
func bootstrapping(t *testing.T, size int32, file, then string) *postgres {
	t.Helper()
	e := harness.New(t)
	p := applyPostgres(e, e.StartOperator(), quick, replicas(size))
	p.Eventually("the first member to run", func() error {
		var pod corev1.Pod
		if err := p.Get(member(0), &pod); err != nil || pod.Status.Phase == corev1.PodRunning {
			return err
		}
		return fmt.Errorf("it is %s", pod.Status.Phase)
	})
	p.Kubectl("exec", member(0), "--", "sh", "-c", `until [ -e "$PATRONI_POSTGRESQL_DATA_DIR/`+file+`" ]; do sleep 0.01; done; `+then)
	return p
}

// Patroni saves its settings before it creates the roles. The replica, which needs one of them, is added afterwards:
// the primary takes writes while its stop waits, and an asynchronous failover could lose those.
func TestBootstrapThatIsStoppedJustBeforeItsRoles(t *testing.T) {
	t.Parallel()
	p := bootstrapping(t, 1, "patroni.dynamic.json", "kill 1")
	p.Eventually("the container to restart", func() error {
		if restarts := p.pod(member(0)).Status.ContainerStatuses[0].RestartCount; restarts == 0 {
			return fmt.Errorf("it has %d restarts", restarts)
		}
		return nil
	})
	p.waitServing()
	p.scale(2)
}

func TestInterruptedBootstrapAndClone(t *testing.T) {
	t.Parallel()
	p := bootstrapping(t, 2, "PG_VERSION", "true")
	p.SetStopped(true)
	p.waitStopped()
	p.SetStopped(false)
	p.wantPrimary(member(0))

	replica := p.pod(member(1))
	p.stop(member(0))
	p.onVolume(replica.Name, replica.Spec.SecurityContext, "rm pgdata/global/pg_control pgdata/postmaster.opts && touch pgdata/backup_label")
	p.start(member(0))
}

func TestLabPatroni4(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	image := e.Lab().Image("lab/patroni:4.1.0")
	p := applyPostgres(e, e.StartOperator(), quick, parameter("synchronous_mode", "true"), replicas(2),
		func(s *topology.Spec) { s.Components[0].Image = image })
	primary := member(1 - ordinalOf(p.waitServing()))
	p.movePrimary(primary)
	p.stop(primary)
	p.start(primary)

	report, err := engine.Probe(t.Context(), p.conn(), primary)
	if p.Must(err); len(report.Followers) != 1 {
		t.Errorf("the primary reports %+v", report)
	}
	p.Delete(metav1.DeletePropagationBackground)
	p.WaitDeleted()
	p.WaitOnly()
}
