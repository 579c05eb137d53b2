package ops

import (
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/internal/render"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/safety"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// backup takes and tests backups, on their schedules and on request. It holds nothing up, and nothing but a stop or
// a restore holds it up. One whose member goes is begun again on the next.
func backup() Operation {
	return Operation{
		Name: "backup",
		Requests: []Request{
			{Key: topology.TakeBackupAnnotation, Address: byName, Accept: acceptBackup},
			{Key: topology.TestRestoreAnnotation, Address: byName, Accept: acceptTest},
		},
		Priority: Beside,
		Next: func(c snapshot.Component) decision.Decision {
			return decision.InOrder(c, followRun, startDue, removeSpentRuns)
		},
		InProgress: func(e record.Component) bool {
			return e.Backups.Asked != "" && e.Backups.Failure.Count == 0 || e.Backups.Test.Asked != ""
		},
		// The owner that wrote the lineage may still run, elsewhere.
		OnRestore: func(e *record.Component) { e.Backups = record.Backups{} },
	}
}

func acceptBackup(c snapshot.Component, r Asked) (decision.Decision, error) {
	if err := checkBackupRequest(c, r); err != nil {
		return decision.Pass(), err
	}
	return decision.Record("to back up "+c.Name(), func(e *record.Component) { e.Backups.Asked, e.Backups.Failure = r.Digest, record.Failure{} }), nil
}

func acceptTest(c snapshot.Component, r Asked) (decision.Decision, error) {
	if err := checkBackupRequest(c, r); err != nil {
		return decision.Pass(), err
	}
	if len(c.Entry().Backups.List) == 0 {
		return decision.Pass(), fmt.Errorf("%s has no backup yet", c.Name())
	}
	return decision.Record("to test a restore of "+c.Name(), func(e *record.Component) { e.Backups.Test.Asked = r.Digest }), nil
}

func checkBackupRequest(c snapshot.Component, r Asked) error {
	switch _, found := c.Backup(); {
	case r.Part != "":
		return fmt.Errorf("the value must be a component, such as %s", c.Name())
	case !found:
		return fmt.Errorf("%s is not set", c.Field("backup"))
	case c.WantsStop():
		return fmt.Errorf("%s is stopped", c.Name())
	}
	return nil
}

// mayBackUp leaves the one Job to a restore in place, unless that has failed and waits for a person.
func mayBackUp(c snapshot.Component) bool {
	r := c.Entry().Restore
	return c.HasLineage() && c.Initialized() && !c.WantsStop() && !c.Discarding() && (r.Request == "" || r.Failure.Count > 0)
}

// followRun takes in the outcome of a backup or a test, and abandons any Job that is no longer wanted.
func followRun(c snapshot.Component) decision.Decision {
	job, found := c.BackupJob()
	task := job.For.Task
	switch {
	case !found, task == render.Restore && restoring(c) && !c.WantsStop(), task == render.Trial && trying(c) && !c.WantsStop(), upgradeWants(c, task):
		return decision.Pass()
	case !task.BacksUp() && task != render.Test || !c.HasLineage():
		return abandonRun(c, job)
	}
	member, serves := c.BackupMember()
	moved := task.BacksUp() && (!serves || member.Pod.UID() != job.For.Pod)
	report, cause := c.BackupOutcome(job)
	switch {
	case job.Finished() && (cause == "" || !moved):
		return endBackupRun(c, job, report, cause)
	case moved || !mayBackUp(c):
		return abandonRun(c, job)
	}
	return awaitBeside(c, job, plan.BackupFailed, func(cause string) decision.Decision { return endBackupRun(c, job, report, cause) })
}

func endBackupRun(c snapshot.Component, job snapshot.BackupJob, report render.BackupReport, cause string) decision.Decision {
	run, b := job.For, c.Entry().Backups
	if cause == "" && run.Task.BacksUp() && report.From.IsZero() {
		cause = "the archive does not lead from it to the present"
	}
	outcome := lo.Ternary(cause == "", " has succeeded", " has failed")
	switch {
	case run.Task == render.Test:
		b.Test = record.Test{At: run.Began, Cause: cause, Asked: lo.Ternary(run.Request == b.Test.Asked, "", b.Test.Asked)}
	case cause != "":
		b.Failure = failedAgain(c, b.Failure, job, cause)
	default:
		b = afterBackup(b, run, report, expiredLineages(c, run.Task))
	}
	return endRun(c, "that "+describeRun(c, run.Task)+outcome, func(e *record.Component) { e.Backups = b })
}

func afterBackup(b record.Backups, run render.BackupRun, report render.BackupReport, expired []string) record.Backups {
	b.List = lo.Map(report.Backups, func(one render.StoredBackup, _ int) record.Backup { return record.Backup(one) })
	b.From, b.Until, b.Epoch, b.Earlier = report.From, report.Until, run.Epoch, lo.Without(b.Earlier, expired...)
	b.Failure, b.Unchecked, b.Behind = record.Failure{}, false, record.Behind{}
	switch run.Task {
	case render.Full:
		b.Full, b.Fulls = run.Began, b.Fulls+1
	case render.Incremental:
		b.Incremental = run.Began
	}
	if run.Request == b.Asked {
		b.Asked = ""
	}
	return b
}

// expiredLineages returns the earlier ones, if this backup makes the present lineage expire one of its own.
func expiredLineages(c snapshot.Component, task render.Task) []string {
	spec, _ := c.Backup()
	if b := c.Entry().Backups; task == render.Full && b.Fulls >= spec.Kept() {
		return b.Earlier
	}
	return nil
}

func describeRun(c snapshot.Component, task render.Task) string {
	what := map[render.Task]string{render.Full: "a full backup", render.Incremental: "an incremental backup", render.Check: "a check of the archive", render.Test: "a restore test"}
	return what[task] + " of " + c.Name()
}

// startDue starts a backup if one is due, and otherwise a test. However many times of a schedule were missed, one is run.
func startDue(c snapshot.Component) decision.Decision {
	if _, running := c.BackupJob(); running || !mayBackUp(c) || upgradeGoesFirst(c) {
		return decision.Pass()
	}
	d := startBackup(c)
	if len(d.Actions) > 0 {
		return d
	}
	return d.And(startTest(c))
}

func startBackup(c snapshot.Component) decision.Decision {
	b := c.Entry().Backups
	next, task := c.NextBackup()
	switch due := !next.IsZero() && !next.After(c.Now()); {
	case b.Asked != "":
		task = render.Full
	case !due && c.Archives() && !c.ArchiveWhole():
		task = render.Check
	case !due:
		return untilDue(c, next)
	}
	member, serves := c.BackupMember()
	if !serves || c.Down() || c.Entry().Switchover.To != "" {
		return decision.Pass()
	}
	spec := c.BackupJobSpec(render.BackupWork{
		Task: task, Source: c.OwnBackups(), Expired: expiredLineages(c, task), Member: member.Name, Node: member.Pod.NodeName(), Image: member.Pod.Image(c.Name()),
	})
	if left := retryIn(c, b.Failure, objects.Hash(spec)); left > 0 {
		return untilDue(c, next).After(left)
	}
	run := render.BackupRun{Task: task, Request: b.Asked, Pod: member.Pod.UID(), Epoch: c.Memo().Epoch}
	return withRepository(c, startRun(c, c.RenderedBackupJob(run, spec), plan.TakeBackup, "run "+describeRun(c, task)+" on "+member.Name))
}

func startTest(c snapshot.Component) decision.Decision {
	asked, next := c.Entry().Backups.Test.Asked, c.NextTest()
	if asked == "" && (next.IsZero() || next.After(c.Now())) {
		return untilDue(c, next)
	}
	job := c.RenderedBackupJob(render.BackupRun{Task: render.Test, Request: asked}, c.BackupJobSpec(render.BackupWork{Task: render.Test, Source: c.OwnBackups()}))
	return withRepository(c, startRun(c, job, plan.TestRestore, "restore the latest state of "+c.Name()+" on a scratch volume"))
}

func untilDue(c snapshot.Component, next time.Time) decision.Decision {
	return decision.Pass().After(lo.Ternary(next.IsZero(), 0, next.Sub(c.Now())))
}

// withRepository turns a Job's start into a warning while its repository is missing.
func withRepository(c snapshot.Component, start decision.Decision) decision.Decision {
	if len(start.Actions) == 0 {
		return start
	}
	check := safety.MayUseRepository(c, *c.OwnBackups().Repository)
	if check.OK {
		start.Actions = decision.Alone(start.Actions...)
		return check.Before(start)
	}
	refusal := check.Wait()
	warnings := slices.Clone(refusal.Waits)
	for i := range warnings {
		warnings[i].Blocked = false
	}
	return refusal.AsPass().And(decision.Warn(warnings...)).After(refusal.Recheck)
}
