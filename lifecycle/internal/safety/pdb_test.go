package safety

import (
	"testing"

	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ruletest"
	"github.com/ballast-k8s/ballast/topology"
)

func TestMinAvailable(t *testing.T) {
	single := func() *ruletest.Scene { return ruletest.New().Replicas(1).Running() }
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
		{name: "none that would cost the quorum", given: ruletest.New().Quorum().Replicas(2).Running(), want: 2},
		{name: "the only member may go", given: single(), want: 0},
		{name: "unless the spec blocks drains", given: single().DB(func(c *topology.Component) { c.BlockDrains = true }), want: 1},
	} {
		if got, why := MinAvailable(tc.given.Component(), tc.blockedBy); got != tc.want {
			t.Errorf("%s: got %d (%s), want %d", tc.name, got, why, tc.want)
		}
	}
}
