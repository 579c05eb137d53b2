package e2e

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/internal/e2e/harness"
)

// edit sets a field of the component.
func (p *postgres) edit(field, value string) {
	p.Helper()
	p.Step("set %s to %s", field, value)
	p.Kubectl("patch", "clusters.ballast.dev", p.Name, "--type=json", "-p",
		fmt.Sprintf(`[{"op":"add","path":"/spec/components/0/%s","value":%s}]`, field, value))
}

// release changes the template, and does not wait.
func (p *postgres) release(version string) {
	p.Helper()
	p.edit("env", fmt.Sprintf(`[{"name":"RELEASE","value":%q}]`, version))
}

// wantRollout checks that begin leads to one switchover, and to each pod being replaced in turn, the primary's last.
func (p *postgres) wantRollout(begin func()) {
	p.Helper()
	old, history := p.pod(p.primary()), p.Follow()
	pods := []*corev1.Pod{p.pod(after(old.Name)), p.pod(after(after(old.Name))), old}
	p.wantOneSwitchover(func() {
		begin()
		for _, pod := range pods { // one wait each, as each node may have an image to pull
			p.waitReplaced(pod)
		}
	})
	changes := slices.DeleteFunc(history.End(), func(c harness.Change) bool { return strings.HasPrefix(c.Pod, workload+"-pull-") })
	if len(changes) != 3*4 || changes[len(changes)-1].Pod != old.Name {
		p.Fatalf("each pod should be replaced once, and %s last: %v", old.Name, changes)
	}
	for turn := range slices.Chunk(changes, 4) {
		if !slices.Equal(turn, replacement(turn[0].Pod)) {
			p.Fatalf("each pod should be back before the next one goes: %v", changes)
		}
	}
	p.wantNeverTwoDown(history)
}

// wantOneSwitchover checks that the lead moves after cause, and has moved just once when the cluster is Ready again.
func (p *postgres) wantOneSwitchover(cause func()) (primary string) {
	p.Helper()
	old := p.primary()
	before := p.timeline(old)
	cause()
	p.waitSucceeded(old)
	primary = p.waitServing()
	if promotions := p.timeline(primary) - before; promotions != 1 {
		p.Fatalf("there were %d promotions between %s and %s", promotions, old, primary)
	}
	return primary
}

// waitSucceeded waits until the status names another primary than old, and PostgreSQL agrees.
func (p *postgres) waitSucceeded(old string) (primary string) {
	p.Helper()
	p.Eventually("the status to name a new primary", func() error {
		if primary = p.Component("postgres").Primary; primary == "" || primary == old {
			return fmt.Errorf("it names %q", primary)
		}
		return p.leads(primary)
	})
	return primary
}

// waitReplaced waits until a ready pod has taken old's name.
func (p *postgres) waitReplaced(old *corev1.Pod) {
	p.Helper()
	p.Eventually(old.Name+" to be replaced", func() error {
		var pod corev1.Pod
		if err := p.Get(old.Name, &pod); err != nil || pod.UID != old.UID && harness.IsReady(&pod) {
			return err
		}
		return fmt.Errorf("the pod from %v is %s", pod.CreationTimestamp, pod.Status.Phase)
	})
}

func (p *postgres) wantNeverTwoDown(history *harness.History) {
	p.Helper()
	if up := history.FewestUp(); up < 2 {
		p.Fatalf("at one moment only %d of 3 members were up: %v", up, history.End())
	}
}

// wantChanges ends a history, which must hold just the given changes.
func (p *postgres) wantChanges(history *harness.History, want ...harness.Change) {
	p.Helper()
	if got := history.End(); !slices.Equal(got, want) {
		p.Fatalf("the pods went through %v, want %v", got, want)
	}
}

// replacement is what a member goes through when it gets a new pod that works.
func replacement(pod string) []harness.Change {
	return []harness.Change{
		{Pod: pod, Stage: harness.Terminating}, {Pod: pod, Stage: harness.Gone},
		{Pod: pod, Stage: harness.Created}, {Pod: pod, Stage: harness.Ready},
	}
}

func TestRollingUpdateSwitchesOverOnce(t *testing.T) {
	p := newPostgres(t, quick)
	p.wantRollout(func() { p.release("2") })
	p.wantRollout(func() { p.Kubectl("rollout", "restart", "statefulset/"+workload) })
}

func TestLabPatroni4RollsOutInSynchronousMode(t *testing.T) {
	p := newPostgres(t, quick, synchronous)
	p.waitSynchronous(p.primary())
	p.Step("from Patroni 3 to 4, and then under 4 alone")
	p.wantRollout(func() { p.edit("image", strconv.Quote(p.Lab().Image("lab/patroni:4.1.0"))) })
	p.waitSynchronous(p.primary())
	p.wantRollout(func() { p.release("2") })
	p.waitSynchronous(p.primary())
}

func TestACrashingRevisionCostsOneReplica(t *testing.T) {
	p := newPostgres(t, quick)
	primary, history := p.primary(), p.Follow()
	p.edit("command", `["sh", "-c", "exit 1"]`)
	var victim *corev1.Pod
	p.Eventually("a member to crash", func() error {
		for _, pod := range p.Pods() {
			if s := pod.Status.ContainerStatuses; len(s) > 0 && s[0].RestartCount > 0 {
				victim = &pod
				return nil
			}
		}
		return errors.New("none has")
	})
	p.Patch(`{"spec":{"progressDeadline":"5s"}}`)
	if blocked := p.Wait("Blocked", "CrashLoop"); !strings.Contains(blocked.Message, victim.Name) {
		t.Errorf("the message does not name %s", victim.Name)
	}
	p.verifyRows(primary)

	// With a deadline that no test outlasts, only the revert can explain the replacement.
	p.Patch(`{"spec":{"progressDeadline":"30m"}}`)
	p.edit("command", "null")
	p.waitReplaced(victim)
	p.wantPrimary(primary)
	turn := replacement(victim.Name)
	neverReady := turn[:3]
	p.wantChanges(history, slices.Concat(neverReady, turn)...)
	p.wantNeverTwoDown(history)
}

// A replica refuses to run with fewer connections than its primary, so lowering them takes more than new pods.
// Ready counts on members keeping to loop_wait, and on a busy machine they cannot keep to a short one.
func TestParametersThatNeedARestart(t *testing.T) {
	p := newPostgres(t, replicas(2), parameter("postgresql.max_connections", "100"))
	for _, connections := range []string{"150", "50"} {
		p.edit("parameters/postgresql.max_connections", strconv.Quote(connections))
		p.waitServing()
		for _, pod := range []string{member(0), member(1)} {
			p.Must(p.holds(pod, "SELECT current_setting('max_connections') = $1", connections))
		}
	}
}
