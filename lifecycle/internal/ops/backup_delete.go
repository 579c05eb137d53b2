package ops

import (
	"encoding/json"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/internal/render"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/remedy"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// OwesDeletion reports whether a teardown has yet to delete backups that the component has written.
func OwesDeletion(c snapshot.Component) bool {
	b := c.Entry().Backups
	return c.Termination() == topology.WipeOut && len(b.Delete) > 0 && len(b.Lineages()) > 0 && c.Initialized()
}

// DeleteBackups removes this owner's lineages from the repository, once the members have stopped. It passes when
// the record says that they are gone. It needs no spec.
func DeleteBackups(c snapshot.Component) decision.Decision {
	var spec batchv1.JobSpec
	b := c.Entry().Backups
	if !OwesDeletion(c) || json.Unmarshal(b.Delete, &spec) != nil {
		return decision.Pass()
	}
	var d decision.Decision
	gone := endRun(c, "that the backups of "+c.Name()+" are gone", func(e *record.Component) { e.Backups = record.Backups{} })
	for _, v := range spec.Template.Spec.Volumes {
		if v.Name != render.RepositoryVolume || v.PersistentVolumeClaim == nil {
			continue
		}
		ref := c.Ref(objects.Claim, v.PersistentVolumeClaim.ClaimName)
		if d = decision.ReadLive(ref); !c.Object(ref).Exists() || c.Object(ref).Terminating() {
			return d.And(gone).And(decision.WaitFor())
		}
	}
	spec = render.WithExpired(spec, b.Lineages())
	if b.Failure.Spec == objects.Hash(spec) {
		d = d.And(decision.WaitFor(plan.Wait{
			Reason: plan.BackupFailed, Target: c.SetRef(), Blocked: true, Message: "the backups of " + c.Name() + " cannot be deleted: " + b.Failure.Cause,
			Remedy: "It is tried again at growing intervals. To destroy all but them, set terminationPolicy to Delete, with " + remedy.OnOwner(c.Cluster, "edit") + ".",
		}))
	}
	job, found := c.BackupJob()
	switch _, cause := c.BackupOutcome(job); {
	case found && job.For.Task != render.Delete:
		d = d.And(abandonRun(c, job))
	case found && job.Finished() && cause == "":
		d = gone
	case found && job.Finished():
		d = d.And(endRun(c, "that the backups of "+c.Name()+" were not deleted", func(e *record.Component) { e.Backups.Failure = failedAgain(c, b.Failure, job, cause) }))
	case found:
		w, reads := awaitRun(c, job, plan.DeleteBackups, "the deletion of the backups of "+c.Name())
		d = d.And(decision.WaitFor(w)).And(reads)
	case retryIn(c, b.Failure, objects.Hash(spec)) > 0:
		d = d.After(retryIn(c, b.Failure, objects.Hash(spec)))
	default:
		d = d.And(startRun(c, c.RenderedBackupJob(render.BackupRun{Task: render.Delete}, spec), plan.DeleteBackups, "delete the backups, as the policy is WipeOut"))
	}
	return d.Then(c, removeSpentRuns).And(decision.WaitFor())
}
