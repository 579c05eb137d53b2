package lifecycle_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/ballast-k8s/ballast/lifecycle/lifecycletest"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

func repositoryPVC() *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{ObjectMeta: objectNamed("backups"), Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany},
		Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("5Gi")}},
	}}
}

// withBackups adds the hooks too, for an engine that takes none.
func withBackups(spec *topology.Spec) {
	c := &spec.Components[0]
	if c.Backup == nil && c.Engine != "patroni" {
		c.Hooks = append(c.Hooks, topology.Hook{Event: topology.BackUpData, Command: []string{"dump"}}, topology.Hook{Event: topology.RestoreData, Command: []string{"load"}})
	}
	c.Backup = &topology.Backup{Repository: topology.Repository{ClaimName: "backups"}, Schedule: "0 2 * * *", Keep: new(int32(2)), Test: &topology.RestoreTest{}}
}

func backupEdit(edit func(*topology.Backup)) func(*topology.Spec) {
	return func(spec *topology.Spec) { edit(spec.Components[0].Backup) }
}

// backedUp returns a scenario that has its first backup, and has tested it.
func backedUp(t *testing.T, changes ...func(*topology.Spec)) *scenario {
	t.Helper()
	s := newScenario(t, lifecycletest.Options{})
	s.add(repositoryPVC())
	withBackups(&s.spec)
	for _, change := range changes {
		change(&s.spec)
	}
	s.create()
	s.expectNoWarning()
	s.expectEqual("backups", len(s.backups().Backups), 1)
	return s
}

func (s *scenario) backups() topology.BackupStatus {
	return lo.FromPtr(s.shop().Status.Components[0].Backup)
}

// jobsSince returns a function that lists the kinds of the Jobs that have been created since.
func (s *scenario) jobsSince() func() []string {
	from := len(s.Requests())
	return func() []string {
		return lo.FilterMap(s.Requests()[from:], func(r lifecycletest.Request, _ int) (string, bool) {
			return strings.Split(r.Name+"---", "-")[2], r.Verb == "create" && r.Kind == "Job" && r.Err == nil
		})
	}
}

func TestSchedulesKeepTheirTimeZoneAndCostNothingInBetween(t *testing.T) {
	t.Parallel()
	s := backedUp(t, backupEdit(func(b *topology.Backup) {
		b.Schedule, b.IncrementalSchedule, b.TimeZone = "0 6 * * *", "0 4,6 * * *", "Europe/Berlin"
	}))
	midnight := s.Now().Truncate(24 * time.Hour)
	s.expectEqual("the next backup", s.backups().Next.UTC(), midnight.Add(3*time.Hour))
	s.expectSilence("before it", func() { s.Advance(time.Hour) })
	jobs := s.jobsSince()
	s.Advance(4 * time.Hour)
	s.expectEqual("Jobs: one for each time, although two schedules name the second", jobs(), []string{"backup", "backup"})
	s.expectEqual("backups", len(s.backups().Backups), 3)
	s.expectEqual("Ready's last change", s.condition(topology.ConditionReady).LastTransitionTime.Sub(midnight) < time.Minute, true)

	s.Kill()
	s.Advance(3 * day)
	jobs = s.jobsSince()
	s.startOperator()
	s.Advance(time.Minute)
	s.expectEqual("Jobs for all the times that were missed", jobs(), []string{"backup"})
	status := s.backups()
	s.expectEqual("the two full backups that are kept", len(status.Backups), 2)
	s.expectEqual("the span's beginning", *status.RestorableFrom, status.Backups[0].Time)
}

func TestTurningBackupsOnCostsOneRolloutAtMost(t *testing.T) {
	t.Parallel()
	for engine, want := range map[string][]string{"patroni": rollout, "sentinel": nil} {
		t.Run(engine, func(t *testing.T) {
			s := running(t, with("engine="+engine))
			done := s.disruptions()
			s.edit(withBackups)
			if engine == "patroni" {
				s.expectBlocked(plan.RepositoryMissing, "PersistentVolumeClaim/backups")
			} else {
				s.expectWarning(plan.RepositoryMissing, "PersistentVolumeClaim/backups")
			}
			s.expectEqual("disruptions without a repository", done(), []string{})
			s.add(repositoryPVC())
			s.Advance(2 * time.Minute)
			s.expectNoWarning()
			s.expectEqual("disruptions", done(), want)
			s.expectEqual("the test", s.backups().LastTest.Passed, true)

			s.edit(backupEdit(func(b *topology.Backup) { b.Schedule, b.Keep = "@weekly", nil }))
			s.expectNoWarning()
			s.expectEqual("disruptions, after another schedule", done(), want)
			s.edit(func(spec *topology.Spec) { spec.Components[0].Backup = nil })
			s.expectNoWarning()
			s.expectEqual("the status without backups", s.backups(), topology.BackupStatus{})
		})
	}
}

