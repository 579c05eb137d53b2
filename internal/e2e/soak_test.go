package e2e

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/internal/e2e/harness"
)

var (
	soakDuration = flag.Duration("soak", 0, "run TestLabSoak, for this long")
	soakSeed     = flag.Uint64("seed", 0, "the seed of TestLabSoak's steps; 0 picks one")
)

// soak is a cluster that one random step after another befalls.
type soak struct {
	*postgres
	// random alone chooses the steps and their subjects, so that a seed gives the same ones whatever the timing.
	random *rand.Rand
	nodes  []string
	images []string

	// want is what the steps so far ask for.
	want struct {
		release, image string
		settings       map[string]string
	}
	steps  int
	counts map[string]int
}

// Most steps begin while the last ones are still being carried out. No acknowledged row may be lost, and nothing may leak.
func TestLabSoak(t *testing.T) {
	seed := *soakSeed
	if seed == 0 {
		seed = 1 + rand.Uint64N(1e9)
	}
	t.Logf("seed %d, for %v", seed, *soakDuration)
	s := newSoak(t, seed)
	database := s.systemID(s.primary())

	checks := 0
	for end := time.Now().Add(*soakDuration); time.Now().Before(end); checks++ {
		for range 1 + s.random.IntN(4) {
			s.take(slices.Concat(soakEdits(), soakUpsets()))
			s.linger()
		}
		s.settle()
		s.Lab().RefillVolumes()
	}

	primary := s.settle()
	if got := s.systemID(primary); got != database {
		t.Errorf("the database is %s, and was %s", got, database)
	}
	s.wantRowsEverywhere()
	s.wantSilence(15 * time.Second)
	rows, promotions := len(s.writer.Acknowledged()), s.timeline(primary)-1
	s.verifyRows(primary)

	s.Delete(metav1.DeletePropagationBackground)
	s.WaitDeleted()
	s.WaitOnly()

	for _, name := range slices.Sorted(maps.Keys(s.counts)) {
		t.Logf("%4d %s", s.counts[name], name)
	}
	t.Logf("seed %d: %d steps, settled %d times, %d promotions, %d acknowledged rows; none lost, nothing left",
		seed, s.steps, checks, promotions, rows)
}

func newSoak(t *testing.T, seed uint64) *soak {
	t.Helper()
	s := &soak{postgres: newLonePostgres(t, quick), random: rand.New(rand.NewPCG(seed, 0)), counts: map[string]int{}}
	s.Patience = 8 * time.Minute // several rollouts of five members may be queued
	s.nodes = strings.Fields(s.Kubectl("get", "nodes", "-o", "jsonpath={.items[*].metadata.name}"))
	s.images = []string{s.Spec.Components[0].Image, s.Lab().Image("lab/patroni:3.0.2-again")}
	s.CopyImage(s.images[0], s.images[1])
	s.want.image, s.want.settings = s.images[0], map[string]string{}
	return s
}

func (s *soak) size() int { return int(s.Spec.Components[0].Size()) }

// settle waits until all that was asked for is in effect and the operator is idle, and then requires every acknowledged row.
func (s *soak) settle() (primary string) {
	s.Helper()
	// A request does not change the generation, so without an edit Ready could be from before it.
	s.Patch(fmt.Sprintf(`{"spec":{"progressDeadline":"%ds"}}`, 600+s.steps))
	s.Eventually("the cluster to settle", func() error {
		if err := errors.Join(s.idle(), s.Is("Ready", "")); err != nil {
			return err
		}
		primary = s.Component("postgres").Primary
		return errors.Join(s.leads(primary), s.inEffect(),
			s.holds(primary, "SELECT count(*) = $1 FROM pg_stat_replication WHERE state = 'streaming'", s.size()-1),
			s.holds(primary, "SELECT count(*) = $1 FROM pg_replication_slots WHERE slot_name <> $2",
				s.size()-1, strings.ReplaceAll(primary, "-", "_")))
	})
	s.Step("settled: %s leads %d members", primary, s.size())
	s.verifyRows(primary)
	return primary
}

// inEffect asks the pods and PostgreSQL, not the status.
func (s *soak) inEffect() error {
	var members []string
	for ordinal := range s.size() {
		members = append(members, member(ordinal))
	}
	errs := []error{s.HasPods(members...)}
	for _, pod := range s.Pods() {
		main := pod.Spec.Containers[0]
		released := s.want.release == "" || slices.Contains(main.Env, corev1.EnvVar{Name: "RELEASE", Value: s.want.release})
		if !released || main.Image != s.want.image {
			errs = append(errs, fmt.Errorf("%s is not release %q of %s", pod.Name, s.want.release, s.want.image))
		}
		for name, value := range s.want.settings {
			errs = append(errs, s.holds(pod.Name, "SELECT current_setting($1) = $2", name, value))
		}
	}
	return errors.Join(errs...)
}

func (s *soak) wantRowsEverywhere() {
	s.Helper()
	rows := s.writer.Acknowledged()
	for ordinal := range s.size() {
		s.Eventually(member(ordinal)+" to have all "+strconv.Itoa(len(rows))+" rows", func() error {
			return s.hasRows(member(ordinal), rows)
		})
	}
}

func (s *soak) wantSilence(d time.Duration) {
	s.Helper()
	seen := len(s.operator.Requests())
	s.Consistently("the settled operator to make no request", d, func() error {
		// It renews its watches every few minutes.
		if made := s.operator.RequestsSince(seen, func(r harness.Request) bool { return !r.Watch }); len(made) > 0 {
			return fmt.Errorf("it made %v", made)
		}
		return s.Is("Ready", "")
	})
}
