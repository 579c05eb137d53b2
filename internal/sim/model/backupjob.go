package model

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/internal/render"
	"github.com/ballast-k8s/ballast/topology"
)

// backupJob does what the script of a backup's Job would, from the same variables.
type backupJob struct {
	*Model
	pod  *corev1.Pod
	root string
	// system is that of the Job's member, if it has one that runs the model.
	system *System
}

func (j backupJob) get(name string) string { return j.cluster.Variable(j.pod, "BALLAST_"+name) }

// work implements [kube.Cluster.Work].
func (m *Model) work(pod *corev1.Pod) (code int32, message string) {
	j := backupJob{Model: m, pod: pod}
	task := render.Task(j.get("TASK"))
	switch task {
	case "":
		return 0, ""
	case render.ListVersions:
		return 0, strings.Join(m.versions[pod.Spec.Containers[0].Image], "\n")
	}
	j.root = path.Join(m.repositoryOf(pod), j.get("BACKUP_PATH"))
	j.system, _ = lo.Find(m.systems, func(s *System) bool {
		return s.namespace == pod.Namespace && s.names.Cluster == j.get("CLUSTER") && s.names.Component == j.get("COMPONENT")
	})
	var err error
	switch {
	case task == render.UpgradeCheck || task == render.Upgrade || task == render.Statistics:
		message, err = j.upgrade(task)
	case m.repositories.broken:
		err = errors.New("the repository cannot be reached")
	case task.BacksUp():
		message, err = j.backUp(task)
	case task != render.Delete:
		message, err = j.restore(task)
	}
	if err != nil {
		return 1, err.Error()
	}
	for _, name := range strings.Fields(j.get("EXPIRED")) {
		delete(m.repositories.lineages, path.Join(j.root, name))
	}
	m.cluster.Poke()
	return 0, message + "done\n"
}

func (j backupJob) backUp(task render.Task) (string, error) {
	name, data, now, r := path.Join(j.root, j.get("LINEAGE")), j.diskOf(j.pod), j.cluster.API.Now, &j.repositories
	archives := j.get("ARCHIVES") != ""
	if archives && (j.system.Leader() != j.get("MEMBER") || j.system.archiveName() != name) {
		return "", errors.New(j.get("MEMBER") + " is not a primary that archives into this lineage")
	}
	r.lineages[name] = cmp.Or(r.lineages[name], &lineage{branch: data.branch})
	l := r.write(name, data)
	if task != render.Check || len(l.backups) == 0 {
		l.taken++
		l.backups = append(l.backups, backup{moment: moment{now, *data}, name: fmt.Sprintf("%s-%d", now.Format("0102-150405"), l.taken), full: task == render.Full || len(l.backups) == 0})
	}
	keep, _ := strconv.Atoi(j.get("KEEP"))
	for lo.CountBy(l.backups, func(b backup) bool { return b.full }) > keep || !l.backups[0].full {
		l.backups = l.backups[1:]
	}
	until := l.backups[len(l.backups)-1].at
	if archives {
		j.system.archiveLog()
		until = now
	}
	var report strings.Builder
	fmt.Fprintf(&report, "span %d %d\n", l.backups[0].at.Unix(), until.Unix())
	for _, b := range l.backups[max(len(l.backups)-50, 0):] {
		fmt.Fprintf(&report, "backup %s %d\n", b.name, b.at.Unix())
	}
	return report.String(), nil
}

// choose returns the newest backup that fits. found is false if the repository has none at all.
func (j backupJob) choose(target time.Time) (name string, b backup, found bool, err error) {
	named := cmp.Or(j.get("RESTORE_BASE"), j.get("RESTORE_BACKUP"))
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(j.repositories.lineages))) {
		if path.Dir(name) != j.root || cmp.Or(j.get("LINEAGE"), path.Base(name)) != path.Base(name) {
			continue
		}
		found = true
		b, _, fits := lo.FindLastIndexOf(j.repositories.lineages[name].backups, func(b backup) bool { return cmp.Or(named, b.name) == b.name && !b.at.After(target) })
		if fits {
			return name, b, true, nil
		}
	}
	switch {
	case found:
		err = errors.New("no backup has that name, or the time is too early")
	case j.get("IF_NONE") != string(topology.InitializeIfNone):
		err = errors.New("the repository has no backup of " + j.get("BACKUP_PATH"))
	}
	return "", b, found, err
}

func (j backupJob) restore(task render.Task) (string, error) {
	target := j.cluster.API.Now
	seconds, err := strconv.ParseInt(j.get("RESTORE_SECONDS"), 10, 64)
	if err == nil {
		target = time.Unix(seconds, 0)
	}
	name, b, found, err := j.choose(target)
	switch {
	case err != nil:
		return "", err
	case !found && j.system != nil:
		j.system.mayStartEmpty = true
		fallthrough
	case !found:
		return "", nil
	case b.damaged:
		return "", fmt.Errorf("the backup %s is damaged", b.name)
	}
	reached := b.moment
	if log := j.repositories.lineages[name].log; len(log) > 0 && j.get("RESTORE_BACKUP") == "" {
		if j.get("RESTORE_SECONDS") != "" && target.After(log[len(log)-1].at) {
			return "", errors.New("the time is too late")
		}
		reached, _, _ = lo.FindLastIndexOf(append([]moment{reached}, log...), func(m moment) bool { return !m.at.After(target) && !m.at.Before(b.at) })
	}
	report := fmt.Sprintf("restored %s %s %d\n", path.Base(name), b.name, reached.at.Unix())
	s := j.system
	switch {
	case s == nil || task == render.Test:
		return report, nil
	case task == render.Trial:
		s.tried = true
		return report, nil
	case s.member(j.get("MEMBER")) != nil:
		return "", errors.New("a member runs on this volume")
	}
	if _, ordinal, _ := topology.Ordinal(j.get("MEMBER")); ordinal == 0 {
		s.restoredBranch, s.stored, s.store.inMemory = len(s.api.Log()), s.readLogins(), state{}
		s.initRoster()
	}
	reached.disk.branch = s.restoredBranch
	*j.diskOf(j.pod) = reached.disk
	if len(s.store.refs) > 0 {
		report += "data " + reached.disk.id + "\n"
	}
	return report, nil
}

// Tried reports whether a restore has been tried on a scratch volume since the system's data began.
func (s *System) Tried() bool { return s.tried }
