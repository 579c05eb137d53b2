package ops

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/internal/render"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ordinals"
	"github.com/ballast-k8s/ballast/lifecycle/internal/remedy"
	"github.com/ballast-k8s/ballast/lifecycle/internal/safety"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// restoreInPlace replaces a component's data with a backup:
//
//  1. The whole restore is tried on a scratch volume, while the members go on serving.
//  2. They stop in order, which archives the last of their log.
//  3. The reinitialization deletes the data, and the restore takes over as for a new component.
//
// Until the third step nothing is lost, and removing the request ends it.
func restoreInPlace() Operation {
	return Operation{
		Name:     "restore in place",
		Requests: []Request{{Key: topology.RestoreAnnotation, Risky: true, Address: byTargetAndIdentity, Accept: acceptRestore}},
		Next:     prepareRestore, Priority: BeforeEverything, Preview: previewRestoreInPlace,
		InProgress: func(e record.Component) bool { return e.Restore.Request != "" },
		OnRestore: func(e *record.Component) {
			if !e.Restore.Discarded && e.Restore.Request != "" {
				forgetRestore(e)
			}
		},
	}
}

var backupName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$`)

// byTargetAndIdentity reads TARGET@IDENTITY or IDENTITY.
func byTargetAndIdentity(c snapshot.Cluster, subject string) ([]Addressee, error) {
	target, identity, found := strings.Cut(subject, "@")
	if !found {
		return byIdentity(c, subject)
	}
	if _, err := time.Parse(time.RFC3339, target); err != nil && !backupName.MatchString(target) {
		return nil, errors.New("before the @ must be latest, a backup's name, or a time with its zone, such as 2030-01-01T02:00:00Z")
	}
	to, err := byIdentity(c, identity)
	for i := range to {
		to[i].Part = target
	}
	return to, err
}

func acceptRestore(c snapshot.Component, asked Asked) (decision.Decision, error) {
	r := record.Restore{Request: asked.Digest, Own: asked.Part != ""}
	switch _, err := time.Parse(time.RFC3339, asked.Part); {
	case err == nil:
		r.Time = asked.Part
	case asked.Part != "latest":
		r.Backup = asked.Part
	case len(c.Entry().Backups.List) > 0 && c.HasLineage():
		r.Lineage = c.Entry().Backups.Lineage
	}
	d := decision.Record("to restore "+c.Name()+" in place", func(e *record.Component) {
		r.Discarded = e.Restore.Discarded
		e.Restore = r
	})
	switch _, hasSource := d.Result(c).RestoreSource(); {
	case c.Unrecorded() || c.ChangingHands() || c.Discarding():
		return decision.Pass(), fmt.Errorf("%s is being adopted or discarded, or has no record", c.Name())
	case c.Entry().Upgrade.Request != "" && !c.Entry().Upgrade.Failed:
		return decision.Pass(), errors.New("an upgrade has been asked for; remove that request first")
	case !hasSource && r.Own:
		return decision.Pass(), fmt.Errorf("%s is not set", c.Field("backup"))
	case !hasSource:
		return decision.Pass(), fmt.Errorf("%s is not set; for its own backups, ask for latest@%s", c.Field("restoreFrom"), c.Identity())
	}
	return d, nil
}

// trying reports whether a request waits for its restore on a scratch volume.
func trying(c snapshot.Component) bool {
	source, hasSource := c.RestoreSource()
	r := c.Entry().Restore
	return r.Request != "" && !r.Discarded && hasSource && c.Initialized() && r.Tried != objects.Hash(source)
}

func prepareRestore(c snapshot.Component) decision.Decision {
	r := c.Entry().Restore
	_, hasSource := c.RestoreSource()
	switch {
	case r.Request == "" || r.Discarded || c.Discarding():
		return decision.Pass()
	case !hasSource || withdrawn(c, r.Request):
		return decision.Record("to give up the restore of "+c.Name(), forgetRestore).And(decision.Refuse(r.Request, "it was withdrawn, or its source left the spec"))
	case c.WantsStop():
		return decision.Pass()
	case trying(c):
		return tryRestore(c)
	}
	stop := ordinals.Stop(c.Workload())
	if stop.Phase != plan.Stopped {
		return stop.In(plan.Updating)
	}
	return stop.AsPass().And(decision.Record("that "+c.Name()+" has stopped for its restore", func(e *record.Component) { e.Restore.Discarded = true })).And(beginDiscard(c))
}

// tryRestore lets the other rules act meanwhile. A trial that has failed is not repeated, or the data could be
// replaced at a moment when nobody expects it any more.
func tryRestore(c snapshot.Component) decision.Decision {
	source, _ := c.RestoreSource()
	r := c.Entry().Restore
	job, found := c.BackupJob()
	ours := job.For.Task == render.Trial && job.For.Request == r.Request+objects.Hash(source)
	switch {
	case r.Failure.Count > 0:
		return decision.Pending(plan.Wait{
			Reason: plan.RestoreFailed, Target: c.SetRef(), Blocked: true, Message: c.Name() + " cannot be restored, and keeps its data: " + r.Failure.Cause,
			Remedy: "Ask again with another value, or end the request with " + remedy.Unannotate(c.Cluster, c.Key(topology.RestoreAnnotation)) + ".",
		})
	case found && !ours:
		return abandonRun(c, job).Then(c, tryRestore)
	case found && job.Finished():
		return endTrial(c, job).Then(c, prepareRestore)
	case found:
		w, reads := awaitRun(c, job, plan.Restoring, "the trial restore of "+describeSource(source))
		return decision.Pending(w).And(reads)
	}
	check := safety.MayUseRepository(c, *source.Repository)
	if refusal := check.Wait(); !check.OK {
		return refusal.AsPass().And(decision.Pending(refusal.Waits...)).After(refusal.Recheck)
	}
	primary, serves := c.BackupMember()
	spec := c.BackupJobSpec(render.BackupWork{Task: render.Trial, Source: source, Member: lo.Ternary(r.Own && serves && c.Archives(), primary.Name, "")})
	want := c.RenderedBackupJob(render.BackupRun{Task: render.Trial, Request: r.Request + objects.Hash(source)}, spec)
	return check.Before(decision.Pending().And(startRun(c, want, plan.RestoreBackup, "try the restore on a scratch volume, before any data is deleted")))
}

func endTrial(c snapshot.Component, job snapshot.BackupJob) decision.Decision {
	report, cause := c.BackupOutcome(job)
	if cause != "" || report.Base == "" {
		failure := failedAgain(c, record.Failure{}, job, cause)
		return endRun(c, "that the trial restore of "+c.Name()+" has failed", func(e *record.Component) { e.Restore.Failure = failure })
	}
	pin := func(e *record.Component) { e.Restore.Lineage = report.Lineage }
	source, _ := c.With(pin).RestoreSource()
	return endRun(c, "that the trial restore of "+c.Name()+" has succeeded", func(e *record.Component) {
		pin(e)
		e.Restore.Tried = objects.Hash(source)
	})
}

func previewRestoreInPlace(c snapshot.Component) decision.Preview {
	source, hasSource := c.RestoreSource()
	if r := c.Entry().Restore; r.Request == "" || r.Discarded || r.Failure.Count > 0 || !hasSource || c.WantsStop() {
		return decision.Foresee(c)
	}
	steps := slices.Concat(ordinals.PreviewStop(c, "its data is to be replaced"), discardPVCs(c).Actions, []plan.Action{restoreStep(c, source)},
		ordinals.PreviewStart(c.With(func(e *record.Component) { *e = c.FreshEntry() })))
	return decision.Preview{After: c, Steps: steps, Final: true}
}
