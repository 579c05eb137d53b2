package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/internal/e2e/harness"
)

func TestStopAndStartKeepThePrimaryOnEachOrdinal(t *testing.T) {
	p := newPostgres(t)
	p.cycleThroughOrdinals()
}

func TestOperatorCrashesAfterEachStep(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	operator := e.StartOperator()
	crashes := operator.CrashAfterEachWrite()
	p := applyPostgres(e, operator, quick)
	p.waitServing()

	created := crashes()
	p.cycleThroughOrdinals()
	// Each cycle narrows, stops, starts and widens, and writes each of those steps to the record first.
	if got, least := crashes()-created, 3*4*2; got < least {
		t.Errorf("the operator crashed %d times, want at least %d", got, least)
	}

	p.Delete(metav1.DeletePropagationBackground)
	p.WaitDeleted()
	p.WaitOnly()
	p.Step("%d crashes in all", crashes())
}

func (p *postgres) cycleThroughOrdinals() {
	p.Helper()
	primary := p.primary()
	for range 3 {
		p.movePrimary(primary)
		p.stop(primary)
		p.start(primary)
		primary = after(primary)
	}
}

// The record names one primary, and another takes over before the operator acts on it. Only the new one has the last 500 rows.
func TestFailoverAfterTheRecordIsWritten(t *testing.T) {
	t.Parallel()
	schedules := map[string]func(p *postgres, gate *harness.Gate, recorded string){
		"the operator dies first": func(p *postgres, gate *harness.Gate, _ string) {
			p.operator.Kill()
			gate.Release()
			p.operator.Start()
		},
		// The write keeps the old primary running alone, where it could take the lead back without the rows.
		"the stale write lands": func(_ *postgres, gate *harness.Gate, _ string) { gate.Release() },
		"it lands, and the next one is late": func(p *postgres, gate *harness.Gate, recorded string) {
			next := p.holdLeaving(alone(recorded))
			gate.Release()
			p.Eventually("the new primary to go", func() error { return p.HasPods(recorded) })
			p.Consistently("that nobody takes the lock", 8*time.Second, func() error {
				if holder := p.state("leader").Annotations["leader"]; holder == recorded {
					return errors.New(holder + " has it")
				}
				return nil
			})
			next.Release()
		},
	}
	for name, resume := range schedules {
		t.Run(name, func(t *testing.T) {
			p := newPostgres(t, quick)
			recorded := p.primary()
			gate := p.holdLeaving(window{0, 3})
			seen := len(p.operator.Requests())
			p.SetStopped(true)
			gate.Wait()
			if !slices.ContainsFunc(p.operator.RequestsSince(seen, harness.Request.WritesRecord), harness.Request.Accepted) {
				t.Fatal("the StatefulSet was written before the record")
			}

			actual := after(recorded)
			p.switchOver(recorded, actual)
			p.isolate(actual)
			resume(p, gate, recorded)
			p.waitStopped()

			history := p.Follow()
			p.SetStopped(false)
			p.reconnect(actual)
			p.wantPrimary(actual)
			p.wantStartedFirst(actual, history.End())
		})
	}
}

// With ordinals starting at 2, `kubectl scale --replicas=3` asks for members 2, 3 and 4.
func TestScalingDuringTheWindowIsRepaired(t *testing.T) {
	p := newPostgres(t, quick)
	primary := member(2)
	p.movePrimary(primary)

	scale := func(stopped bool) {
		gate := p.holdLeaving(alone(primary))
		p.SetStopped(stopped)
		gate.Wait()
		p.operator.Kill()
		gate.Release()
		p.Kubectl("scale", "statefulset", workload, "--replicas=3")
		p.Eventually("stray members", func() error {
			return errors.Join(p.Get(member(3), &corev1.Pod{}), p.Get(member(4), &corev1.Pod{}))
		})
	}

	scale(true)
	p.operator.Start()
	p.waitStopped()

	scale(false)
	p.Eventually("a stray to be Ready, and so to look like a member", func() error {
		if !harness.IsReady(p.pod(member(3))) {
			return errors.New("it is not")
		}
		return nil
	})
	uid := p.pod(primary).UID
	p.operator.Start()
	p.Eventually("the strays to go", func() error {
		if p.Is("Ready", "") == nil {
			p.Must(errors.Join(p.Get(member(0), &corev1.Pod{}), p.Get(member(1), &corev1.Pod{})))
		}
		return p.HasPods(member(0), member(1), member(2))
	})
	p.wantPrimary(primary)
	if p.pod(primary).UID != uid {
		t.Error("the repair restarted the primary")
	}
	p.Must(p.runs(window{0, 3}))
	p.Eventually("the strays' claims to go", func() error {
		claims, err := p.Names("PersistentVolumeClaim")
		if err == nil && len(claims) != 3 {
			return fmt.Errorf("the claims are %v", claims)
		}
		return err
	})
}

// Two operators without leader election plan the same step from the same record. Only one may take it.
func TestTheRecordAdmitsOneOfTwoOperators(t *testing.T) {
	p := newPostgres(t, quick, replicas(2))
	primary := p.primary()
	operators := []*harness.Operator{p.operator, p.StartOperator()}

	var gates []*harness.Gate
	var seen []int
	for _, o := range operators {
		gates = append(gates, o.Hold(harness.Request.WritesRecord))
		seen = append(seen, len(o.Requests()))
	}
	p.SetStopped(true)
	for _, gate := range gates {
		gate.Wait()
	}
	for i, want := range []int{http.StatusOK, http.StatusConflict} {
		gates[i].Release()
		p.Eventually("the answer to the held write", func() error {
			held := operators[i].RequestsSince(seen[i], harness.Request.WritesRecord)[0]
			if held.Code == 0 {
				return errors.New("there is none yet")
			}
			if held.Code != want {
				t.Fatalf("operator %d: %v, want %d", i+1, held, want)
			}
			return nil
		})
	}
	p.waitStopped()

	// Undoing a step by hand has the operators take the very same step again.
	// The harness fails any test in which a write of the record changes nothing.
	p.Kubectl("scale", "statefulset", workload, "--replicas=2")
	p.Eventually("the scaling to be undone", func() error { return errors.Join(p.runs(window{}), p.HasPods()) })
	p.waitStopped()
	p.Consistently("no pod", time.Second, func() error { return p.HasPods() })
	p.start(primary)
}
