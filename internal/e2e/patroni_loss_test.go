package e2e

import (
	"errors"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/internal/e2e/harness"
	"github.com/ballast-k8s/ballast/topology"
)

// staysPut is how long a test watches a step not being taken. It spans several probes and cycles of Patroni's.
const staysPut = 12 * time.Second

func TestDataLossSwitchoverPassesOverAStalledReplica(t *testing.T) {
	passOverAStalledReplica(newPostgres(t))
}

func TestLabPatroni4PassesOverAStalledReplica(t *testing.T) { passOverAStalledReplica(newPatroni4(t)) }

func passOverAStalledReplica(p *postgres) {
	old := p.primary()
	replicas := replicasOf(old)
	resume := p.mustStall(replicas[0])
	pause := p.writer.LongestPause(func() {
		p.Annotate("ballast.dev/switchover", "postgres")
		if got := p.waitSucceeded(old); got != replicas[1] {
			p.Fatalf("the stalled %s is the primary", got)
		}
	})
	p.Step("writes paused for %v", pause)
	// A primary that waits for the stalled replica takes a minute to shut down.
	if pause > 30*time.Second {
		p.Errorf("writes paused for %v", pause)
	}
	p.verifyRows(replicas[1])
	resume()
	p.wantPrimary(replicas[1])
	p.waitSettingsRestored(replicas[1])
}

func TestDataLossThePrimaryStaysWhileItsReplicasAreStalled(t *testing.T) {
	stayWhileReplicasAreStalled(newPostgres(t))
}

func TestLabPatroni4StaysWhileItsReplicasAreStalled(t *testing.T) {
	stayWhileReplicasAreStalled(newPatroni4(t))
}

func stayWhileReplicasAreStalled(p *postgres) {
	primary := p.pod(p.primary())
	replicas := replicasOf(primary.Name)
	resume := p.mustStall(replicas...)
	p.Annotate("ballast.dev/switchover", "postgres")
	p.wantToStay(primary, "is not replicating from the primary")

	p.Annotate("ballast.dev/switchover", replicas[0])
	p.wantToStay(primary, replicas[0]+" is not replicating from the primary")

	resume()
	p.waitSucceeded(primary.Name)
	p.wantPrimary(replicas[0])

	primary = p.pod(replicas[0])
	resume = p.mustStall(replicasOf(primary.Name)...)
	p.Annotate("ballast.dev/restart", primary.Name)
	p.wantToStay(primary, "not replicating")
	resume()
	p.waitReplaced(primary)
	p.waitServing()
}

func TestACordonMovesNoPrimaryToAStalledReplica(t *testing.T) {
	p := newLonePostgres(t, onePerNode, cordonPolicy(topology.CordonSwitchover))
	primary := p.pod(p.primary())
	resume := p.mustStall(replicasOf(primary.Name)...)
	p.Cordon(primary.Spec.NodeName)
	p.wantToStay(primary, "is cordoned", "not replicating")
	p.wantOneSwitchover(resume)
}

// wantToStay checks that a primary keeps its pod and takes writes, and that the status says why.
func (p *postgres) wantToStay(primary *corev1.Pod, why ...string) {
	p.Helper()
	p.Consistently(primary.Name+" to stay", staysPut, func() error {
		if now := p.pod(primary.Name); now.UID != primary.UID || now.DeletionTimestamp != nil {
			return errors.New("its pod was deleted")
		}
		return p.leads(primary.Name)
	})
	p.waitSaying(why...)
	p.verifyRows(primary.Name)
}

func TestDataLossTheOnlyCopyOutlivesItsPVCsDeletion(t *testing.T) {
	outliveThePVC(newPostgres(t, replicas(1)))
}

func TestLabPatroni4OutlivesItsPVCsDeletion(t *testing.T) { outliveThePVC(newPatroni4(t, replicas(1))) }

func outliveThePVC(p *postgres) {
	only := p.pod(member(0))
	p.Kubectl("delete", "pvc", "data-"+only.Name, "--wait=false")
	p.release("2")
	p.wantToStay(only, "data-"+only.Name)
	if p.Is("Ready", "") == nil {
		p.Error("the cluster is Ready")
	}
}

func TestLabThePDBClosesWhenNoReplicaHasTheWrites(t *testing.T) {
	onBothPatronis(t, closeThePDB)
}

