package ops

import (
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ruletest"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

func rebuilding(s *ruletest.Scene) *ruletest.Scene {
	return s.Entry(func(e *record.Component) {
		e.Rebuild = record.Rebuild{Request: "asked", Member: "shop-db-1", UIDs: []types.UID{"data-shop-db-1", "shop-db-1"}}
	})
}

func TestRebuildChecksTheNewVolumeFirst(t *testing.T) {
	const (
		create  = "waiting Updating; Create PersistentVolumeClaim/data-shop-db-volumes CheckVolume; Create Pod/shop-db-volumes CheckVolume"
		wait    = "waiting Updating; wait CheckVolume PersistentVolumeClaim/data-shop-db-volumes"
		destroy = "exclusive Updating; Delete PersistentVolumeClaim/data-shop-db-1 RebuildMember"
	)
	accepted := func() *ruletest.Scene { return rebuilding(ruletest.Healthy()) }
	withoutReads := func(c snapshot.Component) decision.Decision {
		d := continueRebuild(c)
		d.Needs, d.Recheck = nil, 0
		return d
	}
	otherClass := func(set *appsv1.StatefulSet) { set.Spec.VolumeClaimTemplates[0].Spec.StorageClassName = new("other") }
	ruletest.Run(t, withoutReads, []ruletest.Case{
		{Name: "a good copy gets a trial", Given: accepted(), Want: create},
		{Name: "and stays while that is not bound", Given: accepted().VolumeCheck(corev1.ClaimPending), Want: wait},
		{Name: "even if a drain takes its pod", Given: accepted().VolumeCheck(corev1.ClaimPending).Terminating(objects.Pod, "shop-db-1"), Want: wait},
		{Name: "it goes once that is bound", Given: accepted().VolumeCheck(corev1.ClaimBound), Want: destroy},
		{Name: "a trial of another class does not count", Given: accepted().VolumeCheck(corev1.ClaimBound).Set(otherClass), Want: create},
		{
			Name: "the StatefulSet must have the spec's class first",
			Given: accepted().VolumeCheck(corev1.ClaimBound).DB(func(c *topology.Component) {
				c.Storage, c.Volumes = nil, []topology.Volume{{Name: "data", Size: resource.MustParse("1Gi"), StorageClassName: new("other")}}
			}),
			Want: "waiting Updating",
		},
		{Name: "a broken member needs no trial", Given: accepted().Crashing(1), Want: destroy},
	})
}

func TestTheWaitForATrialSaysWhyItDoesNotBind(t *testing.T) {
	pending := func() (*ruletest.Scene, snapshot.VolumeCheck) {
		s := rebuilding(ruletest.Healthy()).VolumeCheck(corev1.ClaimPending)
		check, _ := s.Component().VolumeCheck()
		return s, check
	}
	noClass, check := pending()
	noClass.Observed(func(in *snapshot.Input) {
		in.Events[check.PVCs[0].Ref()] = []corev1.Event{{
			InvolvedObject: corev1.ObjectReference{UID: check.PVCs[0].UID()}, Reason: "ProvisioningFailed", Message: "no such class",
		}}
	})
	noNode, check := pending()
	noNode.Edit(objects.Pod, check.Pod.Name(), func(o plan.Object) {
		o.(*corev1.Pod).Status.Conditions = []corev1.PodCondition{{
			Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable, Message: "no free persistent volumes",
		}}
	})
	for want, s := range map[string]*ruletest.Scene{"no such class": noClass, "no free persistent volumes": noNode} {
		if waits := continueRebuild(s.Component()).Waits; len(waits) != 1 || !strings.HasSuffix(waits[0].Message, want) {
			t.Errorf("got %+v, want a wait that ends in %q", waits, want)
		}
	}
}

func TestARebuildThatHasDestroyedNothingGivesWay(t *testing.T) {
	second := func() *ruletest.Scene {
		return rebuilding(ruletest.Healthy()).NotReplicating(2).Ask(topology.RebuildAnnotation, "shop-db-2@IDENTITY")
	}
	ruletest.Run(t, answer, []ruletest.Case{
		{
			Name:  "to a request for the member that it waits for",
			Given: second(),
			Want:  "passed; record Rebuild.Request=* Rebuild.Member=shop-db-2 Rebuild.UIDs=[data-shop-db-2 shop-db-2]; refuse: the request to rebuild shop-db-2 has replaced it",
		},
		{
			Name:  "not once a PVC is being deleted",
			Given: second().Terminating(objects.Claim, "data-shop-db-1"),
			Want:  "passed; refuse: shop-db-1 is being rebuilt",
		},
		{
			Name:  "nor once its member has left the roster",
			Given: second().Roster(ha.Joined, ha.Absent, ha.Joined),
			Want:  "passed; refuse: shop-db-1 is being rebuilt",
		},
	})
}
