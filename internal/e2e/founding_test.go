package e2e

import (
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/internal/e2e/harness"
)

// The spec as written becomes a database that serves applications, and that comes back from a stop.
func TestFoundingStopThenStart(t *testing.T) {
	p := newPostgres(t)
	primary := p.primary()
	if got := p.Component("postgres"); got.Replicas != 3 || got.Ready != 3 || got.Updated != 3 || got.Identity == "" {
		t.Errorf("the component's status is %+v", got)
	}

	row := p.writer.Reserve(1)[0]
	p.psql(workload, "INSERT INTO ledger VALUES ("+strconv.Itoa(row)+")")
	p.writer.Acknowledge(row)
	if got := p.psql(workload+"-replicas", "SELECT pg_is_in_recovery()"); got != "t" {
		t.Errorf("behind the replicas' Service, pg_is_in_recovery() is %q", got)
	}
	if code := p.postAnonymously(primary, "/reload"); code != http.StatusUnauthorized {
		t.Errorf("Patroni answered a write without credentials with %d", code)
	}

	password := p.password()
	p.stop(primary)
	p.start(primary)
	if p.password() != password {
		t.Error("the password changed")
	}
}

// Blank members wait for ever for a leader while Patroni's state says "initialized", and clearing that state
// silently makes an empty database. The cluster must say so instead, and start empty only when asked.
func TestFoundingBlankVolumesBlockUntilReinitialized(t *testing.T) {
	p := newPostgres(t, quick)
	primary := p.primary()
	database, identity := p.systemID(primary), p.Component("postgres").Identity

	p.stop(primary)
	p.Kubectl("delete", "persistentvolumeclaims", "--all")
	p.SetStopped(false)
	blocked := p.Wait("Blocked", "DataMissing")
	command := p.Remedy(blocked, "ballast.dev/reinitialize="+identity)

	p.Step("neither a restart nor a request for other data starts anything")
	p.operator.Kill()
	p.Annotate("ballast.dev/reinitialize", "other-data")
	p.operator.Start()
	p.staysBlocked("DataMissing", 5*time.Second)
	if got := p.state("config").Annotations["initialize"]; got != database {
		t.Fatalf("Patroni's initialize key is %q, want %q", got, database)
	}

	p.writer.Rewind(0)
	p.Shell(command)
	primary = p.waitServing()
	if p.systemID(primary) == database || p.Component("postgres").Identity == identity {
		t.Fatal("the new database has the identity of the old one")
	}

	p.Step("the same command, replayed as by a Git revert, destroys nothing")
	before := p.UIDs()
	p.Annotate("ballast.dev/reinitialize", "")
	p.operator.Kill()
	p.Shell(command)
	p.operator.Start()
	p.Consistently("the cluster to stay Ready", 3*time.Second, func() error { return p.Is("Ready", "") })
	p.verifyRows(primary)
	if diff := cmp.Diff(before, p.UIDs()); diff != "" {
		t.Fatalf("objects were replaced:\n%s", diff)
	}

	p.Step("nor does it answer the next loss")
	p.stop(primary)
	p.Kubectl("delete", "persistentvolumeclaims", "--all")
	p.SetStopped(false)
	if again := p.Wait("Blocked", "DataMissing"); strings.Contains(again.Message, command) {
		t.Errorf("the spent command is offered again: %s", again.Message)
	}
	p.staysBlocked("DataMissing", 2*time.Second)
}

func (p *postgres) staysBlocked(reason string, d time.Duration) {
	p.Helper()
	p.Consistently("the cluster to stay blocked, with no pod", d, func() error {
		if err := p.Is("Blocked", reason); err != nil {
			return err
		}
		return p.HasPods()
	})
}

// A fresh process knows nothing of the cluster but what it can list.
func TestFoundingDeletedWhileOperatorIsDown(t *testing.T) {
	p := newPostgres(t, quick)
	p.switchOver(p.primary(), after(p.primary())) // adds the last of Patroni's objects
	for _, name := range []string{"leader", "config", "failover"} {
		p.state(name)
	}

	p.operator.Kill()
	p.Delete(metav1.DeletePropagationBackground)
	p.checkTeardownOrder()
	p.operator.Start()
	p.WaitDeleted()
	p.WaitOnly()
}

// checkTeardownOrder fails the test if the operator removes Patroni's state while a member could rewrite it,
// or lets the owner go while pods or claims remain. It is for the policies that keep nothing.
func (p *postgres) checkTeardownOrder() {
	p.operator.Intercept(func(r harness.Request, forward func() bool) {
		var none []string
		switch {
		case r.Writes("clusters"):
			none = []string{"Pod", "PersistentVolumeClaim"}
		case r.Method == http.MethodDelete && r.Resource == "configmaps" && strings.HasPrefix(r.Name, workload):
			none = []string{"Pod"}
		}
		for _, kind := range none {
			if left, err := p.Names(kind); err != nil || len(left) > 0 {
				p.Errorf("%v came while %v existed (%v)", r, left, err)
			}
		}
		forward()
	})
}
