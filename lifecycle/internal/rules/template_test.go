package rules

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ruletest"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

func TestTemplate(t *testing.T) {
	edit := func(c *topology.Component) { c.Command = append(c.Command, "edited") }
	atNight := func(spec *topology.Spec) {
		spec.MaintenanceWindows = []topology.MaintenanceWindow{{Start: "03:00", Duration: metav1.Duration{Duration: time.Hour}}}
	}
	edited := func() *ruletest.Scene { return ruletest.Healthy().DB(edit) }
	held := func() *ruletest.Scene { return edited().Spec(atNight) }
	halted := func() *ruletest.Scene { return ruletest.Healthy().NewTemplate().Restarted(2).Crashing(2).Spec(atNight) }
	noNode := func(pod *corev1.Pod) {
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable}}
	}
	smaller := func(c *topology.Component) {
		c.Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1")}
	}
	revised := func(e *ha.Engine, _ *ha.Preset) { e.PresetChanges = []ha.PresetChange{{Summary: "is better"}} }
	restart := func(pods ...types.UID) func(*record.Component) {
		return func(e *record.Component) { e.Restart = pods }
	}
	for _, tc := range []struct {
		name   string
		given  *ruletest.Scene
		writes bool
		want   string
	}{
		{"a settled component passes", ruletest.Healthy(), false, "passed"},
		{"the slot is taken first", edited(), true, "passed; record Rolling=true; need Turn Database/shop"},
		{"not outside a window", held(), false, "passed"},
		{"nor without a slot", edited().Observed(func(in *snapshot.Input) { in.Gate = ha.No }), false, "passed"},
		{"nor before the images are pulled", edited().DB(func(c *topology.Component) { c.Image = "db:2" }), false, "passed"},
		{"nor for a pod that is starting", held().Starting(1), false, "passed"},
		{"nor for one that a drain has left no node", held().Pod(1, noNode), false, "passed"},
		{"unless the edit may give it one", held().Pod(1, noNode).DB(smaller), true, "passed"},
		{"nor for a scale-out", held().Replicas(4), false, "passed"},
		{"for a member that crashes", held().Crashing(1), true, "passed"},
		{"for a start", held().Stopped(), true, "passed"},
		{"for a requested restart", held().Entry(restart("shop-db-1")), true, "passed"},
		{"for a revert", halted().DB(func(c *topology.Component) { c.Command = nil }), true, "passed"},
		{"in place of one that has never worked", halted().Gone(2).DB(edit), true, "passed"},

		{"a new preset alone changes nothing", ruletest.Healthy().Engine(revised), false, "passed"},
		{"nor with an edit that is held", held().Engine(revised), false, "passed"},
		{"nor with the restart of one member", ruletest.Healthy().Engine(revised).Entry(restart("shop-db-1")), false, "passed"},
		{"nor in a rollout that has begun", ruletest.Healthy().NewTemplate().Restarted(2).Engine(revised), false, "passed"},
		{
			"it is recorded before an edit is written", edited().Engine(revised), false,
			"exclusive Updating; record Preset.Revision=2 Preset.Previous=1 Rolling=true; need Turn Database/shop",
		},
		{
			"and before a restart of all", ruletest.Healthy().Engine(revised).Entry(restart("shop-db-0", "shop-db-1", "shop-db-2")), false,
			"exclusive Updating; record Preset.Revision=2 Preset.Previous=1 Preset.Unedited=true",
		},
	} {
		c := tc.given.Component()
		d := Template(c)
		if got := ruletest.Summary(c, d); got != tc.want || d.WriteTemplate != tc.writes {
			t.Errorf("%s:\n got: %s, writes: %t\nwant: %s, writes: %t", tc.name, got, d.WriteTemplate, tc.want, tc.writes)
		}
	}
}

func TestAHaltedRolloutAsksForItsSlotWhateverElseHappens(t *testing.T) {
	rolling := func() *ruletest.Scene {
		return ruletest.Healthy().Entry(func(e *record.Component) { e.Rolling = true })
	}
	rolledBack := func() *ruletest.Scene {
		return ruletest.Healthy().Entry(func(e *record.Component) { e.Rollback.Failed = "bad" })
	}
	for name, tc := range map[string]struct {
		decided decision.Decision
		want    bool
	}{
		"an invalid spec":             {RefuseSpec(rolling().Replicas(0).Cluster()), true},
		"the same, after a rollback":  {RefuseSpec(rolledBack().Replicas(0).Cluster()), true},
		"the same, with no rollout":   {RefuseSpec(ruletest.Healthy().Replicas(0).Cluster()), false},
		"the same, after its removal": {RefuseSpec(rolling().Entry(func(e *record.Component) { e.Kept = true }).Replicas(0).Cluster()), false},
		"a rollback":                  {Decide(rolledBack().Component()), true},
		"a stop gives it up":          {Decide(rolledBack().WantStop().Component()), false},
	} {
		if got := slices.ContainsFunc(tc.decided.Needs, func(n plan.Need) bool { return n.From == plan.HeldTurn }); got != tc.want {
			t.Errorf("%s: whether it holds a slot is %t", name, got)
		}
	}
}
