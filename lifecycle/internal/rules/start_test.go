package rules

import (
	"testing"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ruletest"
	"github.com/ballast-k8s/ballast/topology"
)

func TestStart(t *testing.T) {
	stopped := func() *ruletest.Scene {
		return ruletest.Healthy().Stopped().Entry(func(e *record.Component) { e.Memo.Primary = "shop-db-1" })
	}
	dependency := func(spec *topology.Spec) {
		spec.Components[0].DependsOn = []string{"store"}
		spec.Components = append(spec.Components, topology.Component{Name: "store", Image: "store:1"})
	}
	initializeDue := func(e *record.Component) { e.Hooks.Due = []topology.Event{topology.Initialize} }
	ruletest.Run(t, Start, []ruletest.Case{
		{
			Name:  "a running component passes",
			Given: ruletest.Healthy(),
			Want:  "passed",
		},
		{
			Name:  "a new component looks for unmanaged PVCs, and starts member 0",
			Given: ruletest.New().Replicas(1),
			Want:  "exclusive Creating; record Memo.Primary=shop-db-0; scale to [0] StartPrimary; need Live PersistentVolumeClaim/data-shop-db-0",
		},
		{
			Name:  "the last primary starts alone",
			Given: stopped(),
			Want:  "exclusive Starting; scale to [1] StartPrimary",
		},
		{
			Name:  "the replicas wait until it is the primary",
			Given: stopped().Range(1, 1).Restarted(1),
			Want:  "exclusive Starting; wait PrimaryNotLeading Pod/shop-db-1",
		},
		{
			Name:  "then the replicas start",
			Given: stopped().Range(1, 1).Restarted(1).Primary(1),
			Want:  "exclusive Starting; record Memo.CatchingUp=true; scale to [0 1 2] StartReplicas",
		},
		{
			Name:  "the start is over when its last write is observed",
			Given: stopped().Range(0, 3).Restarted(1).Primary(1),
			Want:  "passed; record Memo.Down=none",
		},
		{
			Name:  "a probe that fails just then stops no replica",
			Given: stopped().OnlyProbes().Range(0, 3).Restarted(1).NoPrimary().Unreachable(1),
			Want:  "exclusive Starting; wait ProbeFailed Pod/shop-db-1",
		},
		{
			Name:  "no replica starts in place of a primary without its volume",
			Given: stopped().Remove(objects.Claim, "data-shop-db-1"),
			Want:  "exclusive Starting; blocked PrimaryVolumeMissing Pod/shop-db-1",
		},
		{
			Name:  "nor in place of an empty one",
			Given: stopped().Range(1, 1).Restarted(1).Empty(1),
			Want:  "exclusive Starting; blocked PrimaryVolumeMissing Pod/shop-db-1",
		},
		{
			Name:  "the last primary is never guessed",
			Given: stopped().Entry(func(e *record.Component) { e.Memo.Primary = "" }),
			Want:  "exclusive Starting; blocked PrimaryUnknown StatefulSet/shop-db",
		},
		{
			Name:  "a quorum starts together",
			Given: stopped().Quorum(),
			Want:  "exclusive Starting; scale to [0 1 2] StartMembers",
		},
		{
			Name:  "but not with empty members in the majority",
			Given: stopped().Quorum().Remove(objects.Claim, "data-shop-db-0", "data-shop-db-2"),
			Want:  "exclusive Starting; blocked PrimaryVolumeMissing StatefulSet/shop-db",
		},
		{
			Name:  "a dependency starts first",
			Given: stopped().Spec(dependency),
			Want:  "exclusive Starting; wait DependencyNotReady StatefulSet/shop-store",
		},
		{
			Name:  "the Initialize hook runs first",
			Given: stopped().Hook(topology.Initialize).Entry(initializeDue),
			Want:  "exclusive Starting; Create Job/shop-db-initialize RunHook",
		},
	})
}

func TestPreviewStart(t *testing.T) {
	ruletest.RunPreview(t, previewStart, []ruletest.Case{
		{
			Name:  "a running component has no steps",
			Given: ruletest.Healthy(),
			Want:  "",
		},
		{
			Name:  "the last primary is first",
			Given: ruletest.Healthy().Stopped().Entry(func(e *record.Component) { e.Memo.Primary = "shop-db-1" }),
			Want:  "Create Pod/shop-db-1 StartPrimary; Create Pod/shop-db-0 StartMembers; Create Pod/shop-db-2 StartMembers",
		},
		{
			Name:  "a member that runs is left out",
			Given: ruletest.Healthy().Stopped().Restarted(0),
			Want:  "Create Pod/shop-db-1 StartMembers; Create Pod/shop-db-2 StartMembers",
		},
	})
}
