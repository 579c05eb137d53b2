package lifecycle_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// volumes lists the PVCs as NAME SIZE CLASS.
func (s *scenario) volumes() (all []string) {
	for _, o := range s.objects() {
		if pvc, is := o.(*corev1.PersistentVolumeClaim); is {
			all = append(all, fmt.Sprintf("%s %s %s", pvc.Name, pvc.Spec.Resources.Requests.Storage(), *pvc.Spec.StorageClassName))
		}
	}
	slices.Sort(all)
	return all
}

func each(formats ...string) (all []string) {
	for _, format := range formats {
		all = append(all, lo.Times(3, func(i int) string { return fmt.Sprintf(format, i) })...)
	}
	return all
}

func TestAChangeOfVolumesMakesOneSwitchover(t *testing.T) {
	t.Parallel()
	for edit, want := range map[string][]string{
		"data:2Gi:fast":    each("data-shop-pg-%d 2Gi fast"),
		"data:3Gi:fast":    each("data-shop-pg-%d 3Gi fast"),
		"data:1Gi":         each("data-shop-pg-%d 1Gi standard"),
		"data:2Gi,wal:1Gi": each("data-shop-pg-%d 2Gi standard", "wal-shop-pg-%d 1Gi standard"),
	} {
		t.Run(edit, func(t *testing.T) {
			s := running(t, with("volumes=data:2Gi"))
			done := s.disruptions()
			s.edit(with("replaceVolumes", "volumes="+edit))
			s.expectReady("shop-pg-1")
			s.expectNoWarning()
			steps := lo.Reject(done(), func(step string, _ int) bool { return strings.HasPrefix(step, "create") }) // of pods with a further volume
			s.expectEqual("disruptions", steps, []string{"delete 2", "delete 1", "switchover 0", "delete 0"})
			s.expectEqual("volumes", s.volumes(), want)
			s.expectSilence("afterwards", func() {})
		})
	}
}

func TestAMemberThatDoesNotFillItsVolumesHaltsTheChangeAndARevertHeals(t *testing.T) {
	t.Parallel()
	s := running(t, with("replaceVolumes", "volumes=data:2Gi"))
	replaced, fits := s.replaced(), s.pg.DelayCopy("shop-pg-2")
	s.edit(with("volumes=data:1Gi"))
	s.Advance(time.Hour)
	s.expectBlocked(plan.VolumesChanging, "shop-pg-2 has yet to copy", "put the earlier size back")
	s.edit(with("volumes=data:2Gi"))
	s.RunUntil(func() bool { return slices.Equal(s.volumes(), each("data-shop-pg-%d 2Gi standard")) })
	fits()
	s.expectReady("shop-pg-0")
	s.expectEqual("replaced", replaced(), []string{"shop-pg-2"})
}

func TestNoVolumeIsGivenUpUnasked(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		change func(*scenario)
		expect func(*scenario)
	}{
		"one that someone has grown": {
			func(s *scenario) {
				s.patch(fetch[corev1.PersistentVolumeClaim](s, "data-shop-pg-1"), `{"spec": {"resources": {"requests": {"storage": "5Gi"}}}}`)
			},
			func(s *scenario) { s.expectReady("shop-pg-0") },
		},
		"for the class that it has anyway": {
			func(s *scenario) { s.edit(with("volumes=data:2Gi:standard")) },
			func(s *scenario) { s.expectReady("shop-pg-0") },
		},
		"for a larger size": {
			func(s *scenario) { s.edit(with("volumes=data:3Gi")) },
			func(s *scenario) { s.expectReady("shop-pg-0") },
		},
		"without the field": {
			func(s *scenario) { s.edit(with("replaceVolumes=false", "volumes=data:2Gi,wal:1Gi")) },
			func(s *scenario) { s.expectBlocked(plan.InvalidSpec, "without replaceVolumes") },
		},
		"while another member is stalled": {
			func(s *scenario) {
				s.pg.Firewall("shop-pg-0")
				s.edit(with("volumes=data:1Gi"))
			},
			func(s *scenario) { s.expectBlocked(plan.ProbeFailed) },
		},
		"outside the maintenance window": {
			func(s *scenario) {
				s.edit(withWindow)
				s.edit(with("volumes=data:1Gi"))
			},
			func(s *scenario) { s.expectWaiting("maintenance window") },
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := running(t, with("replaceVolumes", "volumes=data:2Gi"))
			replaced := s.replaced()
			tc.change(s)
			s.Advance(15 * time.Minute)
			tc.expect(s)
			s.expectEqual("replaced", replaced(), []string{})
		})
	}
}

func TestALoneMemberKeepsItsVolumesUntilItHasASecond(t *testing.T) {
	t.Parallel()
	s := running(t, with("replicas=1", "replaceVolumes"))
	s.edit(with("volumes=data:1Gi:fast"))
	s.expectBlocked(plan.VolumesChanging, "no other member", "replicas to 2")
	s.edit(with("replicas=2"))
	s.expectReady("shop-pg-1")
	s.expectEqual("volumes", s.volumes(), each("data-shop-pg-%d 1Gi fast")[:2])
}

func TestAQuorumThatNeedsEveryVoteKeepsItsVolumesUntilItHasAThirdMember(t *testing.T) {
	t.Parallel()
	s := running(t, with("replicas=2", "replaceVolumes"), func(spec *topology.Spec) { spec.Components[0].Engine = "roster" })
	replaced := s.replaced()
	for _, request := range []string{"rebuild", "move"} {
		s.run("request " + request + " shop-pg-1@IDENTITY")
		s.expectWarning(plan.RequestRefused, "no quorum without each of its 2 members")
		s.withdraw(request)
	}
	s.edit(with("volumes=data:1Gi:fast"))
	s.expectBlocked(plan.VolumesChanging, "no quorum without each of its 2 members", "Raise spec.components[0].replicas")
	s.expectEqual("replaced", replaced(), []string{})
	s.edit(with("replicas=3"))
	s.Settle()
	s.expectEqual("volumes", s.volumes(), each("data-shop-pg-%d 1Gi fast"))
}

func TestAMoveTakesAMemberOffItsNode(t *testing.T) {
	t.Parallel()
	s := running(t)
	old := fetch[corev1.Pod](s, "shop-pg-0").Spec.NodeName
	s.run("request move shop-pg-0@IDENTITY")
	s.expectReady("shop-pg-1")
	s.expectPods("shop-pg-0", "shop-pg-1", "shop-pg-2")
	s.expectEqual("whether it is on its old node", fetch[corev1.Pod](s, "shop-pg-0").Spec.NodeName == old, false)
}

func TestAMoveWithNowhereToGoDestroysNothing(t *testing.T) {
	t.Parallel()
	s := running(t)
	replaced := s.replaced()
	s.run("cordon "+fetch[corev1.Pod](s, "shop-pg-0").Spec.NodeName, "cordon "+fetch[corev1.Pod](s, "shop-pg-2").Spec.NodeName, "request move shop-pg-1@IDENTITY")
	s.Advance(time.Hour)
	s.expectBlocked(plan.Unschedulable, "shop-pg-1 is moved once another node has room")
	s.withdraw("move")
	s.expectReady("shop-pg-0")
	s.expectPods("shop-pg-0", "shop-pg-1", "shop-pg-2")
	s.expectEqual("replaced", replaced(), []string{})
}

func (s *scenario) withdraw(request string) {
	s.Helper()
	s.patch(s.shop(), `{"metadata": {"annotations": {"ballast.dev/%s": null}}}`, request)
}
