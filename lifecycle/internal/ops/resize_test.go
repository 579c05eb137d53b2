package ops

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ruletest"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/topology"
)

func TestScaleOut(t *testing.T) {
	toFour := func(c snapshot.Component) decision.Decision { return ScaleOut(c, 4) }
	retired := func() *ruletest.Scene { return ruletest.Healthy().Restarted(3).Gone(3) }
	unmanaged := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: "data-shop-db-3"}}
	newImage := func(c *topology.Component) { c.Image = "db:2" }
	ruletest.Run(t, toFour, []ruletest.Case{
		{
			Name:  "the new member's PVC is looked for by name",
			Given: ruletest.Healthy(),
			Want:  "exclusive Updating; record Memo.Members=4; scale to [0 1 2 3] ScaleOut; need Live PersistentVolumeClaim/data-shop-db-3",
		},
		{
			Name:  "an unmanaged one is never mounted",
			Given: ruletest.Healthy().Add(unmanaged),
			Want:  "waiting Updating; blocked NameTaken PersistentVolumeClaim/data-shop-db-3; need Live PersistentVolumeClaim/data-shop-db-3; recheck 30s",
		},
		{
			Name:  "a retired one is deleted first",
			Given: retired(),
			Want:  "exclusive Updating; Delete PersistentVolumeClaim/data-shop-db-3 RemoveRetired; need Probe Pod/shop-db-0",
		},
		{
			Name:  "but not while it may be the best copy",
			Given: retired().NoPrimary(),
			Want:  "waiting Updating; wait MemberNotReady StatefulSet/shop-db",
		},
		{
			Name:  "a surplus pod must be gone",
			Given: ruletest.Healthy().Restarted(3),
			Want:  "waiting Updating",
		},
		{
			Name:  "a new image is pulled first",
			Given: ruletest.Healthy().DB(newImage),
			Want:  "waiting Updating; need Live PersistentVolumeClaim/data-shop-db-3",
		},
	})
}

func TestScaleIn(t *testing.T) {
	toOne := func(c snapshot.Component) decision.Decision { return ScaleIn(c, 1) }
	noSwitchover := func(e *ha.Engine, _ *ha.Preset) { e.Switchover = nil }
	ruletest.Run(t, toOne, []ruletest.Case{
		{
			Name:  "replicas go",
			Given: ruletest.Healthy(),
			Want:  "exclusive Updating; record Memo.Members=1 Retired=3; scale to [0] ScaleIn",
		},
		{
			Name:  "not without a primary",
			Given: ruletest.Healthy().NoPrimary(),
			Want:  "waiting Updating; wait NoPrimary StatefulSet/shop-db",
		},
		{
			Name:  "a primary that is to go switches over to a member that stays",
			Given: ruletest.Healthy().Primary(2),
			Want:  "exclusive Updating; record Switchover.From=shop-db-2 Switchover.To=shop-db-0 Switchover.Reason=ScaleIn Switchover.Why=shop-db-2 is about to be removed Switchover.At=0s; wait SwitchingOver Pod/shop-db-2; need Probe Pod/shop-db-2; recheck 30s",
		},
		{
			Name:  "or blocks if it cannot",
			Given: ruletest.Healthy().Primary(2).Engine(noSwitchover),
			Want:  "waiting; blocked NoSuccessor StatefulSet/shop-db",
		},
		{
			Name:  "in synchronous mode the members above the primary go first",
			Given: ruletest.Healthy().Primary(1).Barred(0),
			Want:  "exclusive Updating; record Memo.Members=2 Retired=3; scale to [0 1] ScaleIn; need Probe Pod/shop-db-1",
		},
		{
			Name:  "a quorum keeps working members while one that stays is down",
			Given: ruletest.Healthy().Quorum().Crashing(0),
			Want:  "waiting Updating; wait MemberNotReady StatefulSet/shop-db; need Probe Pod/shop-db-1; need Probe Pod/shop-db-2",
		},
	})
}

func TestPreviewResize(t *testing.T) {
	ruletest.RunPreview(t, PreviewResize, []ruletest.Case{
		{
			Name:  "the switchover comes before any member goes",
			Given: ruletest.Healthy().Primary(1).Replicas(1),
			Want:  "Switchover Pod/shop-db-1 ScaleIn to shop-db-0; Delete Pod/shop-db-2 ScaleIn; Delete Pod/shop-db-1 ScaleIn",
		},
		{
			Name:  "retired data is destroyed",
			Given: ruletest.Healthy().Restarted(3).Gone(3).Replicas(4),
			Want:  "Delete PersistentVolumeClaim/data-shop-db-3 RemoveRetired; Create Pod/shop-db-3 ScaleOut",
		},
	})
}
