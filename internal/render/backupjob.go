package render

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/topology"
)

// Task is what a Job does with a repository, or for an upgrade.
type Task string

// The tasks.
const (
	Full        Task = "full"
	Incremental Task = "incremental"
	// Check takes a backup only if the archive does not lead from the last one to the present.
	Check Task = "check"
	// Test and Trial restore onto a scratch volume. A Trial comes before a restore in place, and runs no query.
	Test    Task = "test"
	Trial   Task = "trial"
	Restore Task = "restore"
	Delete  Task = "delete"

	// UpgradeCheck and Statistics log in to the primary. Upgrade works on its volumes, while no member runs.
	UpgradeCheck Task = "upgrade-check"
	Upgrade      Task = "upgrade"
	Statistics   Task = "statistics"
	// ListVersions is that of a container in the image pull check.
	ListVersions Task = "versions"
)

// BacksUp reports whether the task reads a running member, and writes the repository.
func (t Task) BacksUp() bool { return t == Full || t == Incremental || t == Check }

// WritesMember reports whether the task changes a member's volumes.
func (t Task) WritesMember() bool { return t == Restore || t == Upgrade }

// BackupWork is all that a Job needs to know.
type BackupWork struct {
	Task Task
	// Source names the repository and its folder in full, and for a restore, the state to reach.
	Source topology.RestoreSource
	// Base pins the backup that a restore begins with.
	Base string
	// Expired are the lineages to delete once a backup has succeeded.
	Expired []string
	// Member is the one to back up or to restore. For a Trial, it is a primary that should first archive its log.
	Member string
	// Node and Image are those of a member that is backed up. The spec's image may not work yet.
	Node, Image string
}

// BackupJobSpec returns the spec of a Job that works on a repository.
func (c Component) BackupJobSpec(w BackupWork) batchv1.JobSpec {
	spec, command := c.backupCommand(w.Task)
	pod := &spec.Template.Spec
	job := &pod.Containers[0]
	job.Name, job.Command = "backup", command
	if c.in.Backups.Script != nil {
		job.Image = cmp.Or(w.Image, job.Image)
	}
	// A volume can be attached to one node, so the pod goes to the member's, even if that is cordoned.
	pod.NodeName, pod.TerminationGracePeriodSeconds = w.Node, new(int64(1))
	if w.Task != Restore {
		job.Resources = backupResources(lo.FromPtr(c.in.Site.Component.Backup).Resources, job.Resources)
	}
	mountRepository(pod, job, lo.FromPtr(w.Source.Repository), !w.Task.BacksUp() && w.Task != Delete)
	if w.Task != Delete {
		c.mountData(pod, w)
	}
	c.describeWork(job, w)
	return spec
}

// backupCommand returns a Job like a hook's, and its command. The engine's script, or else the hooks, do the work.
func (c Component) backupCommand(task Task) (batchv1.JobSpec, []string) {
	component := c.in.Site.Component
	var hook topology.Hook
	var script string
	var arguments []string
	spec := c.in.hook(hook, &c.Template.Spec)
	if c.in.Backups.Script != nil {
		script = c.in.Backups.Script(c.in.Site)
	} else {
		hook, _ = component.Hook(lo.Ternary(task.BacksUp() || task == Delete, topology.BackUpData, topology.RestoreData))
		own, test := c.Hooks[hook.Event], lo.FromPtr(lo.FromPtr(component.Backup).Test)
		spec = *own.DeepCopy()
		script, arguments = hookScript(hook.Command, lo.Ternary(task == Test, test.Command, nil))
	}
	if hook.Retries == nil { // the planner tries again, perhaps with another member
		spec.BackoffLimit = new(int32(0))
	}
	if hook.Deadline == nil {
		spec.ActiveDeadlineSeconds = nil
	}
	return spec, slices.Concat([]string{"sh", "-c", unexpanded(scriptHead + script + scriptMain), "sh"}, arguments)
}

// backupResources requests little by default, as the pod shares a node with a member that may fill it.
func backupResources(given, member corev1.ResourceRequirements) corev1.ResourceRequirements {
	if len(given.Requests)+len(given.Limits) > 0 {
		return *given.DeepCopy()
	}
	little := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("128Mi")}
	for name, request := range little {
		if limit, limited := member.Limits[name]; limited && limit.Cmp(request) < 0 {
			little[name] = limit
		}
	}
	return corev1.ResourceRequirements{Requests: little, Limits: member.Limits}
}

