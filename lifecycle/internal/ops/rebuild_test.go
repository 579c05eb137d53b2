package ops

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ruletest"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

func TestRebuildRequest(t *testing.T) {
	rebuild1 := func(s *ruletest.Scene) *ruletest.Scene {
		return s.Ask(topology.RebuildAnnotation, "shop-db-1@IDENTITY")
	}
	backup := func(o plan.Object) { o.GetLabels()[topology.BackupLabel] = "" }
	ruletest.Run(t, answer, []ruletest.Case{
		{
			Name:  "it is pinned to the PVC and the pod of now",
			Given: rebuild1(ruletest.Healthy()),
			Want:  "passed; record Rebuild.Request=* Rebuild.Member=shop-db-1 Rebuild.UIDs=[data-shop-db-1 shop-db-1]",
		},
		{
			Name:  "never the primary",
			Given: rebuild1(ruletest.Healthy().Primary(1)),
			Want:  "passed; refuse: shop-db-1 is the primary; switch over first",
		},
		{
			Name:  "never a backup",
			Given: rebuild1(ruletest.Healthy().Edit(objects.Claim, "data-shop-db-1", backup)),
			Want:  "passed; refuse: its PVC data-shop-db-1 is marked as a backup",
		},
		{
			Name:  "one member at a time",
			Given: rebuild1(ruletest.Healthy().Entry(func(e *record.Component) { e.Rebuild.Member = "shop-db-2" })),
			Want:  "passed; refuse: shop-db-2 is being rebuilt",
		},
	})
}

func TestRebuild(t *testing.T) {
	const pvc = "data-shop-db-1"
	accepted := func() *ruletest.Scene {
		return ruletest.Healthy().Entry(func(e *record.Component) {
			e.Rebuild = record.Rebuild{Request: "asked", Member: "shop-db-1", UIDs: []types.UID{pvc, "shop-db-1"}}
		})
	}
	anew := func(o plan.Object) { o.SetUID("new") }
	ruletest.Run(t, rebuild().Next, []ruletest.Case{
		{
			Name:  "it passes if nobody has asked",
			Given: ruletest.Healthy(),
			Want:  "passed",
		},
		{
			Name:  "the PVC is deleted first",
			Given: accepted().VolumeCheck(corev1.ClaimBound),
			Want:  "exclusive Updating; Delete PersistentVolumeClaim/data-shop-db-1 RebuildMember; need Probe Pod/shop-db-0",
		},
		{
			Name:  "a member that works waits for the others",
			Given: accepted().Crashing(2),
			Want:  "waiting Updating; wait MemberOutdated Pod/shop-db-1; need Probe Pod/shop-db-0",
		},
		{
			Name:  "one that does not need not",
			Given: accepted().Crashing(2).NotReplicating(1),
			Want:  "exclusive Updating; Delete PersistentVolumeClaim/data-shop-db-1 RebuildMember; need Probe Pod/shop-db-0",
		},
		{
			Name:  "it is refused after all if the primary has gone meanwhile",
			Given: accepted().NoPrimary(),
			Want:  "passed; record Rebuild=none; refuse: there is no primary, so shop-db-1 may have the newest data",
		},
		{
			Name:  "an admitted member leaves the roster first",
			Given: accepted().VolumeCheck(corev1.ClaimBound).Roster(ha.Joined, ha.Joined, ha.Joined),
			Want:  "exclusive Updating; Leave Pod/shop-db-1 ScaleIn; wait MembershipChanging Pod/shop-db-1; need Probe Pod/shop-db-0; need Probe Pod/shop-db-1; need Probe Pod/shop-db-2; recheck 30s",
		},
		{
			Name:  "the PDB closes before the pod goes",
			Given: accepted().Terminating(objects.Claim, pvc),
			Want:  "waiting Updating; wait MemberOutdated Pod/shop-db-1; need Probe Pod/shop-db-0",
		},
		{
			Name:  "then the pod goes, to release the PVC",
			Given: accepted().Terminating(objects.Claim, pvc).PDB(3, 0),
			Want:  "exclusive Updating; Delete Pod/shop-db-1 RebuildMember; need Probe Pod/shop-db-0",
		},
		{
			Name:  "but not if it works, and another member has failed meanwhile",
			Given: accepted().Terminating(objects.Claim, pvc).Crashing(2).PDB(3, 0),
			Want:  "waiting Updating; wait MemberOutdated Pod/shop-db-1; need Probe Pod/shop-db-0",
		},
		{
			Name:  "also if it works in a pod that is not ready",
			Given: accepted().Terminating(objects.Claim, pvc).Unready(1).Report(1, func(r *ha.Report) { r.Serving = ha.Yes }).Copying(2).PDB(3, 0),
			Want:  "waiting Updating; wait MemberOutdated Pod/shop-db-1; need Probe Pod/shop-db-0",
		},
		{
			Name:  "two members whose PVCs are being deleted do not wait for each other",
			Given: accepted().Terminating(objects.Claim, pvc).Terminating(objects.Claim, "data-shop-db-2").PDB(3, 0),
			Want:  "exclusive Updating; Delete Pod/shop-db-1 RebuildMember; need Probe Pod/shop-db-0",
		},
		{
			Name:  "nor does it go while it may have the newest data",
			Given: accepted().Terminating(objects.Claim, pvc).NoPrimary(),
			Want:  "waiting Updating; wait NoPrimary Pod/shop-db-1",
		},
		{
			Name:  "the new PVC and pod are never touched",
			Given: accepted().Edit(objects.Claim, pvc, anew).Edit(objects.Pod, "shop-db-1", anew),
			Want:  "passed; record Rebuild=none",
		},
	})
	ruletest.RunPreview(t, rebuild().Preview, []ruletest.Case{
		{
			Name:  "the preview has both steps",
			Given: accepted(),
			Want:  "Delete PersistentVolumeClaim/data-shop-db-1 RebuildMember; Evict Pod/shop-db-1 RebuildMember",
		},
	})
}
