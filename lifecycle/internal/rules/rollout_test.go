package rules

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ruletest"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/topology"
)

func TestRollout(t *testing.T) {
	outdated := func() *ruletest.Scene { return ruletest.Healthy().NewTemplate() }
	newImage := func(c *topology.Component) { c.Image = "db:2" }
	atNight := func(spec *topology.Spec) {
		spec.MaintenanceWindows = []topology.MaintenanceWindow{{Start: "03:00", Duration: metav1.Duration{Duration: time.Hour}}}
	}
	gateClosed := func(in *snapshot.Input) { in.Gate = ha.No }
	asked := func(e *record.Component) { e.Restart = []types.UID{"shop-db-1"} }
	together := func(_ *ha.Engine, p *ha.Preset) { p.Update = ha.Together }
	ruletest.Run(t, Rollout, []ruletest.Case{
		{
			Name:  "a settled component passes",
			Given: ruletest.Healthy(),
			Want:  "passed",
		},
		{
			Name:  "the last replica goes first",
			Given: outdated(),
			Want:  "exclusive Updating; record Rolling=true; Evict Pod/shop-db-2 RestartMember; need Turn Database/shop; need Probe Pod/shop-db-0",
		},
		{
			Name:  "one that does not replicate goes before it, with no eviction",
			Given: outdated().NotReplicating(1),
			Want:  "exclusive Updating; record Rolling=true; Delete Pod/shop-db-1 RestartMember; need Turn Database/shop; need Probe Pod/shop-db-0",
		},
		{
			Name:  "the next waits until the last is back",
			Given: outdated().Restarted(2).Starting(2),
			Want:  "waiting Updating; wait MemberOutdated Pod/shop-db-1; need Turn Database/shop; need Probe Pod/shop-db-0",
		},
		{
			Name:  "and until it replicates",
			Given: outdated().Restarted(2).NotReplicating(2),
			Want:  "waiting Updating; wait MemberOutdated Pod/shop-db-1; need Turn Database/shop; need Probe Pod/shop-db-0",
		},
		{
			Name:  "the primary switches over first",
			Given: outdated().Restarted(1, 2),
			Want:  "exclusive Updating; record Rolling=true Switchover.From=shop-db-0 Switchover.To=shop-db-1 Switchover.Reason=RestartMember Switchover.Why=shop-db-0 is about to go down Switchover.At=0s; wait SwitchingOver Pod/shop-db-0; need Turn Database/shop; need Probe Pod/shop-db-0; recheck 30s",
		},
		{
			Name:  "new images are pulled first",
			Given: ruletest.Healthy().DB(newImage),
			Want:  "waiting Updating",
		},
		{
			Name:  "the controller must have the template",
			Given: outdated().ControllerBehind(),
			Want:  "waiting Updating; wait ControllerBehind StatefulSet/shop-db; need Turn Database/shop",
		},
		{
			Name:  "it waits for a maintenance window, and gives its slot up",
			Given: outdated().Spec(atNight).Entry(func(e *record.Component) { e.Rolling = true }),
			Want:  "waiting Updating; record Rolling=none; wait OutsideWindow StatefulSet/shop-db; recheck 15h0m0s",
		},
		{
			Name:  "it waits for a slot",
			Given: outdated().Observed(gateClosed),
			Want:  "waiting Updating; wait GateClosed StatefulSet/shop-db; recheck 5s",
		},
		{
			Name:  "a requested restart waits for neither, and takes no other member along",
			Given: outdated().Spec(atNight).Entry(asked),
			Want:  "exclusive Updating; Evict Pod/shop-db-1 RestartMember; need Probe Pod/shop-db-0",
		},
		{
			Name:  "members that cannot work with a new one restart together",
			Given: ruletest.New().Engine(together).Replicas(2).Running().NewTemplate(),
			Want:  "exclusive Updating; record Rolling=true; Delete Pod/shop-db-0 RestartTogether; Delete Pod/shop-db-1 RestartTogether; need Turn Database/shop",
		},
		{
			Name:  "the slot is kept until the last member is back",
			Given: ruletest.Healthy().Starting(0).Entry(func(e *record.Component) { e.Rolling = true }),
			Want:  "waiting Updating",
		},
		{
			Name:  "and for as long as it is ready only between two crashes",
			Given: ruletest.Healthy().BetweenCrashes(0).Entry(func(e *record.Component) { e.Rolling = true }),
			Want:  "waiting Updating",
		},
		{
			Name:  "and then given up",
			Given: ruletest.Healthy().Entry(func(e *record.Component) { e.Rolling = true }),
			Want:  "passed; record Rolling=none",
		},
	})
}

func TestRolloutOfParameters(t *testing.T) {
	changed := func(ago time.Duration) *ruletest.Scene {
		return ruletest.Healthy().
			Engine(func(_ *ha.Engine, p *ha.Preset) { p.SettingsDelay = 10 * time.Second }).
			Entry(func(e *record.Component) { e.Settings.At = ruletest.Now().Add(-ago) })
	}
	needsRestart := func(r *ha.Report) { r.NeedsRestart = true }
	ranThen := func(e *record.Component) { e.Settings.Pods = []types.UID{"shop-db-1"} }
	ruletest.Run(t, Rollout, []ruletest.Case{
		{
			Name:  "members get time to say whether they need a restart",
			Given: changed(4 * time.Second),
			Want:  "waiting Updating; wait SettingsSpreading StatefulSet/shop-db; recheck 6s",
		},
		{
			Name:  "a pod that ran at the change is replaced",
			Given: changed(time.Minute).Report(1, needsRestart).Entry(ranThen),
			Want:  "exclusive Updating; record Rolling=true; Evict Pod/shop-db-1 RestartMember; need Turn Database/shop; need Probe Pod/shop-db-0",
		},
		{
			Name:  "newer pods restart in place, the primary first",
			Given: changed(time.Minute).Report(1, needsRestart).Report(0, needsRestart),
			Want:  "exclusive Updating; record Rolling=true Settings.Restarts=1 Settings.RestartedAt=0s; Restart Pod/shop-db-0 RestartMember; need Turn Database/shop; need Probe Pod/shop-db-0",
		},
		{
			Name:  "but not for ever",
			Given: changed(time.Minute).Report(1, needsRestart).Entry(func(e *record.Component) { e.Settings.Restarts = 9 }),
			Want:  "passed; warn RestartNeeded Pod/shop-db-1",
		},
	})
}

func TestPreviewRollout(t *testing.T) {
	ruletest.RunPreview(t, previewRollout, []ruletest.Case{
		{
			Name:  "a settled component has no steps",
			Given: ruletest.Healthy(),
			Want:  "",
		},
		{
			Name:  "the replicas, one switchover, the old primary",
			Given: ruletest.Healthy().NewTemplate(),
			Want:  "Evict Pod/shop-db-2 RestartMember; Evict Pod/shop-db-1 RestartMember; Switchover Pod/shop-db-0 RestartMember to shop-db-1; Evict Pod/shop-db-0 RestartMember",
		},
	})
}