// mountData mounts a member's volumes where the main container has them, or scratch volumes that go with the pod.
func (c Component) mountData(pod *corev1.PodSpec, w BackupWork) {
	main := containerNamed(&c.Template.Spec, c.in.Site.Component.Name)
	for _, pvc := range c.ClaimTemplates("") {
		source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: pvc.Name + "-" + w.Member}}
		if w.Task == Test || w.Task == Trial {
			scratch := &corev1.PersistentVolumeClaimTemplate{Spec: pvc.Spec}
			scratch.Labels, scratch.Annotations = c.in.Common.Labels, c.in.Common.Annotations
			source = corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{VolumeClaimTemplate: scratch.DeepCopy()}}
		}
		pod.Volumes = slices.DeleteFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Name == pvc.Name })
		pod.Volumes = append(pod.Volumes, corev1.Volume{Name: pvc.Name, VolumeSource: source})
		job := &pod.Containers[0]
		job.VolumeMounts = slices.DeleteFunc(job.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == pvc.Name })
		for _, mount := range main.VolumeMounts {
			if mount.Name == pvc.Name {
				mount.ReadOnly = w.Task.BacksUp()
				job.VolumeMounts = append(job.VolumeMounts, mount)
			}
		}
	}
}

func (c Component) describeWork(job *corev1.Container, w BackupWork) {
	backup, s := lo.FromPtr(c.in.Site.Component.Backup), w.Source
	vars := map[string]string{
		"TASK": string(w.Task), "BACKUP_PATH": BackupPath(s.Namespace, s.Cluster, s.Component), "LINEAGE": s.Lineage, "EXPIRED": strings.Join(w.Expired, " "),
		"RESTORE_BACKUP": s.Backup, "RESTORE_BASE": w.Base, "IF_NONE": string(s.IfNone), "MEMBER": w.Member,
	}
	if at, err := time.Parse(time.RFC3339, s.Time); err == nil {
		vars["RESTORE_TIME"], vars["RESTORE_SECONDS"] = at.UTC().Format("2006-01-02 15:04:05.000000-07"), strconv.FormatInt(at.Unix(), 10)
	}
	if w.Member != "" {
		vars["MEMBER_HOST"] = w.Member + "." + c.in.Site.Domain()
	}
	if w.Task.BacksUp() {
		vars["KEEP"], vars["ARCHIVES"] = strconv.Itoa(int(backup.Kept())), lo.Ternary(c.in.Backups.Archives, "true", "")
	}
	if test := backup.Test; w.Task == Test && test != nil {
		vars["TEST_QUERY"], vars["TEST_DATABASE"] = test.Query, test.Database
	}
	names := lo.Keys(lo.OmitByValues(vars, []string{""}))
	slices.Sort(names)
	for _, name := range names {
		setText(job, "BALLAST_"+name, vars[name])
	}
}

// BackupRun says what a Job was made for. It is in an annotation of the Job and of its pod.
type BackupRun struct {
	// ID is unique for an owner, and names the Job, so that creating it twice runs it once.
	ID    string    `json:"id"`
	Task  Task      `json:"task"`
	Began time.Time `json:"began"`
	// Spec is a digest of the Job's.
	Spec string `json:"spec,omitempty"`
	// Request is the one that it answers. Pod and Epoch are those of the member that it backs up.
	Request string    `json:"request,omitempty"`
	Pod     types.UID `json:"pod,omitempty"`
	Epoch   int64     `json:"epoch,omitempty"`
}

// Job returns the run's Job.
func (r BackupRun) Job(names topology.Names, namespace string, owner types.UID, spec batchv1.JobSpec) *batchv1.Job {
	text, _ := json.Marshal(r) // strings, numbers and a time of this era
	job := &batchv1.Job{ObjectMeta: helperMeta(names), Spec: *spec.DeepCopy()}
	job.Namespace, job.Name = namespace, helperName(names, lo.Ternary(r.Task.BacksUp(), "backup", string(r.Task)), objects.Digest(r.ID, string(owner)))
	job.Annotations = map[string]string{objects.BackupRun: string(text)}
	metav1.SetMetaDataAnnotation(&job.Spec.Template.ObjectMeta, objects.BackupRun, string(text))
	objects.Stamp(job, owner)
	return job
}

// WithExpired returns the spec of a Job whose task is Delete, for these lineages.
func WithExpired(spec batchv1.JobSpec, lineages []string) batchv1.JobSpec {
	spec = *spec.DeepCopy()
	for i := range spec.Template.Spec.Containers {
		setText(&spec.Template.Spec.Containers[i], "BALLAST_EXPIRED", strings.Join(lineages, " "))
	}
	return spec
}
