package blueprint

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	cron "github.com/netresearch/go-cron"
	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/render"
	"github.com/ballast-k8s/ballast/topology"
)

// NextRun returns the first time of a schedule after another time.
func NextRun(schedule, zone string, after time.Time) (time.Time, error) {
	parsed, err := cron.ParseStandard("CRON_TZ=" + cmp.Or(zone, "UTC") + " " + schedule)
	if err != nil {
		return time.Time{}, err
	}
	if next := parsed.Next(after); !next.IsZero() {
		return next.UTC(), nil
	}
	return time.Time{}, errors.New("it never occurs")
}

// Backups returns how a component's engine takes backups. It is zero where hooks must.
func (b Builder) Backups(c topology.Component) ha.Backups {
	engine, _ := b.Engine(c.Engine)
	return lo.Ternary(c.OwnTemplate, ha.Backups{}, lo.FromPtr(engine.Backups))
}

// validateBackups refuses a schedule that cannot be read, and whatever would be ignored.
func validateBackups(in render.Input) field.ErrorList {
	var errs field.ErrorList
	backup, at := lo.FromPtr(in.Site.Component.Backup), in.Path.Child("backup")
	test := lo.FromPtr(backup.Test)
	checkSchedule := func(schedule string, at *field.Path) {
		if _, err := NextRun(schedule, "", time.Unix(0, 0)); schedule != "" && err != nil {
			errs = append(errs, field.Invalid(at, schedule, fmt.Sprintf(`must be in cron's syntax, such as "0 2 * * *": %v`, err)))
		}
	}
	checkSchedule(backup.Schedule, at.Child("schedule"))
	checkSchedule(backup.IncrementalSchedule, at.Child("incrementalSchedule"))
	checkSchedule(test.Schedule, at.Child("test", "schedule"))

	forbid := func(given bool, at *field.Path, why string) {
		if given {
			errs = append(errs, field.Forbidden(at, why))
		}
	}
	forbid(!in.Backups.Archives && backup.ArchiveInterval != nil, at.Child("archiveInterval"), "the component archives no log")
	forbid(!in.Backups.Archives && backup.MaxUnarchived != nil, at.Child("maxUnarchived"), "the component archives no log")
	if in.Backups.Script != nil {
		forbid(len(test.Command) > 0, at.Child("test", "command"), "it follows a Restore hook; use query")
		for i, h := range in.Site.Component.Hooks {
			forbid(h.Event == topology.BackUpData || h.Event == topology.RestoreData, in.Path.Child("hooks").Index(i).Child("event"), "the engine takes and restores backups itself")
		}
		return errs
	}
	forbid(backup.IncrementalSchedule != "", at.Child("incrementalSchedule"), "a Backup hook takes full backups")
	forbid(test.Query != "", at.Child("test", "query"), "it needs an engine that takes backups; use command")
	refuseAllButPVC := func(r topology.Repository, at *field.Path) {
		forbid(r.S3 != nil, at.Child("s3"), "hooks back up to a PVC; use claimName")
		forbid(r.EncryptionSecret != "", at.Child("encryptionSecret"), "hooks must encrypt their own files")
	}
	refuseAllButPVC(backup.Repository, at.Child("repository"))
	refuseAllButPVC(lo.FromPtr(lo.FromPtr(in.Site.Component.RestoreFrom).Repository), in.Path.Child("restoreFrom", "repository"))
	return append(errs, requireHooks(in.Site.Component, in.Path.Child("hooks"))...)
}

func requireHooks(c topology.Component, at *field.Path) field.ErrorList {
	var errs field.ErrorList
	if _, has := c.Hook(topology.BackUpData); !has && c.Backup != nil {
		errs = append(errs, field.Required(at, "backup needs a Backup hook, as no engine takes this component's backups"))
	}
	if _, has := c.Hook(topology.RestoreData); !has && (c.Backup != nil || c.RestoreFrom != nil) {
		errs = append(errs, field.Required(at, "a Restore hook must say how this component's backups are restored"))
	}
	return errs
}
