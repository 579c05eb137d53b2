package e2e

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/internal/e2e/harness"
)

var stalledSwitchovers = flag.Int("switchovers", 2, "how many switchovers TestLabStallsAroundSwitchoversLoseNoRow makes on each version of Patroni")

// Each round asks for a switchover, and stalls one replica or both, up to a second after one of its steps, for 5 to 15
// seconds. All of that is chosen at random. The sleeps are the experiment, and wait for nothing.
func TestLabStallsAroundSwitchoversLoseNoRow(t *testing.T) {
	onBothPatronis(t, stallAroundSwitchovers)
}

func stallAroundSwitchovers(p *postgres) {
	annotation := func(state, key string) string {
		var object corev1.ConfigMap
		p.Must(client.IgnoreNotFound(p.Get(workload+"-"+state, &object)))
		return object.Annotations[key]
	}
	prepared := func() bool { return strings.Contains(annotation("config", "config"), "synchronous_standby_names") }
	moments := []struct {
		name    string
		reached func() bool
	}{
		{"before the request", nil},
		{"after the request", func() bool { return true }},
		{"after the settings", prepared},
		{"after the call", func() bool { return annotation("failover", "member") != "" }},
	}
	for round := range *stalledSwitchovers {
		old := p.primary()
		replicas := replicasOf(old)
		victims, moment := [][]string{replicas[:1], replicas[1:], replicas}[rand.N(3)], moments[rand.N(len(moments))]
		delay, length := rand.N(time.Second), 5*time.Second+rand.N(10*time.Second)
		ask := func(attempt int) {
			p.Annotate("ballast.dev/switchover", fmt.Sprintf("postgres#%d.%d", round, attempt))
		}

		var stalled []string
		stall, resume := p.armStall(victims...)
		pause := p.writer.LongestPause(func() {
			if moment.reached == nil {
				stalled = stall()
				time.Sleep(delay)
				ask(1)
			} else {
				ask(1)
				p.Eventually("the moment "+moment.name, func() error {
					if !moment.reached() && annotation("leader", "leader") == old {
						return errors.New("it has not come")
					}
					return nil
				})
				time.Sleep(delay)
				stalled = stall()
			}
			time.Sleep(length)
			givenUp := !prepared() && annotation("leader", "leader") == old
			resume()
			if givenUp {
				ask(2) // spares the back-off
			}
			p.waitSucceeded(old)
		})
		primary := p.waitServing()
		p.waitSettingsRestored(primary)
		p.Step("round %d: from %s to %s, with %v stalled %s for %v; writes paused for %v",
			round+1, old, primary, stalled, moment.name, length.Round(100*time.Millisecond), pause.Round(100*time.Millisecond))
	}
}

// The candidate stalls after the last check, while the old primary still takes writes. No test could hit that
// moment by chance, so the primary's Patroni is held between accepting the request and shutting down.
func TestLabACandidateThatStallsAtTheLastMomentHasEveryRow(t *testing.T) {
	onBothPatronis(t, stallTheCandidateLast)
}

func stallTheCandidateLast(p *postgres) {
	old := p.primary()
	candidate := after(old)
	// Patroni runs a checkpoint before it stops the server, and waits for it.
	checkpointer, err := query[int](p, old, "SELECT pid FROM pg_stat_activity WHERE backend_type = 'checkpointer'")
	p.Must(err)
	signal := func(name string) { p.exec(old, signalling(name, checkpointer[0])) }
	// The checkpointer must take the new settings first, so the operator is held where it has written them.
	p.prepareSwitchoverAndDie(old, candidate)
	signal("STOP")
	p.operator.Start()
	p.Eventually("Patroni to begin the switchover", func() error {
		return p.holds(old, "SELECT count(*) > 0 FROM pg_stat_activity WHERE query = 'CHECKPOINT' AND state = 'active'")
	})

	stall, resume := p.armStall(candidate)
	if len(stall()) == 0 {
		p.Fatalf("%s was not receiving WAL", candidate)
	}
	// That is long enough for the operator to notice the stall, which must not make commits go on.
	p.Consistently("commits to wait for "+candidate, staysPut, func() error {
		return p.holds(old, "SELECT current_setting('synchronous_standby_names') <> ''")
	})
	signal("CONT")
	p.Eventually(old+" to give up the lock", func() error {
		if p.state("leader").Annotations["leader"] == old {
			return fmt.Errorf("%s holds it", old)
		}
		return nil
	})
	resume()
	p.waitSucceeded(old)
	p.waitSettingsRestored(p.waitServing())
}

func TestLabWritesGoOnWhenTheOperatorDiesInASwitchover(t *testing.T) {
	onBothPatronis(t, dieInASwitchover)
}

func dieInASwitchover(p *postgres) {
	old := p.primary()
	candidate := after(old)
	p.prepareSwitchoverAndDie(old, candidate)
	p.verifyRows(old)

	p.Step("the same, had it died just after its call")
	pause := p.writer.LongestPause(func() { p.switchOver(old, candidate) })
	p.Step("writes paused for %v", pause)
	p.Must(p.holds(candidate, "SELECT current_setting('synchronous_standby_names') <> ''"))
	p.verifyRows(candidate)

	p.operator.Start()
	p.wantPrimary(candidate)
	p.waitSettingsRestored(candidate)
	if p.Is("Warning", "WritesDiscarded") == nil {
		p.Error("a clean switchover is said to have discarded writes")
	}
}

// prepareSwitchoverAndDie asks for a switchover, and kills the operator as soon as it has made the candidate
// synchronous, before it hears so.
func (p *postgres) prepareSwitchoverAndDie(primary, candidate string) {
	p.Helper()
	written, killed := make(chan struct{}), make(chan struct{})
	noteWritten, release := sync.OnceFunc(func() { close(written) }), sync.OnceFunc(func() { close(killed) })
	defer release()
	p.operator.Intercept(func(r harness.Request, forward func() bool) {
		var config corev1.ConfigMap
		if forward() && r.Writes("configmaps") && r.Name == workload+"-config" && p.Get(r.Name, &config) == nil &&
			strings.Contains(config.Annotations["config"], "synchronous_standby_names") {
			noteWritten()
			<-killed
		}
	})
	p.Annotate("ballast.dev/switchover", candidate+"#"+strconv.Itoa(p.timeline(primary)))
	select {
	case <-written:
	case <-time.After(p.Patience):
		p.Fatalf("the operator did not make %s synchronous", candidate)
	}
	p.operator.Kill()
	p.operator.Intercept(nil)
	p.Eventually("commits to wait for "+candidate, func() error {
		return p.holds(primary, "SELECT count(*) = 1 FROM pg_stat_replication WHERE sync_state = 'sync' AND application_name = $1", candidate)
	})
}
