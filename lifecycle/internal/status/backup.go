package status

import (
	"time"

	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// backupStatus follows from the record alone, so that no probe rewrites the status.
func backupStatus(c snapshot.Component) *topology.BackupStatus {
	b := c.Entry().Backups
	if b.Lineage == "" {
		return nil
	}
	s := &topology.BackupStatus{
		Lineage: b.Lineage, LastSuccess: optional(lo.LastOrEmpty(b.List).Ended), RestorableFrom: optional(b.From), RestorableUntil: optional(b.Until),
		Archiving: c.ArchiveWhole() && !c.Down(),
	}
	if _, found := c.Backup(); found {
		next, _ := c.NextBackup()
		s.Next = optional(next)
	}
	if !b.Test.At.IsZero() {
		s.LastTest = &topology.TestStatus{Time: metav1.NewTime(b.Test.At), Passed: b.Test.Cause == ""}
	}
	for _, one := range b.List {
		s.Backups = append(s.Backups, topology.StoredBackup{Name: one.Name, Time: metav1.NewTime(one.Ended)})
	}
	return s
}

func restoreStatus(c snapshot.Component) *topology.RestoreStatus {
	if r := c.Entry().Restored; r.Backup != "" && c.Initialized() {
		return &topology.RestoreStatus{Lineage: r.Lineage, Backup: r.Backup, Time: metav1.NewTime(r.Time)}
	}
	return nil
}

func withArchive(c snapshot.Component, h plan.Health) plan.Health {
	a, _ := c.Archive()
	h.ArchivedUntil, h.Unarchived = c.Entry().Backups.Until, a.Pending
	if c.ArchiveWhole() {
		h.ArchivedUntil = lo.Latest(h.ArchivedUntil, a.Until)
	}
	if a.Pending > 0 {
		h.Room = max(c.DataCapacity()-a.Used, 0)
	}
	return h
}

func optional(t time.Time) *metav1.Time { return lo.EmptyableToPtr(metav1.NewTime(t)) }
