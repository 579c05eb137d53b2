package snapshot

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"time"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/render"
	"github.com/ballast-k8s/ballast/lifecycle/internal/blueprint"
	"github.com/ballast-k8s/ballast/topology"
)

// Backup returns a copy of a valid spec's field backup.
func (c Component) Backup() (b topology.Backup, found bool) {
	if !c.Valid() || c.spec.Backup == nil {
		return b, false
	}
	return *c.spec.Backup.DeepCopy(), true
}

// Archives reports whether the primary is to send its log to the repository.
func (c Component) Archives() bool {
	return c.spec.Backup != nil && c.in.Builder.Backups(c.spec).Archives
}

// RepositoryDigest identifies the spec's repository. It is "" if there is none.
func (c Component) RepositoryDigest() string {
	if c.spec.Backup == nil {
		return ""
	}
	return render.RepositoryDigest(c.spec.Backup.Repository)
}

// NewLineage returns a name that sorts by time, and that no other owner and no other data gets.
func (c Component) NewLineage() string {
	unique := objects.Digest(string(c.in.Owner.UID), c.entry.DataID, strconv.FormatInt(c.stored.Sequence, 10))
	return c.Timestamp().Format("20060102T150405Z") + "-" + unique[:6]
}

// HasLineage reports whether the record names a lineage in the spec's repository.
func (c Component) HasLineage() bool {
	return c.entry.Backups.Lineage != "" && c.entry.Backups.Repository == c.RepositoryDigest()
}

// archivePath returns [ha.Site.Archive].
func (c Component) archivePath() string {
	if c.entry.Backups.Lineage == "" {
		return ""
	}
	return path.Join(render.BackupPath(c.Namespace(), c.in.Owner.Name, c.name), c.entry.Backups.Lineage)
}

// OwnBackups returns the latest state of the component's present lineage.
func (c Component) OwnBackups() topology.RestoreSource {
	return c.completed(topology.RestoreSource{Lineage: c.entry.Backups.Lineage})
}

// RestoreSource returns what the component's data should be restored from, with its defaults: what a person has asked
// for, or else the spec's restoreFrom.
func (c Component) RestoreSource() (source topology.RestoreSource, found bool) {
	switch r := c.entry.Restore; {
	case r.Own:
		source = topology.RestoreSource{Lineage: r.Lineage, Time: r.Time, Backup: r.Backup}
	case c.spec.RestoreFrom == nil:
		return source, false
	default:
		source = *c.spec.RestoreFrom.DeepCopy()
		if r.Request != "" { // nobody gives up data for an empty start
			source.IfNone = ""
		}
	}
	source = c.completed(source)
	return source, source.Repository != nil
}

func (c Component) completed(s topology.RestoreSource) topology.RestoreSource {
	s.Namespace, s.Cluster, s.Component = cmp.Or(s.Namespace, c.Namespace()), cmp.Or(s.Cluster, c.in.Owner.Name), cmp.Or(s.Component, c.name)
	if s.Repository == nil && c.spec.Backup != nil {
		s.Repository = c.spec.Backup.Repository.DeepCopy()
	}
	return s
}

// BackupMember returns the member to back up: the primary, or where there is none, the first that works.
func (c Component) BackupMember() (m Member, found bool) {
	m, found = c.group.Primary()
	if !found && !c.Ordered() {
		m, found = lo.Find(c.Members(), Member.Working)
	}
	archives := !c.Archives() || m.Pod.Annotation(objects.Repository) == c.entry.Backups.Repository
	return m, found && archives && m.Ready && m.HoldsData() && !lo.HasKey(c.earlierVolumes(), m.Name) // a Job mounts the spec's volumes
}

// NextBackup returns when the next one is due, and its kind. The time is zero if none ever is.
func (c Component) NextBackup() (time.Time, render.Task) {
	spec, b := lo.FromPtr(c.spec.Backup), c.entry.Backups
	if len(b.List) == 0 {
		return c.lineageBegan(), render.Full
	}
	full, incremental := c.nextRun(spec.Schedule, b.Full), c.nextRun(spec.IncrementalSchedule, lo.Latest(b.Full, b.Incremental))
	if incremental.IsZero() || !full.IsZero() && !full.After(lo.Latest(incremental, c.Now())) {
		return full, render.Full
	}
	return incremental, render.Incremental
}

// NextTest returns when the next restore test is due. The time is zero if none ever is.
func (c Component) NextTest() time.Time {
	switch test, b := lo.FromPtr(c.spec.Backup).Test, c.entry.Backups; {
	case test == nil || len(b.List) == 0:
		return time.Time{}
	case b.Test.At.IsZero():
		return c.lineageBegan()
	default:
		return c.nextRun(test.Schedule, b.Test.At)
	}
}

func (c Component) lineageBegan() time.Time {
	lineage := c.entry.Backups.Lineage
	began, _ := time.Parse("20060102T150405Z", lineage[:min(len(lineage), 16)]) // one that does not parse is long past
	return lo.Earliest(lo.Latest(began, time.Unix(0, 0).UTC()), c.Timestamp())
}

func (c Component) nextRun(schedule string, after time.Time) time.Time {
	if schedule == "" {
		return time.Time{}
	}
	next, _ := blueprint.NextRun(schedule, c.spec.Backup.TimeZone, lo.Latest(after, c.lineageBegan())) // it has been validated
	return next
}

// ArchiveWhole reports whether the archive has been found to lead from a backup to the present, and nothing has
// happened since that can leave a gap. A new primary can: its predecessor may not have archived all of its log.
func (c Component) ArchiveWhole() bool {
	b := c.entry.Backups
	return c.Archives() && c.HasLineage() && !b.From.IsZero() && !b.Unchecked && b.Epoch == c.entry.Memo.Epoch
}

// Archive returns what a probe of the primary has said of its archiving.
func (c Component) Archive() (a ha.Archive, found bool) {
	m, found := c.BackupMember()
	inspection, inspected := c.inspection(m.Name)
	if !found || !inspected || inspection.Archive == nil {
		return a, false
	}
	return *inspection.Archive, true
}

// DataCapacity returns the bytes that the spec gives the engine's volume.
func (c Component) DataCapacity() int64 {
	volumes := c.spec.AllVolumes()
	if i := slices.IndexFunc(volumes, func(v topology.Volume) bool { return v.Name == topology.DataVolume }); i >= 0 {
		return volumes[i].Size.Value()
	}
	return 0
}
