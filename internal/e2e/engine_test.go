package e2e

import (
	"errors"
	"fmt"
	"testing"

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
	for i := range 4 {
		p.exec(primary, fmt.Sprintf("CREATE TABLE filler%d ()", i))
		p.exec(primary, "SELECT pg_switch_wal()::text")
		p.exec(primary, "CHECKPOINT")
	}
	gate.Release()
	p.waitStopped()
	p.start(primary)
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
