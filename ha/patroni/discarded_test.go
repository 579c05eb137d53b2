package patroni_test

import (
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/ha"
)

// end is the position of every member and of the lock, in the fixture.
const end = 268436016

// promote ends timeline 2 at a position, with m1 as the new primary.
func (s *scene) promote(position int) {
	s.annotate(configName, "history", fmt.Sprintf(`[[1,100,"r","t","%s"],[2,%d,"r","t","%s"]]`, m2, position, m1))
	s.annotate(lockName, "leader", m1)
	s.publish(m0, `{"timeline": 3}`)
	s.publish(m1, `{"timeline": 3, "role": "master"}`)
}

func TestDiscardedWrites(t *testing.T) {
	lost := func(amount string) ha.Discarded { return ha.Discarded{Epoch: 3, Amount: amount + " bytes of WAL"} }
	for name, c := range map[string]struct {
		fork int
		old  string // what m2 has published
		want ha.Discarded
	}{
		"a dead primary was ahead":                {end - 96, `{}`, lost("96")},
		"a dead primary was level":                {end, `{}`, ha.Discarded{}},
		"it had not published its last writes":    {end + 500, `{}`, ha.Discarded{}},
		"a demoted primary is ahead":              {end - 4096, `{"role": "replica"}`, lost("4096")},
		"only by its shutdown checkpoint":         {end - 120, `{"role": "replica"}`, ha.Discarded{}},
		"it follows the new timeline":             {end - 4096, `{"role": "replica", "timeline": 3}`, ha.Discarded{}},
		"it has received, but not replayed, that": {end - 4096, `{"role": "replica", "replay_lsn": 200}`, ha.Discarded{}},
		"it has stopped":                          {end - 4096, `{"state": "stopped", "xlog_location": null}`, ha.Discarded{}},
	} {
		s := load(t, restarted)
		s.promote(c.fork)
		s.publish(m2, c.old)
		if got := engine.Interpret(s.Evidence).Discarded; got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestTheLastPositionOutlivesThePrimarysPod(t *testing.T) {
	const fork = end - 4096
	terminate := func(s *scene) { s.Pods[2].DeletionTimestamp = &metav1.Time{} }
	for name, c := range map[string]struct {
		change func(*scene)
		kept   bool
	}{
		"terminating": {terminate, true},
		"gone":        {func(s *scene) { s.Pods = s.Pods[:2] }, true},
		"replaced": {func(s *scene) {
			s.Pods[2].CreationTimestamp = metav1.NewTime(s.Pods[2].CreationTimestamp.Add(time.Hour))
		}, true},
		"running":                     {func(*scene) {}, false},
		"with a replica that has all": {func(s *scene) { terminate(s); s.publish(m0, fmt.Sprintf(`{"xlog_location": %d}`, end)) }, false},
		"newer than the history":      {func(s *scene) { terminate(s); s.publish(m2, `{"timeline": 3}`) }, false},
		"as the last of a stop":       {func(s *scene) { terminate(s); s.Pods = s.Pods[2:] }, false},
	} {
		s := load(t, restarted)
		s.Site.PresetRevision = 2
		s.amend()
		pods := s.Pods
		for _, replica := range []string{m0, m1} {
			s.publish(replica, fmt.Sprintf(`{"xlog_location": %d}`, fork))
		}
		c.change(s)
		written := s.amend()
		s.Pods = pods[:2]
		s.promote(fork)
		got := engine.Interpret(s.Evidence).Discarded
		if (got == ha.Discarded{Epoch: 3, Amount: "4096 bytes of WAL"}) != c.kept || (len(written) > 0) != c.kept {
			t.Errorf("%s: Amend wrote %v, and then %+v is discarded", name, written, got)
		}
	}
}