func TestANewPrimaryHasTheArchiveChecked(t *testing.T) {
	t.Parallel()
	s := backedUp(t)
	jobs, before := s.jobsSince(), s.backups()
	s.annotate(topology.SwitchoverAnnotation, "shop-pg-1")
	s.RunUntil(func() bool { return s.pg.Primary() == "shop-pg-1" && !s.backups().Archiving })
	s.expectReady("shop-pg-1")
	after := s.backups()
	s.expectEqual("Jobs", jobs(), []string{"backup"})
	s.expectEqual("backups", after.Backups, before.Backups)
	s.expectEqual("whether the span grows, and has", after.Archiving && after.RestorableUntil.After(before.RestorableUntil.Time), true)
}

func TestArchivingThatFailsEndsTheSpanAndForetellsAFullVolume(t *testing.T) {
	t.Parallel()
	s := backedUp(t)
	s.Advance(10 * time.Minute)
	broke, mend := s.Now(), s.BreakRepositories()
	s.Advance(time.Hour)
	s.expectWarning(plan.ArchivingBehind, "at least 20% full", "maxUnarchived", "the repository cannot be reached")
	s.expectReady("shop-pg-0")
	status := s.backups()
	s.expectEqual("whether the span grows", status.Archiving, false)
	s.expectEqual("its end", status.RestorableUntil.UTC(), broke)
	mend()
	s.Advance(90 * time.Minute)
	s.expectNoWarning()
	s.expectEqual("whether the span grows", s.backups().Archiving, true)
}

func TestADamagedBackupFailsItsTest(t *testing.T) {
	t.Parallel()
	s := backedUp(t, backupEdit(func(b *topology.Backup) { b.Test.Schedule = "30 0 * * *" }))
	s.DamageBackups()
	s.Advance(45 * time.Minute)
	remedy := s.expectWarning(plan.RestoreTestFailed, "is damaged")
	s.expectEqual("the test", s.backups().LastTest.Passed, false)
	s.follow(remedy, topology.TakeBackupAnnotation)
	s.follow(remedy, topology.TestRestoreAnnotation)
	s.expectNoWarning()
	s.expectEqual("the test", s.backups().LastTest.Passed, true)
}

func TestABackupDoesNotWaitForASickReplicaOrAHaltedRollout(t *testing.T) {
	t.Parallel()
	s := backedUp(t)
	s.CrashImage("patroni:5")
	s.edit(with("image=patroni:5"))
	s.expectBlocked(plan.CrashLoop)
	s.annotate(topology.TakeBackupAnnotation, "pg")
	s.Advance(time.Minute)
	s.expectEqual("backups", len(s.backups().Backups), 2)
}

func TestOnlyWipeOutDeletesBackups(t *testing.T) {
	t.Parallel()
	for policy, kept := range map[topology.TerminationPolicy]bool{topology.Delete: true, topology.WipeOut: false} {
		t.Run(string(policy), func(t *testing.T) {
			s := backedUp(t, withPolicy(policy))
			s.edit(with("replicas=0")) // a deletion needs no valid spec
			mend := s.BreakRepositories()
			s.remove(s.shop())
			if !kept {
				s.expectBlocked(plan.BackupFailed, "cannot be deleted", "terminationPolicy")
				s.expectPods()
			}
			mend()
			s.Advance(2 * time.Hour)
			s.expectGone("PersistentVolumeClaim/backups")
			s.spec.Components[0].RestoreFrom = &topology.RestoreSource{}
			s.create()
			if kept {
				s.expectReady("shop-pg-0")
			} else {
				s.expectBlocked(plan.RestoreFailed, "has no backup")
			}
		})
	}
}

