package lifecycle_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/lifecycle/lifecycletest"
	"github.com/ballast-k8s/ballast/topology"
)

func (s *scenario) trialObjects() []string {
	return lo.Filter(lo.Keys(s.uids()), func(name string, _ int) bool { return strings.Contains(name, "-volumes-") })
}

// onTrial returns a scenario whose operator has died just after it made the trial PVC and its pod.
func onTrial(t *testing.T) *scenario {
	s := running(t, withPolicy(topology.Halt))
	s.run("request rebuild shop-pg-1@IDENTITY")
	s.RunUntil(func() bool { return len(s.trialObjects()) == 2 })
	s.Kill()
	return s
}

func TestATrialVolumeIsRemovedHoweverTheRebuildEnds(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		commands []string
		rebuilt  bool
	}{
		"it goes on":            {nil, true},
		"another replaces it":   {[]string{"request rebuild shop-pg-2@IDENTITY"}, false},
		"the member leads":      {[]string{"lead shop-pg-1"}, false},
		"the cluster stops":     {[]string{"set stopped=true"}, false},
		"the cluster is halted": {[]string{"delete Background"}, false},
	} {
		t.Run(name, func(t *testing.T) {
			s := onTrial(t)
			const pvc = "PersistentVolumeClaim/data-shop-pg-1"
			before := s.uids()[pvc]
			s.run(tc.commands...)
			s.Advance(time.Minute)
			s.startOperator()
			s.Settle()
			s.expectEqual("what is left of the trial", s.trialObjects(), []string{})
			s.expectEqual("whether the member has a new PVC", s.uids()[pvc] != before, tc.rebuilt)
		})
	}
}

func TestARebuildWhoseTrialIsRefusedDestroysNothing(t *testing.T) {
	t.Parallel()
	s := running(t)
	replaced := s.replaced()
	s.Intercept(func(r lifecycletest.Request, send func() error) error {
		if r.Verb == "create" && r.Kind == "PersistentVolumeClaim" {
			return apierrors.NewForbidden(corev1.Resource("persistentvolumeclaims"), r.Name, errors.New("exceeded quota"))
		}
		return send()
	})
	s.run("request rebuild shop-pg-1@IDENTITY")
	s.Advance(time.Minute)
	s.expectMentions(s.condition(topology.ConditionBlocked), metav1.ConditionTrue, []string{"exceeded quota"})
	s.expectEqual("replaced", replaced(), []string{})

	s.Intercept(nil)
	s.expectReady("shop-pg-0")
	s.expectEqual("replaced", replaced(), []string{"shop-pg-1"})
}

func TestARebuildThatWaitsForASickMemberGivesWayToThatMembers(t *testing.T) {
	t.Parallel()
	s := running(t)
	s.after("strand shop-pg-2", "request rebuild shop-pg-1@IDENTITY")
	replaced := s.replaced()
	s.run("request rebuild shop-pg-2@IDENTITY")
	s.expectReady("shop-pg-0")
	s.expectEqual("replaced", replaced(), []string{"shop-pg-2"})
}
