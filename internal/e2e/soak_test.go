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

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/internal/e2e/harness"
	"github.com/ballast-k8s/ballast/topology"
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
	// database is the system identifier, which only an upgrade changes.
	database string
	upgraded bool
	// changingVolumes is set until the cluster next settles, as a lone member could not finish that.
	changingVolumes bool

	// want is what the steps so far ask for.
	want struct {
		release, image, class string
		settings              map[string]string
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
	if got := s.systemID(primary); got != s.database {
		t.Errorf("the database is %s, and was %s", got, s.database)
	}
	s.wantRowsEverywhere()
	s.wantRestored()
	s.edit("backup/schedule", `"0 2 29 2 *"`)
	s.edit("tls/lifetime", `"2160h"`)
	s.settle()
	s.wantSilence(15 * time.Second)
	rows, promotions := len(s.writer.Acknowledged()), s.timeline(primary)-1
	s.verifyRows(primary)

	s.Delete(metav1.DeletePropagationBackground)
	s.WaitDeleted()
	s.WaitOnly("PersistentVolumeClaim/backups")

	for _, name := range slices.Sorted(maps.Keys(s.counts)) {
		t.Logf("%4d %s", s.counts[name], name)
	}
	t.Logf("seed %d: %d steps, settled %d times, %d promotions, %d acknowledged rows; none lost, nothing left",
		seed, s.steps, checks, promotions, rows)
}

func newSoak(t *testing.T, seed uint64) *soak {
	t.Helper()
	s := &soak{postgres: newProduction(t, quick, onPostgres14, soaked), random: rand.New(rand.NewPCG(seed, 0)), counts: map[string]int{}}
	s.Patience = 8 * time.Minute // several rollouts of five members may be queued
	s.nodes = strings.Fields(s.Kubectl("get", "nodes", "-o", "jsonpath={.items[*].metadata.name}"))
	s.setImageTag("pg14-15")
	s.database, s.images = s.systemID(s.primary()), []string{s.Spec.Components[0].Image, s.Lab().Image("lab/patroni:pg14-15-again")}
	s.CopyImage(s.images[0], s.images[1])
	s.want.image, s.want.settings = s.images[0], map[string]string{}
	return s
}

// soaked has backups taken and certificates renewed all along, and lets the volumes change.
func soaked(s *topology.Spec) {
	c := &s.Components[0]
	c.Backup.Schedule, c.Backup.Keep, c.TLS.Lifetime = "*/3 * * * *", new(int32(2)), &metav1.Duration{Duration: 30 * time.Minute}
	c.ReplaceVolumes, c.Storage, c.Volumes = true, nil, []topology.Volume{{Name: "data", Size: resource.MustParse("1Gi")}}
}

// wantRestored compares a clone with the primary, row by row, up to the last that was acknowledged before.
func (s *soak) wantRestored() {
	s.Helper()
	upTo := fmt.Sprintf("SELECT n FROM ledger WHERE n <= %d ORDER BY n", slices.Max(s.writer.Acknowledged()))
	takeBackup(s.Cluster)
	clone := cloneOf(s.Env, latest, func(spec *topology.Spec) { spec.Components[0].Image = s.want.image })
	got, want := clone.rows(upTo), s.rows(upTo)
	if !slices.Equal(got, want) {
		s.Fatalf("the restore has %d rows, and the primary %d", len(got), len(want))
	}
	s.Step("the restore has the same %d rows as the primary", len(got))
	clone.remove()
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
			// Patroni 4 keeps the slot of a member that has left for half an hour.
			s.holds(primary, "SELECT count(*) = $1 FROM pg_replication_slots WHERE active", s.size()-1))
	})
	s.changingVolumes = false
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
	pods := slices.DeleteFunc(s.Pods(), func(pod corev1.Pod) bool { return pod.Labels[topology.ComponentLabel] != "postgres" })
	names := lo.Map(pods, func(pod corev1.Pod, _ int) string { return pod.Name })
	errs := []error{lo.Validate(slices.Equal(names, members), "the members are %v", names)}
	for _, pod := range pods {
		var pvc corev1.PersistentVolumeClaim
		if err := s.Get("data-"+pod.Name, &pvc); err != nil || s.want.class != "" && *pvc.Spec.StorageClassName != s.want.class {
			errs = append(errs, errors.Join(err, fmt.Errorf("%s has no volume of the class %s", pod.Name, s.want.class)))
		}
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
