package probe_test

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler/internal/probe"
)

// The tests run on synctest's clock, so no real time passes.

// member counts its probes, and answers each after a delay.
type member struct {
	runner probe.Runner
	probes chan struct{}
}

func newMember() *member { return &member{probes: make(chan struct{}, 10)} }

func (m *member) run(t *testing.T, delay time.Duration, report ha.Report) (ha.Report, error) {
	ask := func() ha.Report {
		m.probes <- struct{}{}
		time.Sleep(delay)
		return report
	}
	reports, err := m.runner.Run(t.Context(), []probe.Request{{Member: "db-0", Pod: "uid", Probe: ask}})
	return reports["db-0"], err
}

func TestAQuickReportIsNeverUsedTwice(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMember()
		for _, role := range []ha.Role{ha.Primary, ha.Replica} {
			if got, err := m.run(t, 0, ha.Report{Role: role}); err != nil || got.Role != role {
				t.Errorf("got %q, %v, want %q", got.Role, err, role)
			}
		}
	})
}

func TestASlowReportIsPickedUpByALaterReconcile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMember()
		if _, err := m.run(t, time.Second, ha.Report{Role: ha.Primary}); !errors.Is(err, probe.ErrPending) {
			t.Fatalf("got %v", err)
		}
		time.Sleep(time.Second)
		got, err := m.run(t, 0, ha.Report{})
		if err != nil || got.Role != ha.Primary || len(m.probes) != 1 {
			t.Errorf("got %q, %v from %d probes", got.Role, err, len(m.probes))
		}
	})
}

func TestAMemberThatIsDownIsWaitedForOnlyOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMember()
		if _, err := m.run(t, 3*time.Second, ha.Report{Err: "timeout"}); !errors.Is(err, probe.ErrPending) {
			t.Fatalf("got %v", err)
		}
		time.Sleep(10 * time.Second)
		if got, err := m.run(t, time.Second, ha.Report{Role: ha.Replica}); err != nil || got.Err != "timeout" {
			t.Errorf("got %+v, %v while the next probe runs, want the last failure", got, err)
		}
		time.Sleep(2 * time.Second)
		if got, err := m.run(t, 0, ha.Report{}); err != nil || got.Role != ha.Replica {
			t.Errorf("got %+v, %v after the member has answered", got, err)
		}
	})
}

func TestSlowProbesOfDifferentLengthsReportTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		after := func(name string, delay time.Duration) probe.Request {
			return probe.Request{Member: name, Pod: types.UID(name), Probe: func() ha.Report {
				time.Sleep(delay)
				return ha.Report{Role: ha.Replica}
			}}
		}
		var runner probe.Runner
		requests := []probe.Request{after("db-0", 2900*time.Millisecond), after("db-1", 300*time.Millisecond), after("db-2", 0)}
		if _, err := runner.Run(t.Context(), requests); !errors.Is(err, probe.ErrPending) {
			t.Fatalf("got %v", err)
		}
		time.Sleep(3 * time.Second)
		if reports, err := runner.Run(t.Context(), requests); err != nil || len(reports) != 3 {
			t.Errorf("got %v, %v once the slowest has ended", reports, err)
		}
	})
}
