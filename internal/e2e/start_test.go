package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/topology"
)

// The primary alone has the last 500 rows, and cannot start. A lock left by an unclean stop still names it.
func TestReplicasWaitForACrashingPrimary(t *testing.T) {
	p := newPostgres(t, quick, crashable, func(s *topology.Spec) {
		s.ProgressDeadline = &metav1.Duration{Duration: 5 * time.Second}
	})
	primary := p.primary()
	p.isolate(primary)
	unclean := p.state("leader").Annotations
	p.stop(primary)
	lock := p.state("leader")
	lock.Annotations = unclean
	p.Must(p.Client.Update(t.Context(), lock))

	mend := p.crash(primary)
	p.SetStopped(false)
	p.Eventually("the primary to crash-loop", func() error {
		var pod corev1.Pod
		if err := p.Get(primary, &pod); err != nil {
			return err
		}
		if s := pod.Status.InitContainerStatuses; len(s) == 0 || s[0].RestartCount == 0 {
			return errors.New("it has not restarted")
		}
		return nil
	})
	p.Consistently("no replica, past the progress deadline and the lock's ttl", 22*time.Second, func() error {
		return errors.Join(p.runs(alone(primary)), p.HasPods(primary))
	})

	p.Step("a crash-looping primary stops, but is not reported so while its pod exists")
	p.Kubectl("patch", "pod", primary, "-p", `{"metadata":{"finalizers":["example.com/linger"]}}`)
	p.SetStopped(true)
	p.Eventually("the primary to terminate", func() error {
		if p.pod(primary).DeletionTimestamp == nil {
			return errors.New("it has no deletion timestamp")
		}
		return nil
	})
	p.Consistently("Stopped to be false", 3*time.Second, func() error {
		if p.Is("Stopped", "") == nil {
			return errors.New("it is true")
		}
		return nil
	})
	p.Kubectl("patch", "pod", primary, "-p", `{"metadata":{"finalizers":null}}`)
	p.waitStopped()

	p.Step("the primary cannot be evicted until a replica has caught up")
	mend()
	history := p.Follow()
	gate := p.holdLeaving(alone(primary))
	p.SetStopped(false)
	gate.Wait()
	p.Must(p.leads(primary))
	protected := func() error {
		if err := p.TryEviction(primary); !apierrors.IsTooManyRequests(err) {
			return fmt.Errorf("an eviction is answered with: %w", err)
		}
		return nil
	}
	p.Consistently("the budget to protect the lone primary", 2*time.Second, protected)
	gate.Release()
	p.Eventually("the replicas to answer queries", func() error {
		const follows = "SELECT pg_is_in_recovery()"
		return errors.Join(p.holds(after(primary), follows), p.holds(after(after(primary)), follows))
	})
	p.Consistently("the budget to protect the only copy of 500 rows", 6*time.Second, protected)

	p.reconnect(primary)
	p.wantPrimary(primary)
	p.wantStartedFirst(primary, history.End())
	p.Eventually("the budget to allow an eviction", func() error { return p.TryEviction(primary) })
}

// The survivors lag too far for Patroni to promote one by itself, and going on loses rows: that is for a person to decide.
func TestStartFromAnotherMember(t *testing.T) {
	t.Parallel()
	losses := map[string]func(p *postgres, primary *corev1.Pod){
		"the primary's claim is gone":   func(p *postgres, pod *corev1.Pod) { p.Kubectl("delete", "pvc", "data-"+pod.Name) },
		"the primary's volume is blank": func(p *postgres, pod *corev1.Pod) { p.wipe(pod.Name, pod.Spec.SecurityContext) },
	}
	for name, lose := range losses {
		t.Run(name, func(t *testing.T) {
			p := newPostgres(t, quick, parameter("maximum_lag_on_failover", "65536"))
			lost := p.pod(p.primary())
			database, identity := p.systemID(lost.Name), p.Component("postgres").Identity
			replicated := p.isolate(lost.Name)
			p.stop(lost.Name)
			lose(p, lost)

			p.SetStopped(false)
			blocked := p.Wait("Blocked", "PrimaryVolumeMissing")
			if !strings.Contains(blocked.Message, lost.Name) {
				t.Errorf("the message does not name %s", lost.Name)
			}
			chosen := after(lost.Name)
			command := strings.Replace(p.Remedy(blocked, "ballast.dev/start-from=MEMBER@"), "MEMBER", chosen, 1)

			p.Step("the blank member is not chosen, even on request")
			p.Annotate("ballast.dev/start-from", lost.Name+"@"+identity)
			p.Consistently("the cluster to stay blocked, with no survivor started", 4*time.Second, func() error {
				if p.HasPods() != nil && p.HasPods(lost.Name) != nil {
					return p.HasPods()
				}
				return p.Is("Blocked", "PrimaryVolumeMissing")
			})

			p.writer.Rewind(replicated)
			p.Shell(command)
			p.reconnect(chosen)
			p.wantPrimary(chosen)
			if got := p.systemID(lost.Name); got != database {
				t.Errorf("%s has database %s, want a copy of %s", lost.Name, got, database)
			}
		})
	}
}

// The claims look intact, so only Patroni can tell that there is nothing on them.
func TestBlankVolumeUnderItsClaimBlocks(t *testing.T) {
	p := newPostgres(t, quick, replicas(1))
	pod := p.pod(p.primary())
	database := p.systemID(pod.Name)
	p.stop(pod.Name)
	p.wipe(pod.Name, pod.Spec.SecurityContext)

	p.SetStopped(false)
	command := p.Remedy(p.Wait("Blocked", "DataMissing"), "ballast.dev/reinitialize=")
	if got := p.state("config").Annotations["initialize"]; got != database {
		t.Fatalf("Patroni's initialize key is %q, want %q", got, database)
	}
	p.writer.Rewind(0)
	p.Shell(command)
	if p.systemID(p.waitServing()) == database {
		t.Error("the database is the old one")
	}
}