func closeThePDB(p *postgres) {
	primary := p.primary()
	wantClosing := func(cause string, sicken, mend func()) {
		p.waitEvictable(primary)
		began := time.Now()
		sicken()
		p.Eventually("the PDB to close", func() error { return p.evictionRefused(primary) })
		delay := time.Since(began)
		p.Step("%s: the PDB closed after %v", cause, delay.Round(100*time.Millisecond))
		if delay > 20*time.Second {
			p.Errorf("%s: the PDB closed only after %v", cause, delay)
		}
		p.Consistently("the PDB to stay closed", staysPut, func() error { return p.evictionRefused(primary) })
		mend()
		p.wantPrimary(primary)
	}
	for range 3 {
		stall, resume := p.armStall(replicasOf(primary)...)
		wantClosing("stalled", func() { stall() }, resume)
	}
	p.exec(primary, "ALTER ROLE replicator PASSWORD NULL")
	wantClosing("rejected",
		func() { p.exec(primary, "SELECT pg_terminate_backend(pid)::text FROM pg_stat_replication") }, func() { p.reconnect(primary) })
}

// The members and the kubelet find the REST API on another port, so only the operator is refused.
func TestAClusterThatCannotBeProbedIsLeftAlone(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	p := applyPostgres(e, e.StartOperator(),
		podSpec(`{"containers": [{"name": "postgres", "readinessProbe": {"httpGet": {"port": 8009}}}]}`),
		func(s *topology.Spec) {
			s.Components[0].Env = []corev1.EnvVar{
				{Name: "PATRONI_RESTAPI_LISTEN", Value: "*:8009"},
				{Name: "PATRONI_RESTAPI_CONNECT_ADDRESS", Value: "$(PATRONI_KUBERNETES_POD_IP):8009"},
			}
		})
	primary := p.primary()
	p.waitStreaming(primary)
	p.AwaitPods(func(pods map[string]*corev1.Pod) bool {
		return harness.IsReady(pods[after(primary)]) && harness.IsReady(pods[after(after(primary))])
	})
	p.writer.WaitProgress()
	p.isolate(primary)
	p.exec(primary, "SELECT pg_logical_emit_message(true, 'filler', repeat('x', 20 << 20))::text")
	p.waitPublishedAhead(primary)
	p.waitUnready("the operator cannot ask " + primary)
	p.Patch(`{"spec":{"progressDeadline":"5s"}}`)
	p.waitSaying("the operator cannot ask "+primary, ":8008")
	p.Eventually("the PDB to close", func() error { return p.evictionRefused(primary) })

	history := p.Follow()
	p.Annotate("ballast.dev/restart", "postgres")
	p.Consistently("the cluster to be left alone", staysPut, func() error {
		if p.Is("Ready", "") == nil {
			return errors.New("it is Ready")
		}
		return errors.Join(p.evictionRefused(primary), p.evictionRefused(after(primary)))
	})
	p.wantChanges(history)
	p.verifyRows(primary)
}

// Nothing can refuse the deletion of a pod, and the replica that takes over lacks the last rows.
func TestLabAFailoverThatDiscardsWritesIsReported(t *testing.T) {
	onBothPatronis(t, discardWrites, parameter("maximum_lag_on_failover", "1000000000"))
}

func discardWrites(p *postgres) {
	old := p.primary()
	replicated := p.isolate(old)
	p.waitPublishedAhead(old)
	p.Kubectl("delete", "pod", old)
	primary := p.waitSucceeded(old)
	if warning := p.Wait("Warning", "WritesDiscarded"); !strings.Contains(warning.Message, "bytes of WAL") {
		p.Errorf("the warning gives no amount: %s", warning.Message)
	}
	lost, err := query[int](p, primary, "SELECT unnest($1::int[]) EXCEPT SELECT n FROM ledger", p.writer.Acknowledged()[replicated:])
	if p.Must(err); len(lost) < 500 {
		p.Errorf("the failover lost only %d rows", len(lost))
	}
	p.writer.Forgive(lost...)
	p.reconnect(primary)
	p.wantPrimary(primary)
	if err := p.Is("Warning", "WritesDiscarded"); err != nil {
		p.Errorf("the warning went with its evidence: %v", err)
	}
}
