package ops

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/internal/render"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/diagnosis"
	"github.com/ballast-k8s/ballast/lifecycle/internal/remedy"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// Backups, tests, restores, deletions and upgrades share one Job at a time. The record numbers it, and the write that takes in its
// outcome also raises that number. So a crash neither loses an outcome nor counts one twice.

// endRun records the end of the present Job, which makes it spent.
func endRun(c snapshot.Component, sentence string, edit func(*record.Component)) decision.Decision {
	next := c.Entry().Backups.Runs + 1
	return decision.Record(sentence, func(e *record.Component) {
		edit(e)
		e.Backups.Runs = next
	})
}

func abandonRun(c snapshot.Component, job snapshot.BackupJob) decision.Decision {
	return endRun(c, "that "+job.Ref().String()+" is no longer wanted", func(*record.Component) {})
}

// startRun creates the Job, unless an earlier one has yet to end. It passes either way.
func startRun(c snapshot.Component, want snapshot.Object, reason plan.Reason, message string) decision.Decision {
	if c.BackupJobRuns() {
		return decision.Pass()
	}
	a := decision.Create(decision.StageMember, want.Copy(), reason, message)
	if reason == plan.DeleteBackups {
		a.Risk = plan.DestroysData
	}
	return decision.Decision{Actions: []plan.Action{a}, Live: true}
}

// jobStep is a step of a preview that runs a Job.
func jobStep(c snapshot.Component, risk plan.Risk, reason plan.Reason, message string) plan.Action {
	return plan.Action{Verb: plan.Create, Target: c.Ref(objects.Job, ""), Risk: risk, Reason: reason, Message: message}
}

// awaitRun returns the wait for a Job. It has a deadline only until the pod runs, as the work takes as long as the data is large.
func awaitRun(c snapshot.Component, job snapshot.BackupJob, reason plan.Reason, subject string) (plan.Wait, decision.Decision) {
	w := plan.Wait{
		Reason: reason, Target: job.Ref(), Message: subject + " is running",
		Remedy: "Follow it with " + remedy.Kubectl(c.Cluster, "logs", "-f", "job/"+job.Name()) + ".",
	}
	if pod := c.LastPodOf(job.Job); pod.Phase() == "" || pod.Phase() == corev1.PodPending {
		w.Since, w.Message = job.Created(), subject+" has not begun"
	}
	return diagnosis.Job(c, job.Job, subject, w)
}

// awaitBeside is for a Job that holds nothing up. It fails one whose pod has not begun by the deadline.
func awaitBeside(c snapshot.Component, job snapshot.BackupJob, reason plan.Reason, fail func(cause string) decision.Decision) decision.Decision {
	w, reads := awaitRun(c, job, reason, "its pod")
	switch {
	case w.Since.IsZero():
		return decision.Pass()
	case c.Overdue(w.Since):
		return reads.And(fail(w.Message))
	default:
		return decision.Pass().After(c.UntilDeadline(w.Since))
	}
}

func failedAgain(c snapshot.Component, was record.Failure, job snapshot.BackupJob, cause string) record.Failure {
	return record.Failure{Count: was.Count + 1, At: c.Timestamp(), Cause: cause, Spec: job.For.Spec}
}

// retryIn returns how long a Job must wait after failures: 30 seconds, doubling up to about an hour. One that
// differs from the last need not.
func retryIn(c snapshot.Component, f record.Failure, spec string) time.Duration {
	if f.Count <= 0 || f.Spec != spec {
		return 0
	}
	return max(f.At.Add(30*time.Second<<min(f.Count-1, 7)).Sub(c.Now()), 0)
}

// lateCreate is longer than the API server lets a request take.
const lateCreate = 2 * time.Minute

// removeSpentRuns passes. A restore that has succeeded, or an upgrade, keeps its name taken for a while, or a repeated create
// that arrives late would run it again, under a member that has started.
func removeSpentRuns(c snapshot.Component) decision.Decision {
	var d decision.Decision
	for _, job := range c.SpentBackupJobs() {
		spent := job.Object
		if left := job.Created().Add(lateCreate).Sub(c.Now()); (job.For.Task == render.Restore && job.Succeeded() || job.For.Task == render.Upgrade && job.Finished()) && left > 0 {
			d, spent = d.After(left), c.LastPodOf(job.Job).Object // even a pod that has ended holds up the deletion of its PVC
		}
		if spent.Exists() && !spent.Terminating() {
			d.Actions = append(d.Actions, decision.Alone(decision.Delete(decision.StageMember, spent, plan.Safe, plan.RemoveBackupJob, "its run is over"))...)
			d.Live = true
		}
	}
	return d
}
