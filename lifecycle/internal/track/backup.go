package track

import (
	"encoding/json"
	"slices"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/internal/render"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/topology"
)

// lineage begins a new one for new data, a new owner or another repository. The last one stays for as long as a member
// has its repository, and so may archive there.
func lineage(c snapshot.Component) decision.Decision {
	was, repository := c.Entry().Backups, c.RepositoryDigest()
	inUse := slices.ContainsFunc(c.Pods(), func(pod snapshot.Pod) bool { return pod.Annotation(objects.Repository) == was.Repository })
	switch {
	case c.HasLineage(), was.Lineage != "" && inUse, was.Repository == "" && repository == "", c.TearingDown():
		return decision.Pass()
	case repository == "":
		return decision.Record("that "+c.Name()+" is no longer backed up", func(e *record.Component) { e.Backups = record.Backups{Runs: was.Runs + 1} })
	}
	next := record.Backups{Runs: was.Runs + 1, Lineage: c.NewLineage(), Repository: repository}
	if was.Repository == repository {
		next.Earlier = was.Earlier
	}
	return decision.Record("the lineage of the backups of "+c.Name(), func(e *record.Component) { e.Backups = next })
}

// backupDeletion keeps the Job that deletes the backups, for a teardown without a spec.
func backupDeletion(c snapshot.Component) decision.Decision {
	var spec []byte
	if c.HasLineage() && c.Termination() == topology.WipeOut {
		source := c.OwnBackups()
		source.Lineage = ""
		spec, _ = json.Marshal(c.BackupJobSpec(render.BackupWork{Task: render.Delete, Source: source})) // API types
	}
	return decision.Record("how to delete the backups of "+c.Name(), func(e *record.Component) { e.Backups.Delete = spec })
}

// archiving has the primary probed, and notes when its archiving falls behind or catches up. Nothing is written in between.
func archiving(c snapshot.Component) decision.Decision {
	primary, serves := c.BackupMember()
	if !c.Archives() || !c.HasLineage() || !serves || c.Down() || c.WantsStop() || c.TearingDown() {
		return decision.Pass()
	}
	d, b := decision.Probe(c, primary.Name).After(decision.UnwatchedInterval), c.Entry().Backups
	a, found := c.Archive()
	switch {
	case !found, len(b.List) == 0 && b.Failure.Count == 0: // the first backup makes the archive
		return d
	case !a.BehindSince.After(b.Until):
		return d.And(decision.Record("that the archive of "+c.Name()+" has caught up", func(e *record.Component) { e.Backups.Behind = record.Behind{} }))
	}
	behind := record.Behind{Since: lo.CoalesceOrEmpty(b.Behind.Since, a.BehindSince.UTC()), Percent: min(a.Used/max(c.DataCapacity()/10, 1), 10) * 10}
	until := lo.Ternary(c.ArchiveWhole(), lo.Latest(b.Until, lo.Earliest(a.Until.UTC(), c.Timestamp())), b.Until)
	return d.And(decision.Record("that the archive of "+c.Name()+" is behind", func(e *record.Component) {
		e.Backups.Behind, e.Backups.Unchecked, e.Backups.Until = behind, true, until
	}))
}
