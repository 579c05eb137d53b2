package patroni

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ballast-k8s/ballast/ha"
)

// validateBackups refuses the parameters that would keep WAL from the repository, or that a backup cannot work with.
func (s settings) validateBackups(site ha.Site, at *field.Path) field.ErrorList {
	var errs field.ErrorList
	for _, name := range []string{"archive_command", "archive_library", "archive_mode"} {
		if _, given := s.server[name]; given && site.Component.Backup != nil && !site.Component.OwnTemplate {
			errs = append(errs, field.Forbidden(at.Child("parameters").Key(serverPrefix+name), "the field backup decides it"))
		}
	}
	if len(s.standby) > 0 && site.Component.Backup != nil {
		errs = append(errs, field.Forbidden(at.Child("backup"), "a standby cannot be backed up; set it when you remove standby_cluster"))
	}
	if len(s.standby) > 0 && site.Component.RestoreFrom != nil {
		errs = append(errs, field.Forbidden(at.Child("restoreFrom"), "a standby gets its data from standby_cluster"))
	}
	return errs
}

// addArchive has the primary push its WAL into the lineage. As a dynamic setting, a new one is in effect within
// a cycle, and is written before a member starts.
func addArchive(config map[string]any, site ha.Site) {
	if site.Archive == "" {
		return
	}
	backup, limit := lo.FromPtr(site.Component.Backup), ""
	if backup.MaxUnarchived != nil {
		limit = fmt.Sprintf(" --archive-push-queue-max=%d", backup.MaxUnarchived.Value())
	}
	config[serverPath+"archive_command"] = fmt.Sprintf(`eval "$BALLAST_PGBACKREST" && pgbackrest --pg1-path="$PWD" --repo1-path="$BALLAST_REPOSITORY/%s"%s archive-push %%p`, site.Archive, limit)
	config[serverPath+intervalName] = fmt.Sprint(backup.Interval().Seconds())
}

// intervalName is a parameter of PostgreSQL that holds the seconds between two heartbeats.
const intervalName = "ballast.archive_interval"

// heartbeat is a part of the start script. PostgreSQL can restore a time only if the archive has a later commit, so the
// primary commits one and ends the segment at each interval, even when it is idle. It leaves that out while segments
// wait, which archive_timeout would not: each takes 16 MB of the volume.
const heartbeat = `while :; do
  pause=$$(psql -XqAt -h /tmp -d postgres -U "$PATRONI_SUPERUSER_USERNAME" 2>/dev/null <<'END'
SELECT NOT pg_is_in_recovery() AND NOT EXISTS (SELECT FROM pg_ls_archive_statusdir() WHERE name LIKE '%.ready') AS due \gset
\if :due
SET synchronous_commit = local;
SELECT txid_current() \gset
SELECT pg_switch_wal() \gset
\endif
SHOW ` + intervalName + `;
END
  )
  sleep "${pause:-5}"
done &
`

// archiveQuery counts archiving as behind once a segment has waited for 10 seconds after a failure, or for 5 minutes.
// The last segment that was archived has a commit from at most one interval before its end.
const archiveQuery = `WITH waiting AS (SELECT count(*) AS n, min(modification) AS since FROM pg_ls_archive_statusdir() WHERE name LIKE '%.ready')
SELECT json_build_object(
  'pending', n * pg_size_bytes(current_setting('wal_segment_size')),
  'since', CASE WHEN now() - since > CASE WHEN last_failed_time > coalesce(last_archived_time, '-infinity') THEN interval '10s' ELSE interval '5min' END
    THEN floor(extract(epoch FROM since))::bigint END,
  'ended', floor(extract(epoch FROM coalesce((SELECT modification FROM pg_ls_waldir() WHERE name = last_archived_wal), least(since, last_archived_time))))::bigint,
  'archived', archived_count,
  'used', CASE WHEN n > 0 THEN ((SELECT sum(pg_database_size(oid)) FROM pg_database) + (SELECT sum(size) FROM pg_ls_waldir()))::bigint END)
FROM waiting, pg_stat_archiver`

func readArchive(ctx context.Context, conn *pgconn.PgConn, interval time.Duration) (*ha.Archive, error) {
	var found struct{ Pending, Since, Ended, Archived, Used int64 }
	if err := query(ctx, conn, archiveQuery, &found); err != nil {
		return nil, err
	}
	a := &ha.Archive{Pending: found.Pending, Used: found.Used}
	if found.Archived > 0 {
		a.Until = time.Unix(found.Ended, 0).Add(-interval - time.Second)
	}
	if found.Since > 0 {
		a.BehindSince = time.Unix(found.Since, 0)
	}
	return a, nil
}
