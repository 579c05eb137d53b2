package rules

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ruletest"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

func TestHealth(t *testing.T) {
	ruletest.Run(t, health, []ruletest.Case{
		{
			Name:  "a ready member that heals is named",
			Given: ruletest.New().Quorum().Running().Copying(1),
			Want:  "waiting Updating; wait MemberCopying Pod/shop-db-1",
		},
		{
			Name:  "so is one that cannot be asked",
			Given: ruletest.Healthy().Unreachable(0),
			Want:  "waiting Degraded; wait ProbeFailed Pod/shop-db-0; recheck 30s",
		},
		{
			Name:  "a stranded replica is not replicating, even where that fails its readiness",
			Given: ruletest.Healthy().Lagging(1).NotReplicating(1).Unready(1),
			Want:  "waiting Degraded; wait MemberNotReplicating Pod/shop-db-1",
		},
		{
			Name:  "a replica's PVC that is being deleted needs a person",
			Given: ruletest.Healthy().PVCDeleted(1),
			Want:  "waiting Degraded; blocked VolumeTerminating PersistentVolumeClaim/data-shop-db-1",
		},
		{
			Name:  "unless a rebuild has deleted it",
			Given: ruletest.Healthy().PVCDeleted(1).Entry(func(e *record.Component) { e.Rebuild.Member = "shop-db-1" }),
			Want:  "passed",
		},
	})
}

func TestHealOfSickMembers(t *testing.T) {
	ruletest.Run(t, Heal, []ruletest.Case{
		{
			Name:  "a replica that lags is not broken",
			Given: ruletest.Healthy().NewTemplate().Lagging(1).Unready(1),
			Want:  "passed",
		},
		{
			Name:  "nor is one of which the primary cannot be asked",
			Given: ruletest.Healthy().NewTemplate().Unready(1).Unreachable(0),
			Want:  "passed",
		},
		{
			Name:  "working servers beside broken sidecars go one at a time, and not the primary",
			Given: ruletest.Healthy().NewTemplate().SidecarCrashing(0).SidecarCrashing(1).SidecarCrashing(2),
			Want:  "exclusive Updating; Delete Pod/shop-db-1 ReplaceBroken; need Probe Pod/shop-db-0",
		},
		{
			Name:  "the only member is replaced for its sidecar",
			Given: ruletest.New().Replicas(1).Running().NewTemplate().SidecarCrashing(0),
			Want:  "exclusive Updating; Delete Pod/shop-db-0 ReplaceBroken; need Probe Pod/shop-db-0",
		},
		{
			Name:  "the last hold on a PVC stays, even if it crashes",
			Given: ruletest.New().Replicas(1).Running().NewTemplate().Crashing(0).PVCDeleted(0),
			Want:  "passed",
		},
		{
			Name:  "a paused engine would not start a new member",
			Given: ruletest.Healthy().NewTemplate().Crashing(1).Paused(),
			Want:  "passed",
		},
	})
}

func TestRelieve(t *testing.T) {
	begun := func(to, why string) string {
		return "exclusive Updating; record Switchover.From=shop-db-0 Switchover.To=" + to + " Switchover.Reason=PrimaryImpaired Switchover.Why=" + why +
			" Switchover.At=0s; wait SwitchingOver Pod/shop-db-0; need Probe Pod/shop-db-0; recheck 30s"
	}
	justNow := func(pod *corev1.Pod) { pod.Status.Conditions[0].LastTransitionTime = metav1.NewTime(ruletest.Now()) }
	ruletest.Run(t, Evacuate, []ruletest.Case{
		{
			Name:  "a primary whose sidecar crashes gives way",
			Given: ruletest.Healthy().SidecarCrashing(0),
			Want:  begun("shop-db-1", "the pod of shop-db-0 is not ready"),
		},
		{
			Name:  "not for one quick restart",
			Given: ruletest.Healthy().SidecarCrashing(0).Pod(0, justNow),
			Want:  "passed; recheck 10s",
		},
		{
			Name:  "nor to a member with the same trouble",
			Given: ruletest.Healthy().SidecarCrashing(0).SidecarCrashing(1).SidecarCrashing(2),
			Want:  "passed; need Probe Pod/shop-db-0",
		},
		{
			Name:  "one whose PVC is being deleted gives way to a member that keeps its own",
			Given: ruletest.Healthy().PVCDeleted(0).PVCDeleted(1),
			Want:  begun("shop-db-2", "the PVC of shop-db-0 is being deleted"),
		},
	})
}

func TestStopOfSickMembers(t *testing.T) {
	unanswered := func() *ruletest.Scene { return ruletest.Healthy().WantStop().Unreachable(0).OnlyProbes() }
	ephemeral := func() *ruletest.Scene {
		return ruletest.New().DB(func(c *topology.Component) { c.Storage = nil }).Running()
	}
	onHostPath := func(set *appsv1.StatefulSet) {
		set.Spec.Template.Spec.Volumes[0].VolumeSource = corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/mnt"}}
	}
	ruletest.Run(t, Stop, []ruletest.Case{
		{
			Name:  "the last copy is not stopped off its PVC",
			Given: ruletest.New().Replicas(1).Running().WantStop().PVCDeleted(0),
			Want:  "exclusive Stopping; blocked VolumeTerminating PersistentVolumeClaim/data-shop-db-0",
		},
		{
			Name:  "a replica is",
			Given: ruletest.Healthy().WantStop().PVCDeleted(1),
			Want:  "exclusive Stopping; record Memo.Down=true; scale to [0] StopReplicas",
		},
		{
			Name:  "a primary that only a probe can confirm is given a moment to answer",
			Given: unanswered().Observed(func(in *snapshot.Input) { in.Last = &plan.Plan{} }),
			Want:  "exclusive Stopping; wait NoPrimary StatefulSet/shop-db; recheck 15s",
		},
		{
			Name:  "and then the stop goes ahead, and forgets it",
			Given: unanswered(),
			Want:  "exclusive Stopping; record Memo.Primary=none Memo.Down=true; scale to [] StopMembers",
		},
		{
			Name:  "data on a hostPath outlives the stop, and so does the engine's state",
			Given: ephemeral().Set(onHostPath).WantStop().Stopped(),
			Want:  "exclusive Stopped",
		},
	})
}
