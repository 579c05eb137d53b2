package snapshot

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/render"
	"github.com/ballast-k8s/ballast/lifecycle/internal/podstatus"
)

// BackupJob is a Job that works on a repository, or for an upgrade. A component runs one at a time, beside its hooks.
type BackupJob struct {
	Job
	For render.BackupRun
}

func backupRunOf(o Object) (run render.BackupRun, is bool) {
	text, is := o.LookupAnnotation(objects.BackupRun)
	_ = json.Unmarshal([]byte(text), &run) // one that cannot be read belongs to no run, and is removed
	return run, is
}

// WorksOnBackups reports whether the pod is that of a [BackupJob].
func (p Pod) WorksOnBackups() bool { return p.Annotation(objects.BackupRun) != "" }

func (c Component) backupRunID() string {
	return fmt.Sprintf("%s/%d", c.entry.DataID, c.entry.Backups.Runs)
}

// BackupJob returns the Job of the present run.
func (c Component) BackupJob() (BackupJob, bool) {
	return lo.Find(c.backupJobs, func(job BackupJob) bool { return job.For.ID == c.backupRunID() && !job.Terminating() })
}

// SpentBackupJobs returns those of other runs.
func (c Component) SpentBackupJobs() []BackupJob {
	return lo.Filter(c.backupJobs, func(job BackupJob, _ int) bool { return job.For.ID != c.backupRunID() })
}

// BackupJobRuns reports whether any Job may still be at work. A pod that cannot be removed from a lost node counts only
// if it writes a member's volume, or else that node would end all backups.
func (c Component) BackupJobRuns() bool {
	return !lo.EveryBy(c.backupJobs, BackupJob.Finished) || slices.ContainsFunc(c.helperPods, func(pod Pod) bool {
		run, is := backupRunOf(pod.Object)
		stranded := pod.Terminating() && c.NodeUnreachable(pod.NodeName()) && !run.Task.WritesMember()
		return is && !stranded && pod.Phase() != corev1.PodSucceeded && pod.Phase() != corev1.PodFailed
	})
}

// BackupOutcome returns what a Job that has finished reports, or else why it has failed.
func (c Component) BackupOutcome(job BackupJob) (report render.BackupReport, cause string) {
	pod := c.LastPodOf(job.Job).raw()
	end := lo.FromPtr(podstatus.Container(pod, lo.FirstOrEmpty(pod.Spec.Containers).Name).State.Terminated)
	report, complete := render.ReadBackupReport(end.Message)
	why, failed := job.Failure()
	switch {
	case !failed && complete:
		return report, ""
	case !failed:
		return report, "its report is gone with its pod"
	case end.Reason == "OOMKilled":
		return report, "it was killed for lack of memory"
	case pod.Status.Message != "" || end.ExitCode == 0:
		return report, cmp.Or(pod.Status.Message, why)
	}
	return report, cmp.Or(gist(end.Message), fmt.Sprintf("it exited with %d", end.ExitCode))
}

// gist returns the part of a log's end that says what went wrong: from its first error on, or else its last lines.
func gist(log string) string {
	const head, tail = 250, 450
	lines := strings.Split(strings.TrimSpace(log), "\n")
	if first := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, "ERROR") }); first >= 0 {
		log = strings.Join(lines[first:], " ")
	} else {
		log = strings.Join(lines[max(len(lines)-3, 0):], "; ")
	}
	if log = strings.Join(strings.Fields(log), " "); len(log) > head+tail { // a server's own answer comes last
		log = log[:head] + " ... " + log[len(log)-tail:]
	}
	return strings.ToValidUTF8(log, "")
}

// BackupJobSpec renders a Job for a valid component.
func (c Component) BackupJobSpec(work render.BackupWork) batchv1.JobSpec {
	return c.target.rendered.BackupJobSpec(work)
}

// RenderedBackupJob returns the Job of the present run.
func (c Component) RenderedBackupJob(run render.BackupRun, spec batchv1.JobSpec) Object {
	run.ID, run.Began, run.Spec = c.backupRunID(), c.Timestamp(), objects.Hash(spec)
	job := run.Job(c.names, c.Namespace(), c.in.Owner.UID, spec)
	objects.SetCommon(job, c.Common())
	objects.SetCommon(&job.Spec.Template, c.Common())
	return ObjectOf(job)
}

// RenderedPVCs returns a member's, as its StatefulSet would make them.
func (c Component) RenderedPVCs(ordinal int32) []Object {
	return lo.Map(c.target.rendered.ClaimTemplates(c.entry.DataID), func(pvc corev1.PersistentVolumeClaim, _ int) Object {
		pvc.Namespace, pvc.Name = c.Namespace(), c.binding.PVC(pvc.Name, ordinal)
		return ObjectOf(&pvc)
	})
}

// Image returns that of one of the pod's containers.
func (p Pod) Image(container string) string {
	found, _ := lo.Find(p.raw().Spec.Containers, func(c corev1.Container) bool { return c.Name == container })
	return found.Image
}
