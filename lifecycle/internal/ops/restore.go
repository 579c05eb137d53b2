package ops

import (
	"cmp"
	"fmt"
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

// restore fills the volumes of a component that has no data, before any member starts. Where there is a primary, it fills
// the first member's, and the others copy from that. From then on the component counts as one that has had data, so
// nothing can start empty.
func restore() Operation {
	return Operation{Name: "restore", Next: continueRestore, Priority: BeforeStart, Preview: previewRestore}
}

func forgetRestore(e *record.Component) { e.Restore = record.Restore{} }

// restoring reports whether the members must not start before a restore.
func restoring(c snapshot.Component) bool {
	_, hasSource := c.RestoreSource()
	e := c.Entry()
	return !e.Initialized && !e.Discard && !e.Restored.None && (hasSource || e.Restore.Discarded)
}

func continueRestore(c snapshot.Component) decision.Decision {
	source, hasSource := c.RestoreSource()
	r := c.Entry().Restore
	switch {
	case !restoring(c) && r.Source != "" && !c.Initialized(): // the volumes may hold a part of a backup
		return Reinitialize(c)
	case !restoring(c):
		return decision.Pass()
	case !hasSource:
		return decision.Block(plan.Wait{
			Reason: plan.RestoreFailed, Target: c.SetRef(),
			Message: fmt.Sprintf("%s is to be restored, and %s is no longer set", c.Name(), c.Field(lo.Ternary(r.Own, "backup", "restoreFrom"))),
			Remedy:  "Set it again. To discard what is on the volumes and start empty, run " + remedy.Reinitialize(c) + ".",
		}).In(plan.Creating)
	case !c.Workload().Stopped():
		return ordinals.Stop(c.Workload()).In(plan.Creating)
	}
	digest := objects.Hash(source)
	begin := decision.Record("to restore "+c.Name()+" from "+describeSource(source), func(e *record.Component) {
		if e.Restore.Source != digest {
			e.Restore.Source, e.Restore.Members, e.Restored = digest, 0, record.Restored{}
		}
	})
	return begin.Then(c, restoreMember)
}

func restoreMember(c snapshot.Component) decision.Decision {
	source, _ := c.RestoreSource()
	e := c.Entry()
	member := c.Binding().Member(e.Restore.Members)
	source.Lineage = cmp.Or(e.Restored.Lineage, source.Lineage) // every member gets the same backup
	spec := c.BackupJobSpec(render.BackupWork{Task: render.Restore, Source: source, Base: e.Restored.Backup, Member: member})
	job, found := c.BackupJob()
	failed := lo.Ternary(e.Restore.Failure.Spec == objects.Hash(spec), e.Restore.Failure, record.Failure{})
	switch left := retryIn(c, failed, failed.Spec); {
	case found && (job.For.Task != render.Restore || job.For.Spec != objects.Hash(spec)):
		return abandonRun(c, job).Then(c, restoreMember)
	case found && job.Finished():
		return endRestore(c, job, failed).Then(c, continueRestore)
	case found:
		w, reads := awaitRun(c, job, plan.Restoring, "the restore of "+member+" from "+describeSource(source))
		if young := job.For.Began.Add(proofOfLife).Sub(c.Now()); young > 0 && failed.Count > 0 {
			reads = reads.And(reportFailure(c, failed)).After(young)
		}
		return reads.And(decision.WaitFor(w)).In(plan.Creating)
	case left > 0:
		return reportFailure(c, failed).After(left).In(plan.Creating)
	}
	check := safety.MayUseRepository(c, *source.Repository)
	if !check.OK {
		return check.Wait().In(plan.Creating)
	}
	d := safety.LookForUnmanaged(c).And(reportFailure(c, failed))
	for _, pvc := range c.RenderedPVCs(e.Restore.Members) {
		switch live := c.Object(pvc.Ref()); {
		case live.Terminating():
			return decision.WaitFor(decision.Terminating(live)).In(plan.Creating)
		case !live.Exists():
			d = d.And(decision.Do(decision.Create(decision.StageData, pvc.Copy(), plan.RestoreBackup, "make the volume to restore onto")))
		}
	}
	want := c.RenderedBackupJob(render.BackupRun{Task: render.Restore}, spec)
	return check.Before(d.And(startRun(c, want, plan.RestoreBackup, "restore "+member+" from "+describeSource(source)))).In(plan.Creating)
}

// proofOfLife is how long another attempt must have run for the last failure to be no longer reported. Until then
// it is, so that the status does not flap.
const proofOfLife = time.Minute

func reportFailure(c snapshot.Component, failed record.Failure) decision.Decision {
	if failed.Count == 0 {
		return decision.Pass()
	}
	return decision.WaitFor(plan.Wait{
		Reason: plan.RestoreFailed, Target: c.SetRef(), Blocked: true, Message: c.Name() + " cannot be restored: " + failed.Cause,
		Remedy: "No member starts until it has been. It is tried again at growing intervals, and at once after an edit of its source.",
	})
}

func endRestore(c snapshot.Component, job snapshot.BackupJob, failed record.Failure) decision.Decision {
	report, cause := c.BackupOutcome(job)
	members := c.Entry().Restore.Members + 1
	restored := record.Restored{Lineage: report.Lineage, Backup: report.Base, Time: report.Reached}
	switch {
	case cause != "":
		return endRun(c, "that the restore of "+c.Name()+" has failed", func(e *record.Component) { e.Restore.Failure = failedAgain(c, failed, job, cause) })
	case report.Base == "":
		return endRun(c, "that there is no backup, so "+c.Name()+" starts empty", func(e *record.Component) {
			e.Restore, e.Restored = record.Restore{}, record.Restored{None: true}
		})
	case !c.Ordered() && members < c.Size():
		return endRun(c, "that "+c.Binding().Member(members-1)+" has been restored", func(e *record.Component) {
			e.Restore.Members, e.Restore.Failure, e.Restored = members, record.Failure{}, restored
		})
	}
	credentials := c.CredentialsDigest()
	return endRun(c, "that "+c.Name()+" has been restored from "+report.Base, func(e *record.Component) {
		e.Restore, e.Restored, e.Initialized, e.EngineID = record.Restore{}, restored, true, report.DataID
		e.Hooks.Due, e.Credentials.Digest = nil, credentials
		if e.Ordered {
			e.Memo.Primary = c.Binding().Member(0)
		}
	})
}

func describeSource(s topology.RestoreSource) string {
	path := render.BackupPath(s.Namespace, s.Cluster, s.Component)
	switch {
	case s.Time != "":
		return path + " as of " + s.Time
	case s.Backup != "":
		return "the backup " + s.Backup + " of " + path
	default:
		return "the latest state of " + path
	}
}

func previewRestore(c snapshot.Component) decision.Preview {
	source, hasSource := c.RestoreSource()
	if !restoring(c) || !hasSource {
		return decision.Foresee(c)
	}
	return decision.Foresee(c, restoreStep(c, source))
}

func restoreStep(c snapshot.Component, source topology.RestoreSource) plan.Action {
	return jobStep(c, plan.Safe, plan.RestoreBackup, "restore "+describeSource(source))
}
