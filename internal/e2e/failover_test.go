package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/ballast-k8s/ballast/internal/e2e/harness"
)

func TestLabSynchronousFailoverLosesNoRow(t *testing.T) {
	p := newLonePostgres(t, quick, onePerNode, synchronous)
	for _, fault := range []nodeFault{p.Lab().KillNode, p.Lab().CutNode} {
		standby := p.waitSynchronous(p.primary())
		p.wantFailover(fault, func(primary string) {
			if primary != standby {
				t.Errorf("%s took over, but the synchronous standby was %s", primary, standby)
			}
		})
	}
}

// The rows that had not reached a replica are lost. No others may be.
func TestLabAsynchronousFailover(t *testing.T) {
	p := newLonePostgres(t, quick, onePerNode)
	for _, fault := range []nodeFault{p.Lab().KillNode, p.Lab().CutNode} {
		replicated := p.waitReplicated(p.primary())
		var atRisk []int
		p.wantFailover(func(node string) func() {
			restore := fault(node)
			atRisk = p.writer.Acknowledged()[replicated:]
			return restore
		}, func(primary string) {
			lost, err := query[int](p, primary, "SELECT unnest($1::int[]) EXCEPT SELECT n FROM ledger", atRisk)
			p.Must(err)
			p.Step("the failover lost %d rows", len(lost))
			p.writer.Forgive(lost...)
		})
	}
}

type nodeFault func(node string) (restore func())

// wantFailover has the primary's node fail, and return once Patroni has promoted another member.
// The old primary has no chance to take the role label off its pod, yet it must get no traffic when it returns.
func (p *postgres) wantFailover(fault nodeFault, promoted func(primary string)) {
	p.Helper()
	old, seen := p.pod(p.primary()), len(p.operator.Requests())
	restore := fault(old.Spec.NodeName)
	primary := p.waitSucceeded(old.Name)
	if holder := p.state("leader").Annotations["leader"]; holder != primary {
		p.Fatalf("the status names %s, but %s holds the lock", primary, holder)
	}
	p.Step("%s leads", primary)
	promoted(primary)

	onlyNewPrimary := func() error {
		backends, err := p.Backends(workload)
		if want := []string{p.pod(primary).Status.PodIP}; err == nil && !slices.Equal(backends, want) {
			return fmt.Errorf("the Service leads to %v, not %v", backends, want)
		}
		return err
	}
	p.Eventually("the Service to follow", onlyNewPrimary)
	p.verifyRows(primary)
	p.waitUnready("node " + old.Spec.NodeName + ", which does not answer")
	p.Eventually("the old primary to lose its label", func() error {
		if role := p.pod(old.Name).Labels["role"]; role != "" {
			return fmt.Errorf("its role is %s", role)
		}
		return nil
	})

	restore()
	p.Eventually("the old primary to follow the new one", func() error {
		p.Must(onlyNewPrimary())
		return errors.Join(p.Is("Ready", ""), p.holds(old.Name, "SELECT pg_is_in_recovery()"))
	})
	p.wantPrimary(primary)

	forced := p.operator.RequestsSince(seen, func(r harness.Request) bool {
		relabels := r.Method == http.MethodPatch && r.Resource == "pods" && r.Name == old.Name
		// The budget closes for as long as no replica follows the new primary.
		return r.IsWrite() && !relabels && !r.WritesRecord() && !r.Writes("clusters/status") && !r.Writes("poddisruptionbudgets")
	})
	if len(forced) > 0 || p.pod(old.Name).UID != old.UID {
		p.Fatalf("the pods and Patroni's state should be left alone; the operator made %v", forced)
	}
}
