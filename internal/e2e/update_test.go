package e2e

import (
	"fmt"
	"slices"
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ballast-k8s/ballast/internal/e2e/harness"
)

// edit sets a field of the component.
func (p *postgres) edit(field, value string) {
	p.Helper()
	p.Step("set %s to %s", field, value)
	p.Kubectl("patch", "clusters.ballast.dev", p.Name, "--type=json", "-p",
		fmt.Sprintf(`[{"op":"add","path":"/spec/components/0/%s","value":%s}]`, field, value))
}

func TestRollingUpdateSwitchesOverOnce(t *testing.T) {
	p := newPostgres(t, quick)
	old := p.primary()
	history := p.Follow()
	p.edit("env", `[{"name":"RELEASE","value":"2"}]`)
	primary := p.waitServing()

	changes := history.End()
	if len(changes) != 3*4 || changes[len(changes)-1].Pod != old {
		t.Fatalf("each pod should be replaced once, and %s last: %v", old, changes)
	}
	for turn := range slices.Chunk(changes, 4) {
		if turn[3] != (harness.Change{Pod: turn[0].Pod, Stage: harness.Ready}) {
			t.Fatalf("each pod should be back before the next one goes: %v", changes)
		}
	}
	p.exec(primary, "CHECKPOINT")
	p.Must(p.holds(primary, "SELECT timeline_id = 2 FROM pg_control_checkpoint()"))
}

func TestScalingInMovesThePrimaryAndDropsTheSlot(t *testing.T) {
	p := newPostgres(t, quick)
	p.movePrimary(member(2))
	history := p.Follow()
	scale := func(n int32) {
		p.edit("replicas", strconv.Itoa(int(n)))
		p.Spec.Components[0].Replicas = &n
		primary := p.waitServing()
		p.Eventually("one slot for each replica", func() error {
			return p.holds(primary, "SELECT count(*) = $1 FROM pg_replication_slots", n-1)
		})
	}
	scale(2)
	scale(3)
	if diff := cmp.Diff([]harness.Change{
		{Pod: member(2), Stage: harness.Terminating}, {Pod: member(2), Stage: harness.Gone},
		{Pod: member(2), Stage: harness.Created}, {Pod: member(2), Stage: harness.Ready},
	}, history.End()); diff != "" {
		t.Errorf("only the last member should go and come:\n%s", diff)
	}
}

// A replica refuses to run with fewer connections than its primary, so lowering them takes more than new pods.
func TestParametersThatNeedARestart(t *testing.T) {
	p := newPostgres(t, quick, replicas(2))
	for _, connections := range []string{"150", "50"} {
		p.edit("parameters/postgresql.max_connections", strconv.Quote(connections))
		p.waitServing()
		for _, pod := range []string{member(0), member(1)} {
			p.Must(p.holds(pod, "SELECT current_setting('max_connections') = $1", connections))
		}
	}
}
