package lifecycle_test

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// A wait that no object dates must not inherit the age of a cluster that has been quiet for long.
func TestAPassingWaitOnAnOldClusterIsNeverBlocked(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(*scenario){
		"a rollout":     func(s *scenario) { s.edit(with("image=patroni:5")) },
		"volume growth": func(s *scenario) { s.edit(with("storage=2Gi")) },
		"a lost pod":    func(s *scenario) { s.remove(fetch[corev1.Pod](s, "shop-pg-2")) },
		"a switchover":  func(s *scenario) { s.pg.Switchover("shop-pg-1") },
	} {
		t.Run(name, func(t *testing.T) {
			s := running(t)
			s.Advance(11 * time.Minute)
			before := len(s.plans)
			change(s)
			s.Settle()
			for _, p := range s.plans[before:] {
				if strings.Contains(p, "blocked") {
					t.Errorf("a plan was blocked:\n%s", p)
				}
			}
			s.expect("Ready")
		})
	}
}

func TestACrashingRevisionIsNotHandedToAMemberThatFailsMeanwhile(t *testing.T) {
	t.Parallel()
	s := running(t)
	s.CrashImage("patroni:bad")
	s.edit(with("image=patroni:bad"))
	s.Advance(time.Minute)

	replaced := s.replaced()
	heal := s.CrashLoop("default", "shop-pg-1")
	s.Advance(time.Minute)
	heal()
	s.Settle()
	s.expectEqual("replaced", replaced(), []string{})
	s.expectEqual("ready pods", s.readyPods(), 2)
}
