package e2e

import (
	"errors"
	"strings"
	"testing"
)

func TestSwitchoverAndRestartRequests(t *testing.T) {
	p := newPostgres(t, quick)
	named, history := after(p.primary()), p.Follow()
	if got := p.wantOneSwitchover(func() { p.Annotate("ballast.dev/switchover", named) }); got != named {
		t.Fatalf("the lead went to %s", got)
	}
	primary := p.wantOneSwitchover(func() { p.Annotate("ballast.dev/switchover", "postgres") })
	p.wantChanges(history)

	replica, history := p.pod(after(primary)), p.Follow()
	p.Annotate("ballast.dev/restart", replica.Name)
	p.waitReplaced(replica)
	p.wantPrimary(primary)
	p.wantChanges(history, replacement(replica.Name)...)

	p.wantRollout(func() { p.Annotate("ballast.dev/restart", "postgres") })

	p.Step("the requests are still on the owner, and a new process repeats neither")
	p.wantLeftAlone(p.primary(), func() {
		p.operator.Kill()
		p.operator.Start()
	})
}

func TestAStrandedReplicaIsReportedAndRebuilt(t *testing.T) {
	p := newPostgres(t, quick, crashable,
		parameter("postgresql.wal_keep_size", "16MB"), parameter("postgresql.max_slot_wal_keep_size", "32MB"))
	primary := p.primary()
	stranded := after(primary)

	mend := p.crash(stranded)
	p.Kubectl("delete", "pod", stranded)
	p.burnWAL(primary, 6)
	p.Must(p.holds(primary, "SELECT count(*) = 1 FROM pg_replication_slots WHERE wal_status = 'lost'"))
	mend()
	away := p.pod(stranded)
	p.Kubectl("delete", "pod", stranded) // spares the back-off
	p.waitReplaced(away)
	p.Eventually(stranded+" to miss its WAL", func() error {
		if !strings.Contains(p.Kubectl("logs", stranded, "-c", "postgres"), "has already been removed") {
			return errors.New("its log does not say so")
		}
		return nil
	})

	p.waitUnready(stranded + " is not replicating from the primary, " + primary)
	p.Patch(`{"spec":{"progressDeadline":"5s"}}`)
	command := p.Remedy(p.Wait("Blocked", "MemberNotReplicating"), "ballast.dev/rebuild="+stranded)
	p.Patch(`{"spec":{"progressDeadline":null}}`)

	history := p.Follow()
	p.Shell(command)
	p.wantPrimary(primary)
	p.waitReplicated(primary)
	for _, change := range history.End() {
		if change.Pod != stranded {
			t.Errorf("the rebuild touched another member: %v", change)
		}
	}
}
