package lifecycle_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/lifecycle/lifecycletest"
	"github.com/ballast-k8s/ballast/topology"
)

// calls returns a function that lists the operator's calls to members since, but for its probes.
func (s *scenario) calls() func() []string {
	var made []string
	s.Intercept(func(r lifecycletest.Request, send func() error) error {
		if slices.Contains([]string{"prepare", "hold", "switchover", "restart", "release"}, r.Verb) {
			made = append(made, r.Verb+" "+strings.TrimPrefix(r.Name, "shop-"))
		}
		return send()
	})
	return func() []string { return made }
}

func TestClientsAreHeldAroundASwitchover(t *testing.T) {
	t.Parallel()
	s := running(t, with("pooler"))
	calls := s.calls()
	s.run("request switchover shop-pg-1")
	s.expectReady("shop-pg-1")
	s.expectEqual("calls", calls(), []string{
		"prepare pooler-0", "prepare pooler-1", "hold pooler-0", "hold pooler-1", "switchover pg-0", "release pooler-0", "release pooler-1",
	})
}

func TestOnlyPoolersThatCanHoldAreAskedTo(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		parameters topology.Parameters
		want       []string
	}{
		"one is down":  {nil, []string{"prepare pooler-1", "hold pooler-1", "switchover pg-0", "release pooler-1"}},
		"session mode": {topology.Parameters{"pool_mode": "session"}, []string{"switchover pg-0"}},
		"turned off":   {topology.Parameters{"hold": "false"}, []string{"switchover pg-0"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := running(t, with("pooler"), func(spec *topology.Spec) { spec.Components[1].Parameters = tc.parameters })
			s.CrashLoop("default", "shop-pooler-0")
			s.Advance(time.Minute)
			calls := s.calls()
			s.run("request switchover shop-pg-1")
			s.Advance(time.Minute)
			s.expectEqual("calls", calls(), tc.want)
		})
	}
}

func TestALongTransactionPutsARolloutOffAndStallsNobody(t *testing.T) {
	t.Parallel()
	s := running(t, with("pooler"))
	calls, end := s.calls(), s.OpenTransaction()
	s.edit(with("image=patroni:5"))
	s.Advance(5 * time.Minute)
	s.expectMentions(s.condition(topology.ConditionBlocked), metav1.ConditionTrue, []string{"still the primary", "A transaction that stays open"})
	s.expectEqual("calls", lo.Uniq(calls()), []string{"prepare pooler-0", "prepare pooler-1"})
	end()
	s.Advance(10 * time.Minute)
	s.expectReady("shop-pg-1")
}

func TestADrainDoesNotWaitForALongTransaction(t *testing.T) {
	t.Parallel()
	s := running(t, with("pooler"))
	s.OpenTransaction()
	s.run("taint " + fetch[corev1.Pod](s, "shop-pg-0").Spec.NodeName)
	s.Advance(25 * time.Second)
	s.expectEqual("the primary", s.pg.Primary(), "shop-pg-1")
	s.expectNoLoss()
}

func TestAHoldThatFailsIsReleasedAndChangesNothing(t *testing.T) {
	t.Parallel()
	s := running(t, with("pooler"))
	var made []string
	s.Intercept(func(r lifecycletest.Request, send func() error) error {
		if made = append(made, r.Verb+" "+r.Name); r.Verb == "hold" && r.Name == "shop-pooler-1" {
			return errors.New("a transaction has begun meanwhile")
		}
		return send()
	})
	s.run("request switchover shop-pg-1")
	s.Advance(5 * time.Second)
	s.expectEqual("whether the other was released", slices.Contains(made, "release shop-pooler-0"), true)
	s.expectEqual("the primary", s.pg.Primary(), "shop-pg-0")
}

func TestARotationRestartsNoPooler(t *testing.T) {
	t.Parallel()
	s := running(t, with("pooler"))
	replaced := s.replaced()
	s.run("request rotate pg/credentials")
	s.expectReady("shop-pg-1")
	s.expectEqual("replaced", replaced(), []string{"shop-pg-0", "shop-pg-1", "shop-pg-2"})
	s.expectEqual("whether its files were refreshed", fetch[corev1.Pod](s, "shop-pooler-0").Annotations["ballast.dev/upstream-login"] != "", true)
}
