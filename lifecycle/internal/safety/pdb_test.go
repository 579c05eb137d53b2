package safety

import (
	"testing"

	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ruletest"
	"github.com/ballast-k8s/ballast/topology"
)

func TestMinAvailable(t *testing.T) {
	for _, tc := range []struct {
		name      string
		given     *ruletest.Scene
		blockedBy string
		want      int32
	}{
		{name: "one member at a time", given: ruletest.Healthy(), want: 2},
		{name: "a surplus pod is no spare member", given: ruletest.Healthy().Restarted(3), want: 3},
		{name: "none during an operation that says so", given: ruletest.Healthy(), blockedBy: "switchover", want: 3},
		{name: "none until a replica has caught up", given: ruletest.Healthy().Entry(func(e *record.Component) { e.Memo.CatchingUp = true }), want: 3},
		{name: "none while no replica replicates", given: ruletest.Healthy().NotReplicating(1).NotReplicating(2), want: 3},
		{name: "none beside a ready replica that is stalled", given: ruletest.Healthy().NotReplicating(1), want: 3},
		{name: "one beside a replica that only lags", given: ruletest.Healthy().Lagging(1), want: 2},
		{name: "none while every replica lags", given: ruletest.Healthy().Lagging(1).Lagging(2), want: 3},
		{name: "none while the primary cannot be asked", given: ruletest.Healthy().Unreachable(0), want: 3},
		{name: "none while a member heals", given: quorum().Copying(1), want: 3},
		{name: "nor while one is away that may come back empty", given: quorum().Gone(1), want: 3},
		{name: "none while the engine is paused", given: ruletest.Healthy().Paused(), want: 3},
		{name: "not the last copy on a PVC that is being deleted", given: single().PVCDeleted(0), want: 1},
		{name: "none that would cost the quorum", given: ruletest.New().Quorum().Replicas(2).Running(), want: 2},
		{name: "the only member may go", given: single(), want: 0},
		{name: "unless the spec blocks drains", given: single().DB(func(c *topology.Component) { c.BlockDrains = true }), want: 1},
	} {
		if got, why := MinAvailable(tc.given.Component(), tc.blockedBy); got != tc.want {
			t.Errorf("%s: got %d (%s), want %d", tc.name, got, why, tc.want)
		}
	}
}

func TestProtectsUnready(t *testing.T) {
	for _, tc := range []struct {
		name  string
		given *ruletest.Scene
		want  bool
	}{
		{"a broken member holds up no drain", ruletest.Healthy().Crashing(1), false},
		{"a replica that lags is not broken", ruletest.Healthy().Lagging(1).Unready(1), true},
		{"nor is a server beside a broken sidecar", ruletest.Healthy().SidecarCrashing(0), true},
		{"a broken member may be the last hold on its PVC", single().Crashing(0).PVCDeleted(0), true},
		{"and so may one that is ready now, and on a node that is about to be lost", single().PVCDeleted(0), true},
	} {
		if got := ProtectsUnready(tc.given.Component()); got != tc.want {
			t.Errorf("%s: got %t", tc.name, got)
		}
	}
}
