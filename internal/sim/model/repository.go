package model

import (
	"fmt"
	"path"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/objects"
)

// repositories holds the lineages of every repository, by their full paths.
type repositories struct {
	lineages map[string]*lineage
	// broken makes every access fail.
	broken bool
	// mixedUp describes a write into a lineage that other data had written.
	mixedUp string
}

// lineage is the backups and the log of one set of data.
type lineage struct {
	branch  int
	backups []backup
	log     []moment
	// taken counts the backups, the expired ones too.
	taken int
}

// moment is what a volume held at a time.
type moment struct {
	at   time.Time
	disk disk
}

type backup struct {
	moment
	name          string
	full, damaged bool
}

// BreakRepositories makes every access to a repository fail, or ends that.
func (m *Model) BreakRepositories(broken bool) { m.repositories.broken = broken }

// DamageBackups makes every backup that exists fail its restore.
func (m *Model) DamageBackups() {
	for _, l := range m.repositories.lineages {
		for i := range l.backups {
			l.backups[i].damaged = true
		}
	}
}

// SharedArchive names a lineage that two sets of data have written, or returns "".
func (m *Model) SharedArchive() string { return m.repositories.mixedUp }

// repositoryOf returns where a pod's repository is.
func (m *Model) repositoryOf(pod *corev1.Pod) string {
	for _, v := range pod.Spec.Volumes {
		if v.Name == "ballast-repository" && v.PersistentVolumeClaim != nil {
			return path.Join(pod.Namespace, v.PersistentVolumeClaim.ClaimName)
		}
	}
	variable := func(name string) string { return m.cluster.Variable(pod, "BALLAST_REPOSITORY"+name) }
	return path.Join(variable("_ENDPOINT"), variable("_BUCKET"), variable(""))
}

// write notes that a set of data writes a lineage.
func (r *repositories) write(name string, d *disk) *lineage {
	l := r.lineages[name]
	if l.branch != d.branch {
		r.mixedUp = fmt.Sprintf("the lineage %s is written from other data than it began with", name)
	}
	return l
}

// archiveName returns the lineage that the primary archives to, or "" if it does not.
func (s *System) archiveName() string {
	if s.leader == nil {
		return ""
	}
	pod, folder := s.podOf(s.leader), s.load().archive
	if s.traits.Own != nil || len(s.store.refs) == 0 {
		folder = s.archive
	}
	if pod == nil || pod.Annotations[objects.Repository] == "" || folder == "" {
		return ""
	}
	return path.Join(s.model.repositoryOf(pod), folder)
}

// archiveLog sends each write to the repository at once. It waits for a lineage that no backup has made.
func (s *System) archiveLog() {
	name, r := s.archiveName(), &s.model.repositories
	switch {
	case name == "":
		s.behindSince = time.Time{}
	case r.broken || r.lineages[name] == nil:
		if s.behindSince.IsZero() {
			s.behindSince = s.api.Now.Add(time.Second)
		}
	default:
		l := r.write(name, s.leader.disk)
		l.log = append(slices.DeleteFunc(l.log, func(was moment) bool { return !was.at.Before(s.api.Now) }), moment{s.api.Now, *s.leader.disk})
		s.behindSince, s.archivedAt = time.Time{}, s.api.Now
	}
}

// archiveOf returns what a member says of its archiving.
func (s *System) archiveOf(m *member) *ha.Archive {
	if m != s.leader || s.archiveName() == "" {
		return nil
	}
	a := &ha.Archive{Until: s.archivedAt}
	if !s.behindSince.IsZero() && s.api.Now.Sub(s.behindSince) > 10*time.Second {
		a.BehindSince, a.Pending, a.Used = s.behindSince, 16<<20, 256<<20
	}
	return a
}