func TestAnotherOwnerOrRepositoryGetsAnotherLineage(t *testing.T) {
	t.Parallel()
	s := backedUp(t, withPolicy(topology.Halt))
	lineages := []string{s.backups().Lineage}
	note := func() {
		s.Advance(2 * time.Minute)
		s.expectNoWarning()
		s.expectEqual("backups", len(s.backups().Backups), 1)
		lineages = append(lineages, s.backups().Lineage)
	}
	s.run("restore")
	note()
	other := repositoryPVC()
	other.Name = "other"
	s.add(other)
	s.edit(backupEdit(func(b *topology.Backup) { b.Repository.ClaimName = other.Name }))
	note()
	s.annotate(topology.ReinitializeAnnotation, s.identity())
	note()
	s.expectEqual("lineages, each once and in order", slices.Compact(slices.Sorted(slices.Values(lineages))), lineages)
}

func TestAQueryStaysText(t *testing.T) {
	t.Parallel()
	const query = `SELECT '$(BALLAST_POD)' <> '$$'`
	s := backedUp(t, backupEdit(func(b *topology.Backup) { b.Test.Query = query }))
	s.annotate(topology.TestRestoreAnnotation, "pg")
	var jobs batchv1.JobList
	s.RunUntil(func() bool { return s.Client().List(s.Context(), &jobs) == nil && len(jobs.Items) > 0 })
	job := jobs.Items[0].Spec.Template.Spec.Containers[0]
	variable, _ := lo.Find(job.Env, func(v corev1.EnvVar) bool { return v.Name == "BALLAST_TEST_QUERY" })
	s.expectEqual("the variable, for the kubelet", variable.Value, `SELECT '$$(BALLAST_POD)' <> '$$$$'`)
	s.expectEqual("whether the script has it", strings.Contains(strings.Join(job.Command, " "), "<> '"), false)
}

func TestBackupsThatCannotWorkAreRefused(t *testing.T) {
	t.Parallel()
	from := func(source topology.RestoreSource) func(*topology.Spec) {
		return func(spec *topology.Spec) { spec.Components[0].RestoreFrom = &source }
	}
	s3 := func(s3 topology.S3) func(*topology.Spec) {
		return backupEdit(func(b *topology.Backup) { b.Repository = topology.Repository{S3: &s3} })
	}
	for want, change := range map[string]func(*topology.Spec){
		`backup.schedule: Invalid value: "0 2 * *"`:    backupEdit(func(b *topology.Backup) { b.Schedule = "0 2 * *" }),
		`backup.schedule: Invalid value: "0 0 30 2 *"`: backupEdit(func(b *topology.Backup) { b.Schedule = "0 0 30 2 *" }),
		`backup.schedule: Invalid value: "TZ=UTC`:      backupEdit(func(b *topology.Backup) { b.Schedule = "TZ=UTC 0 2 * * *" }),
		"backup.timeZone: Invalid value":               backupEdit(func(b *topology.Backup) { b.TimeZone = "Mars/Olympus" }),
		"backup.keep: Invalid value":                   backupEdit(func(b *topology.Backup) { b.Keep = new(int32(0)) }),
		"backup.repository: Required value":            backupEdit(func(b *topology.Backup) { b.Repository.ClaimName = "" }),
		"backup.test.command: Forbidden":               backupEdit(func(b *topology.Backup) { b.Test.Command = []string{"true"} }),
		"s3.endpoint: Invalid value":                   s3(topology.S3{Endpoint: "http://s3", Bucket: "bucket", CredentialsSecret: "keys"}),
		"s3.path: Invalid value":                       s3(topology.S3{Endpoint: "s3", Bucket: "bucket", Path: "a/../b", CredentialsSecret: "keys"}),
		"s3.credentialsSecret: Required value":         s3(topology.S3{Endpoint: "s3", Bucket: "bucket"}),
		"restoreFrom.time: Invalid value":              from(topology.RestoreSource{Time: "2030-01-01 02:00"}),
		"restoreFrom.cluster: Invalid value":           from(topology.RestoreSource{Cluster: "../other"}),
		"restoreFrom.ifNone: Forbidden":                from(topology.RestoreSource{Backup: "b", IfNone: topology.InitializeIfNone}),
		"parameters[postgresql.archive_mode]":          with("postgresql.archive_mode=off"),
		"backup needs a Backup hook":                   with("engine=sentinel"),
		"hooks[0].event: Forbidden":                    with("hooks=Restore"),
		"storage: Required value":                      func(spec *topology.Spec) { spec.Components[0].Storage = nil },
	} {
		t.Run(want, func(t *testing.T) {
			s := newScenario(t, lifecycletest.Options{})
			withBackups(&s.spec)
			change(&s.spec)
			s.create()
			s.expectBlocked(plan.InvalidSpec, want)
		})
	}
}
