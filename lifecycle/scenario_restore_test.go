package lifecycle_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/lifecycle/lifecycletest"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// recreate deletes the Database, and creates it again from a source.
func (s *scenario) recreate(source topology.RestoreSource) {
	s.Helper()
	s.remove(s.shop())
	s.expectGone("PersistentVolumeClaim/backups")
	s.spec.Components[0].RestoreFrom = &source
	s.create()
}

func TestTheSameSpecStartsEmptyOnceAndIsThenRestored(t *testing.T) {
	t.Parallel()
	s := backedUp(t, with("restoreFrom=Initialize", "hooks=Initialize,AfterCreate"))
	s.expectEqual("what it was restored from", s.shop().Status.Components[0].RestoredFrom, (*topology.RestoreStatus)(nil))
	first := s.backups()
	s.pg.Write(1000)
	mend := s.BreakRepositories()
	s.recreate(*s.spec.Components[0].RestoreFrom)
	jobs := s.jobsSince()
	s.expectBlocked(plan.RestoreFailed, "cannot be reached") // a listing that failed is not an empty one
	s.expectPods()
	mend()
	s.Advance(2 * time.Hour)
	s.expectLeader("shop-pg-0")
	if _, lost := s.pg.Writes(); lost >= 1000 {
		t.Errorf("%d writes are lost, though they were archived", lost)
	}
	restored := s.shop().Status.Components[0].RestoredFrom
	s.expectEqual("its source", []string{restored.Lineage, restored.Backup}, []string{first.Lineage, first.Backups[0].Name})
	for _, job := range jobs() {
		if job == "initialize" || job == "aftercreate" {
			t.Errorf("the hook %s has run on restored data", job)
		}
	}
}

func TestARestoreThatFailsStartsNothingUntilItsSourceIsMended(t *testing.T) {
	t.Parallel()
	for cause, source := range map[string]topology.RestoreSource{
		"too early":                      {Time: "2020-01-01T00:00:00Z"},
		"too late":                       {Time: "2040-01-01T00:00:00+01:00"},
		"no backup has that name":        {Backup: "missing"},
		"no backup of default/other/pg":  {Cluster: "other"},
		"PersistentVolumeClaim/mistyped": {Repository: &topology.Repository{ClaimName: "mistyped"}, IfNone: topology.InitializeIfNone},
		"Secret/key":                     {Repository: &topology.Repository{ClaimName: "backups", EncryptionSecret: "key"}},
	} {
		t.Run(cause, func(t *testing.T) {
			s := backedUp(t)
			s.recreate(source)
			s.Advance(time.Minute)
			since := s.condition(topology.ConditionBlocked).LastTransitionTime
			s.Advance(10 * time.Minute)
			s.expectBlocked(plan.Reason(s.condition(topology.ConditionBlocked).Reason), cause)
			s.expectEqual("since when it is Blocked, through the retries", s.condition(topology.ConditionBlocked).LastTransitionTime, since)
			s.expectEqual("members", len(s.pods(map[string]string{topology.ComponentLabel: "pg"})), 0)
			s.edit(with("restoreFrom="))
			s.expectReady("shop-pg-0")
		})
	}
}

func TestRestoreFromHasNoEffectOnData(t *testing.T) {
	t.Parallel()
	s := backedUp(t)
	jobs, done := s.jobsSince(), s.disruptions()
	s.edit(with("restoreFrom="))
	s.expectReady("shop-pg-0")
	s.expectEqual("Jobs and disruptions", append(jobs(), done()...), []string{})
}

func TestARestoreInPlaceReachesItsTime(t *testing.T) {
	t.Parallel()
	s := backedUp(t)
	s.pg.Write(100)
	s.Advance(time.Minute)
	moment, first := s.Now(), s.backups().Lineage
	kept, _ := s.pg.Writes()
	s.Advance(time.Second)
	s.pg.Write(5000)
	s.annotate(topology.RestoreAnnotation, moment.Format(time.RFC3339)+"@"+s.identity())
	s.RunUntil(func() bool { return s.backups().Lineage != first })
	acknowledged, _ := s.pg.Writes()
	s.Advance(3 * time.Minute)
	s.expectNoWarning()
	_, lost := s.pg.Writes()
	s.expectEqual("the writes that are gone", lost, acknowledged-kept)

	// The earlier lineage goes when the new one expires its first backup.
	earlier := func(attempt string) {
		s.annotate(topology.RestoreAnnotation, moment.Format(time.RFC3339)+"@"+s.identity()+attempt)
	}
	for _, again := range []string{"pg#1", "pg#2"} {
		s.annotate(topology.TakeBackupAnnotation, again)
		s.Settle()
	}
	earlier("#again")
	s.expectBlocked(plan.RestoreFailed, "too early")
}

func TestARestoreInPlaceThatFailsDestroysNothing(t *testing.T) {
	t.Parallel()
	for cause, mistake := range map[string]func(s *scenario) (target string){
		"too early":         func(*scenario) string { return "2020-01-01T00:00:00Z" },
		"is damaged":        func(s *scenario) string { s.DamageBackups(); return "latest" },
		"cannot be reached": func(s *scenario) string { s.BreakRepositories(); return "latest" },
	} {
		t.Run(cause, func(t *testing.T) {
			s := backedUp(t)
			done, jobs := s.disruptions(), s.jobsSince()
			s.annotate(topology.RestoreAnnotation, mistake(s)+"@"+s.identity())
			s.expectBlocked(plan.RestoreFailed, "keeps its data", cause)
			s.Advance(3 * time.Hour)
			s.expectEqual("the first Jobs: the trial is not repeated, and backups go on", jobs()[:2], []string{"trial", "backup"})
			s.patch(s.shop(), `{"metadata":{"annotations":{%q:null}}}`, topology.RestoreAnnotation)
			s.expectReady("shop-pg-0")
			s.expectEqual("disruptions", done(), []string{})
		})
	}
}

func TestLostVolumesAreRestoredByTheRemedy(t *testing.T) {
	t.Parallel()
	s := backedUp(t)
	s.stop()
	for _, member := range []string{"0", "1", "2"} {
		s.remove(fetch[corev1.PersistentVolumeClaim](s, "data-shop-pg-"+member))
	}
	s.setStopped(false)
	s.follow(s.expectBlocked(plan.DataMissing), topology.RestoreAnnotation)
	s.expectReady("shop-pg-0")
}

func TestARestoreThatLosesItsSourceDoesNotStartEmpty(t *testing.T) {
	t.Parallel()
	s := backedUp(t)
	old := s.identity()
	s.annotate(topology.RestoreAnnotation, "latest@"+old)
	s.RunUntil(func() bool { return s.identity() != old })
	s.edit(func(spec *topology.Spec) { spec.Components[0].Backup = nil })
	s.expectBlocked(plan.RestoreFailed, "backup is no longer set")
	s.edit(withBackups)
	s.expectReady("shop-pg-0")
}

func TestEveryMemberOfAQuorumIsRestored(t *testing.T) {
	t.Parallel()
	s := newScenario(t, lifecycletest.Options{})
	s.run("repository", "create engine=quorum backup")
	s.expectNoWarning()
	jobs := s.jobsSince()
	s.annotate(topology.RestoreAnnotation, "latest@"+s.identity())
	s.expectNoWarning()
	s.expectEqual("Jobs", jobs(), []string{"trial", "restore", "restore", "restore", "backup", "test"})
}
