package e2e

import (
	"slices"
	"strconv"
	"testing"

	"github.com/ballast-k8s/ballast/internal/e2e/harness"
)

// scale resizes the cluster, and checks that only the members between the two sizes come or go, once each.
func (p *postgres) scale(to int32) (primary string) {
	p.Helper()
	from, history := p.Spec.Components[0].Size(), p.Follow()
	p.edit("replicas", strconv.Itoa(int(to)))
	p.Spec.Components[0].Replicas = &to
	primary = p.waitServing()
	p.Eventually("one slot for each replica", func() error {
		return p.holds(primary, "SELECT count(*) = $1 FROM pg_replication_slots", to-1)
	})

	// A member that has just been demoted may become ready again.
	changes := slices.DeleteFunc(history.End(), func(c harness.Change) bool { return c.Stage == harness.Ready })
	survivor := func(c harness.Change) bool { return ordinalOf(c.Pod) < int(min(from, to)) }
	if want := max(to-from, 2*(from-to)); len(changes) != int(want) || slices.ContainsFunc(changes, survivor) {
		p.Fatalf("from %d to %d members, the pods went through %v", from, to, changes)
	}
	return primary
}

func TestScalingWithThePrimaryOnTheHighestOrdinal(t *testing.T) {
	p := newPostgres(t, quick)
	p.movePrimary(member(2))
	if primary := p.scale(5); primary != member(2) {
		t.Fatalf("scaling out moved the lead to %s", primary)
	}
	p.movePrimary(member(4))
	p.wantOneSwitchover(func() { p.scale(1) })

	const claim = "PersistentVolumeClaim/data-" + workload + "-1"
	retired := p.UIDs()[claim]
	p.scale(3)
	if retired == "" || p.UIDs()[claim] == retired {
		t.Errorf("the claim should outlast the scale-in, and not the scale-out; it was %q", retired)
	}
	for _, pod := range p.Pods() {
		if restarts := pod.Status.ContainerStatuses[0].RestartCount; restarts > 0 {
			t.Errorf("%s restarted %d times", pod.Name, restarts)
		}
	}
}

// Only the synchronous standby can take over, and it may be leaving too.
func TestScalingInSynchronousMode(t *testing.T) {
	p := newPostgres(t, quick, synchronous)
	primary := p.primary()
	if standby := p.waitSynchronous(primary); primary == member(0) {
		p.movePrimary(standby)
	}
	p.Step("%s leads, and %s is its standby", p.primary(), p.waitSynchronous(p.primary()))
	p.scale(1)
}
