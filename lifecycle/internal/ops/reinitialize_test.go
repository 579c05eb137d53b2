package ops

import (
	"testing"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ruletest"
	"github.com/ballast-k8s/ballast/topology"
)

func TestReinitializeRequest(t *testing.T) {
	ruletest.Run(t, answer, []ruletest.Case{
		{
			Name:  "it is recorded before anything is destroyed",
			Given: ruletest.Healthy().Ask(topology.ReinitializeAnnotation, "IDENTITY"),
			Want:  "passed; record Discard=true",
		},
		{
			Name:  "data without a record is adopted first",
			Given: ruletest.Healthy().NoRecord().Ask(topology.ReinitializeAnnotation, "IDENTITY"),
			Want:  "passed; record Initialized=true Discard=true Memo.Down=none Retired=3",
		},
	})
}

func TestReinitialize(t *testing.T) {
	discarding := func() *ruletest.Scene {
		return ruletest.New().Replicas(1).Running().Entry(func(e *record.Component) { e.Discard = true })
	}
	ruletest.Run(t, reinitialize().Next, []ruletest.Case{
		{
			Name:  "it passes if nobody has asked",
			Given: ruletest.Healthy(),
			Want:  "passed",
		},
		{
			Name:  "every member stops at once",
			Given: discarding(),
			Want:  "exclusive Creating; record Memo.Down=true; scale to [] Reinitialize",
		},
		{
			Name:  "the data stays while a pod is left",
			Given: discarding().Stopped().Restarted(0),
			Want:  "exclusive Creating; wait MemberStopping Pod/shop-db-0",
		},
		{
			Name:  "then the PVCs and the StatefulSet go",
			Given: discarding().Stopped(),
			Want:  "exclusive Creating; Delete PersistentVolumeClaim/data-shop-db-0 Reinitialize; Delete StatefulSet/shop-db Reinitialize",
		},
		{
			Name:  "then the component is new",
			Given: discarding().Stopped().Remove(objects.Claim, "data-shop-db-0").Remove(objects.StatefulSet, "shop-db"),
			Want:  "exclusive Creating; record DataID=* Initialized=none Discard=none Memo.Primary=none LastGood=none Images=none Settings=none",
		},
	})
	ruletest.RunPreview(t, reinitialize().Preview, []ruletest.Case{
		{
			Name:  "the preview goes on to the new start",
			Given: discarding(),
			Want:  "Delete Pod/shop-db-0 StopMembers; Delete PersistentVolumeClaim/data-shop-db-0 Reinitialize; Create Pod/shop-db-0 StartPrimary",
		},
	})
}
