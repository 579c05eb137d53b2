package lifecycle_test

import (
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/lifecycle/lifecycletest"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// upgradable runs data of version 14 on an image that has 15 too.
func upgradable(t *testing.T, changes ...func(*topology.Spec)) *scenario {
	s := newScenario(t, lifecycletest.Options{})
	s.ImageVersions("patroni:4", "14")
	s.ImageVersions("patroni:15", "15")
	for _, change := range changes {
		change(&s.spec)
	}
	s.create()
	s.expectReady("shop-pg-0")
	s.ImageVersions("patroni:4", "14", "15")
	return s
}

// upgradeJob returns the pod of a Job that is converting the data, if one runs.
func (s *scenario) upgradeJob() (*corev1.Pod, bool) {
	pod, found := lo.Find(s.pods(nil), func(pod corev1.Pod) bool {
		return strings.HasPrefix(pod.Name, "shop-pg-upgrade-h") && pod.Status.Phase == corev1.PodRunning && pod.DeletionTimestamp == nil
	})
	return &pod, found
}

func (s *scenario) killUpgradeJob() {
	s.RunUntil(func() bool { _, runs := s.upgradeJob(); return runs })
	pod, _ := s.upgradeJob()
	s.remove(pod, client.GracePeriodSeconds(0))
}

func TestAnImageOfAnotherMajorTouchesNoPod(t *testing.T) {
	t.Parallel()
	s := upgradable(t)
	pods := s.uids()
	s.edit(with("image=patroni:15"))
	s.Advance(time.Hour)
	s.expectBlocked(plan.VersionMismatch, "data of version 14", "runs only 15", "ballast.dev/upgrade=15@"+s.identity())
	s.edit(with("image=patroni:4"))
	s.expectReady("shop-pg-0")
	s.expectEqual("objects", s.uids(), pods)
}

func TestAnUpgradeKeepsAWayBackUntilItIsAccepted(t *testing.T) {
	t.Parallel()
	s := upgradable(t)
	kept, old := s.uids()["PersistentVolumeClaim/data-shop-pg-2"], s.identity()
	s.run("request upgrade 15@IDENTITY")
	s.expectReady("shop-pg-0")
	s.expectEqual("whether the identity is the same", s.identity() == old, false)
	s.edit(with("replicas=4", "image=patroni:15"))
	s.expectBlocked(plan.VersionMismatch, "way back")
	remedy := s.expectWarning(plan.UpgradeNotAccepted, "2 members", "shop-pg-2")
	s.expectEqual("the way back", s.uids()["PersistentVolumeClaim/data-shop-pg-2"], kept)

	s.follow(remedy, topology.AcceptUpgradeAnnotation)
	s.Advance(5 * time.Minute)
	s.expectReady("shop-pg-1")
	s.expectNoWarning()
	s.expectPods("shop-pg-0", "shop-pg-1", "shop-pg-2", "shop-pg-3")
}

func TestTheWayBackLacksOnlyTheWritesSinceTheUpgrade(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"false", "true"} {
		s := upgradable(t, withParameter("synchronous_mode", mode))
		s.run("request upgrade 15@IDENTITY")
		s.RunUntil(func() bool { _, runs := s.upgradeJob(); return runs })
		before, _ := s.pg.Writes()
		s.expectReady("shop-pg-0")
		s.run("request revert-upgrade IDENTITY")
		s.RunUntil(func() bool { return s.pg.Primary() == "shop-pg-2" })
		acknowledged, lost := s.pg.Writes()
		s.expectEqual("the writes that are left", acknowledged-lost, before)
		s.expectLeader("shop-pg-2")
		s.expectNoWarning()
	}
}

func TestAFailedCheckLeavesTheClusterServing(t *testing.T) {
	t.Parallel()
	s := upgradable(t)
	replaced := s.replaced()
	s.run("request upgrade 16@IDENTITY")
	s.Advance(time.Hour)
	s.expectBlocked(plan.UpgradeFailed, "keeps its data", "lacks version 16")
	s.withdraw("upgrade")
	s.expectReady("shop-pg-0")
	s.expectEqual("replaced", replaced(), []string{})
}

func TestAnUpgradeThatIsKilledIsRepeatedAndThenUndone(t *testing.T) {
	t.Parallel()
	s := upgradable(t)
	s.run("request upgrade 15@IDENTITY")
	for range 3 {
		s.killUpgradeJob()
	}
	s.follow(s.expectBlocked(plan.UpgradeFailed, "keeps its data"), topology.UpgradeAnnotation)
	s.expectEqual("ready pods", s.readyPods(), 3)
	s.killUpgradeJob()
	s.expectReady("shop-pg-0")
	s.expectWarning(plan.UpgradeNotAccepted)
}

func TestAnUpgradeWaitsForASickMemberAndForItsBackup(t *testing.T) {
	t.Parallel()
	s := backedUp(t)
	replaced, resume, lineage := s.replaced(), s.pg.Stall("shop-pg-2"), s.backups().Lineage
	s.Advance(time.Minute)
	s.run("request upgrade 15@IDENTITY")
	s.Advance(5 * time.Minute)
	mend := s.BreakRepositories()
	resume()
	s.Advance(5 * time.Minute)
	s.expectWaiting("once it has a fresh backup")
	s.expectEqual("replaced", replaced(), []string{})
	mend()
	s.Advance(30 * time.Minute)
	s.expectReady("shop-pg-0")
	s.expectEqual("whether the lineage goes on", s.backups().Lineage == lineage, false)
	s.expectEqual("its backups", len(s.backups().Backups), 1)
}

func TestWhatAnUpgradeRefuses(t *testing.T) {
	t.Parallel()
	for want, tc := range map[string]struct {
		fields   []string
		commands []string
	}{
		"VERSION@IDENTITY":              {nil, []string{"request upgrade IDENTITY"}},
		"not a major version":           {nil, []string{"request upgrade 15.4@IDENTITY"}},
		"no engine that converts data":  {[]string{"engine=sentinel"}, []string{"request upgrade 8@IDENTITY"}},
		"there would be no way back":    {[]string{"replicas=1"}, []string{"request upgrade 15@IDENTITY"}},
		"no member keeps the data":      {nil, []string{"request revert-upgrade IDENTITY"}},
		"neither accepted nor reverted": {nil, []string{"request upgrade 15@IDENTITY", "request upgrade 16@IDENTITY"}},
		"has the present passwords":     {nil, []string{"request upgrade 15@IDENTITY", "request rotate pg/credentials"}},
	} {
		t.Run(want, func(t *testing.T) {
			s := running(t, with(tc.fields...))
			s.after(tc.commands...)
			s.expectMentions(s.condition(topology.ConditionWarning), metav1.ConditionTrue, []string{want})
		})
	}
}
