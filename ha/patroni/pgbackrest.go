package patroni

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/ballast-k8s/ballast/ha"
)

// backupScript returns the functions that [ha.Backups] asks for. Each lineage is a repository of pgBackRest's, with one stanza.
func backupScript(site ha.Site) string {
	// A server that last ran with higher limits than the component's would have Patroni start it with those.
	limits, s := "", settingsOf(site)
	for _, limit := range []struct {
		name      string
		byDefault int
	}{{"max_connections", 100}, {"max_locks_per_transaction", 64}, {"max_wal_senders", 10}, {"max_worker_processes", 8}} {
		given, _ := strconv.Atoi(s.server[limit.name]) // Patroni takes its default for one that is no number
		limits += fmt.Sprintf(" -c %s=%d", limit.name, cmp.Or(max(given, 0), limit.byDefault))
	}
	return pgBackRestSettings + "limits='" + limits + "'\n" + connectFunctions + listFunctions + backUpFunctions + archiveNewestFunction + restoreFunction + recoverFunction + finishFunctions
}

// pgBackRestSettings turns Ballast's description of a repository into pgBackRest's variables. It runs for each
// segment, so that new keys in a Secret need no restart. A variable that the spec sets overrides a default.
const pgBackRestSettings = `export PGBACKREST_CONFIG=/dev/null PGBACKREST_STANZA=db PGBACKREST_LOCK_PATH=/tmp/pgbackrest PGBACKREST_SPOOL_PATH=/tmp/pgbackrest \
  PGBACKREST_LOG_LEVEL_FILE=off PGBACKREST_LOG_TIMESTAMP=n PGBACKREST_COMPRESS_TYPE="${PGBACKREST_COMPRESS_TYPE:-zst}"
keys=` + ha.RepositoryDir + `
if [ -n "$BALLAST_REPOSITORY_BUCKET" ]; then
  export PGBACKREST_REPO1_TYPE=s3 PGBACKREST_REPO1_S3_URI_STYLE="${PGBACKREST_REPO1_S3_URI_STYLE:-path}" \
    PGBACKREST_REPO1_S3_ENDPOINT="$BALLAST_REPOSITORY_ENDPOINT" PGBACKREST_REPO1_S3_BUCKET="$BALLAST_REPOSITORY_BUCKET" \
    PGBACKREST_REPO1_S3_REGION="$BALLAST_REPOSITORY_REGION" \
    PGBACKREST_REPO1_S3_KEY="$(cat $keys/AWS_ACCESS_KEY_ID)" PGBACKREST_REPO1_S3_KEY_SECRET="$(cat $keys/AWS_SECRET_ACCESS_KEY)"
  [ ! -e $keys/ca.crt ] || export PGBACKREST_REPO1_STORAGE_CA_FILE=$keys/ca.crt
fi
if [ -n "$BALLAST_REPOSITORY_ENCRYPTED" ]; then
  export PGBACKREST_REPO1_CIPHER_TYPE=aes-256-cbc PGBACKREST_REPO1_CIPHER_PASS="$(cat $keys/passphrase)"
fi
`

// listFunctions read the repository. `pgbackrest info` exits with 0 whatever it finds, so its status decides: 1 and 2
// mean that there is no backup. A backup has a gap if a segment is missing between its first and the archive's last.
// A push that is under way or was cut off leaves a file with one more suffix, which is no segment.
const listFunctions = `tool() { pgbackrest --repo1-path="$root/$lineage" "$@"; }
lineages() { pgbackrest --repo1-path="$root" repo-ls; }
delete() { pgbackrest --repo1-path="$root" repo-rm --recurse "${lineage:?}"; }
segments() {
  files=$(tool repo-ls --recurse archive/db)
  printf '%s\n' "$files" | sed -n 's|.*/\([0-9A-F]\{24\}\)-[0-9a-f]\{40\}\(\.[a-z0-9]*\)\{0,1\}$|\1|p' | sort
}
number() { n=$((0x${1%????????} * 256 + 0x${1#????????})); }
backups() {
  info=$(tool info --output=json)
  case $(printf %s "$info" | sed 's/.*"status":{"code":\([0-9]*\).*/\1/') in
  0) ;;
  1 | 2) return 0 ;;
  *)
    cause=$(printf %s "$info" | sed 's/"message":"/\n/' | sed -n '2{s/".*//;s/\\n/ /g;p}')
    case $cause in *CryptoError* | *FormatError* | *encrypted*) cause="the encryption key is wrong or missing, or the repository is damaged: $cause" ;; esac
    fail "the lineage $lineage cannot be read: $cause"
    ;;
  esac
  all=$(segments)
  first=
  for segment in $(printf '%s\n' "$all" | cut -c9- | sort -ur); do
    number "$segment"
    [ "$((n + 1))" -eq "${first:-$((n + 1))}" ] || break
    first=$n
  done
  printf '%s\n' "$info" | sed 's/"archive":{"start":/\n&/g' |
    sed -n 's/^"archive":{"start":".\{8\}\([0-9A-F]*\)".*"label":"\([^"]*\)".*"timestamp":{"start":[0-9]*,"stop":\([0-9]*\)}.*/\1 \2 \3/p' |
    while read -r segment name end; do
      number "$segment"
      if [ "$n" -ge "${first:-$((n + 1))}" ]; then echo "$name $end"; else echo "$name $end gap"; fi
    done
}
`

// backUpFunctions read the primary's volume, and reach its server over the network. Only they create the stanza: a
// member that did so would hide that a repository has been emptied.
const backUpFunctions = `prepare() {
  connect
  tries=0
  until command=$(sql -c 'SHOW archive_command') && [ "${command#*"/$lineage"}" != "$command" ]; do
    if [ $((tries += 1)) -eq 30 ]; then
      sql -c 'SELECT' # says why it cannot log in
      fail "$BALLAST_MEMBER does not archive into this lineage; see whether ALTER SYSTEM has set archive_command"
    fi
    sleep 1
  done
  tool stanza-create
}
archive_now() {
  prepare
  sql -c 'SELECT txid_current()' >/dev/null
  tool check
}
back_up() {
  prepare
  tool backup --type="$(printf %.4s "$1")" --start-fast --log-level-console=info --repo1-bundle --repo1-retention-full="$BALLAST_KEEP"
}
`

// archiveNewestFunction lets a trial reach a time that has only just passed. It does by SQL what `pgbackrest check`
// would do, as that needs the primary's volume, and a trial has an empty one.
const archiveNewestFunction = `archive_newest() {
  connect
  sql >/dev/null <<'END'
SET statement_timeout = '1min';
SELECT txid_current();
SELECT pg_switch_wal();
DO $$
DECLARE
  waiting text[] := ARRAY(SELECT name FROM pg_ls_archive_statusdir() WHERE name LIKE '%.ready');
BEGIN
  WHILE EXISTS (SELECT FROM pg_ls_archive_statusdir() WHERE name = ANY (waiting)) LOOP
    PERFORM pg_sleep(0.1);
  END LOOP;
END $$;
END
}
`

// restoreFunction works beside the data directory, and moves the result there only when it is complete. Another attempt
// keeps the files that are right. Patroni writes patroni.dynamic.json wherever it runs.
const restoreFunction = `restore() {
  data=$PATRONI_POSTGRESQL_DATA_DIR work=$PATRONI_POSTGRESQL_DATA_DIR.restore
  [ ! -e "$data/patroni.dynamic.json" ] || fail "a member has run on this volume, so it is left alone"
  [ "$BALLAST_TASK" != trial ] || [ -z "$BALLAST_MEMBER" ] || (archive_newest) || echo 'the primary has not archived its newest writes'
  all=$(segments)
  newest=$(printf '%s\n' "$all" | tail -n 1)
  if [ -n "$BALLAST_RESTORE_BACKUP" ]; then
    newest=
    set -- --type=immediate --target-action=promote
  elif [ -n "$BALLAST_RESTORE_TIME" ]; then
    files=$(tool repo-ls --recurse --output=json --filter="$newest-" archive/db)
    stored=$(printf %s "$files" | sed -n 's/.*"time":\([0-9]*\).*/\1/p')
    [ "$BALLAST_RESTORE_SECONDS" -le "$((${stored:-0} + 60))" ] ||
      fail "$BALLAST_RESTORE_TIME is too late: the archive was last written at $(date -u -d "@${stored:-0}" +%FT%TZ)"
    set -- --type=time --target="$BALLAST_RESTORE_TIME" --target-action=promote
  else
    [ -z "$gap" ] || fail "the archive has a gap after the newest backup, $backup; name that backup, or a time before the gap"
    set --
  fi
  [ ! -d "$data" ] || { rm -rf "$work" && mv "$data" "$work"; }
  rm -f "$work/postmaster.pid"
  if [ -e "$work/PG_VERSION" ] || [ -e "$work/backup.manifest" ]; then set -- "$@" --delta; else rm -rf "$work"; fi
  export PGBACKREST_PG1_PATH="$work" PGBACKREST_REPO1_PATH="$root/$lineage"
  progress &
  pgbackrest restore --set="$backup" --process-max="${PGBACKREST_PROCESS_MAX:-4}" "$@"
  recover
  if [ "$BALLAST_TASK" = restore ]; then finish; else run_query; fi
}
progress() {
  sleep 2
  size=$(tool info --output=json | sed 's/"archive":{"start":/\n&/g' | sed -n 's/.*"size":\([0-9]*\)},"label":"'"$backup"'".*/\1/p')
  while [ ! -e /tmp/postgres.log ]; do
    echo "restored $(du -sm "$work" | cut -f1) of $((size / 1048576)) MiB"
    sleep 5
  done
  while sleep 5; do
    echo "replayed the WAL up to $(sed -n 's/.*restored log file "\([0-9A-F]\{24\}\)".*/\1/p' /tmp/postgres.log | tail -n 1)${newest:+ of $newest}"
  done
}
`

// recoverFunction replays the archive in a server that has no network and archives nothing. It follows the timeline of
// the newest segment, whatever is archived meanwhile.
//
// PostgreSQL takes a restore_command that fails for the end of the archive, unless its status is above 125. It would
// then open with a part of the data. So only pgBackRest's 1, for a file that does not exist, is passed on.
const recoverFunction = `recover() {
  read -r version <"$work/PG_VERSION"
  export PATH="${PATRONI_POSTGRESQL_BIN_DIR:-/usr/lib/postgresql/$version/bin}:$PATH" PGHOST=/tmp PGDATABASE=postgres
  case $(postgres -V) in *") $version"[!0-9]*) ;; *) fail "the backup is of PostgreSQL $version, which the image lacks" ;; esac
  timeline=current
  [ -z "$newest" ] || grep -qx "START TIMELINE: $((0x${newest%????????????????}))" "$work/backup_label" || timeline=$((0x${newest%????????????????}))
  echo 'local all all trust' >/tmp/hba.conf
  postgres -D "$work" $limits -c recovery_target_timeline="$timeline" -c hot_standby=off -c archive_mode=off \
    -c restore_command='pgbackrest archive-get %f "%p" || { [ $? -eq 1 ] && exit 1; exit 255; }' \
    -c listen_addresses= -c port=5432 -c ssl=off -c unix_socket_directories=/tmp -c hba_file=/tmp/hba.conf -c ident_file=/dev/null \
    -c synchronous_standby_names= -c default_transaction_read_only=off -c shared_buffers=128MB -c huge_pages=off -c autovacuum=off \
    -c max_logical_replication_workers=0 -c cron.launch_active_jobs=off -c logging_collector=off -c log_destination=stderr -c lc_messages=C \
    -c log_line_prefix= -c log_min_messages=warning -c log_statement=none -c log_min_duration_statement=-1 -c log_min_error_statement=panic >/tmp/postgres.log 2>&1 &
  server=$!
  until grep -qs '^ready' "$work/postmaster.pid"; do
    kill -0 "$server" 2>/dev/null || recovery_failed
    sleep 0.1
  done
  [ -n "$BALLAST_RESTORE_BACKUP$BALLAST_RESTORE_TIME" ] || grep -q "restored log file \"$newest\"" /tmp/postgres.log ||
    fail "the recovery ended before $newest, the archive's last segment"
  PGUSER=$(sql -U ` + replicationUser + ` -c 'SELECT rolname FROM pg_roles WHERE oid = 10')
  export PGUSER
  reached=$(sql -c 'SELECT floor(extract(epoch FROM pg_last_xact_replay_timestamp()))::bigint')
  note "reached $reached"
}
recovery_failed() {
  if grep -q 'recovery ended before configured recovery target' /tmp/postgres.log; then
    fail "$BALLAST_RESTORE_TIME is too late, or lies after a gap in the archive$(sed -n 's/.*last completed transaction was at log time/: the last commit is at/p' /tmp/postgres.log)"
  fi
  fail "the recovery has failed: $(grep -E -A 1 'ERROR|FATAL|PANIC' /tmp/postgres.log | head -n 4 | tr '\n' ' ')"
}
`

// finishFunctions end a test, or make the data fit the component's Secrets. Names and passwords reach the server in
// hexadecimal, and through no command line.
const finishFunctions = `run_query() {
  [ -n "$BALLAST_TEST_QUERY" ] || return 0
  answer=$(PGDATABASE=${BALLAST_TEST_DATABASE:-postgres} sql --command="$BALLAST_TEST_QUERY")
  [ "$answer" = t ] || fail 'the query did not return true'
}
text() { printf "convert_from('\\\\x%s', 'UTF8')" "$(printf %s "$1" | od -An -v -tx1 | tr -d ' \n')"; }
set_role() {
  printf '%s\n' 'SET standard_conforming_strings = on;' "SET password_encryption = 'scram-sha-256';" \
    "SELECT format('CREATE ROLE %I', $(text "$1")) WHERE NOT EXISTS (SELECT FROM pg_roles WHERE rolname = $(text "$1")) \\gexec" \
    "SELECT format('ALTER ROLE %I LOGIN $3 PASSWORD %L', $(text "$1"), $(text "$2")) \\gexec" | sql
}
finish() {
  set_role "$PATRONI_SUPERUSER_USERNAME" "$PATRONI_SUPERUSER_PASSWORD" SUPERUSER
  set_role ` + replicationUser + ` "$PATRONI_REPLICATION_PASSWORD" REPLICATION
  identifier=$(sql -c 'SELECT system_identifier FROM pg_control_system()')
  note "data $identifier"
  kill -INT "$server"
  wait "$server"
  sed -i -E '/^(restore_command|recovery_target|archive_(mode|command|library))/d' "$work/postgresql.auto.conf"
  rm -f "$work/patroni.dynamic.json"
  mv "$work" "$data"
  sync "$data" "$data/postgresql.auto.conf" "$data/.."
}
`

// connectFunctions have a Job log in to its member as the superuser.
const connectFunctions = `connect() {
  export PGHOST="$BALLAST_MEMBER_HOST" PGUSER="$PATRONI_SUPERUSER_USERNAME" PGPASSWORD="$PATRONI_SUPERUSER_PASSWORD" PGDATABASE=postgres \
    PGSSLMODE="${PATRONI_SUPERUSER_SSLMODE:-prefer}" PGCONNECT_TIMEOUT=10 PGOPTIONS='-c synchronous_commit=local' \
    PGBACKREST_PG1_PATH="$PATRONI_POSTGRESQL_DATA_DIR" PGBACKREST_PG1_USER="$PATRONI_SUPERUSER_USERNAME"
  [ -z "$PATRONI_SUPERUSER_SSLROOTCERT" ] || export PGSSLROOTCERT="$PATRONI_SUPERUSER_SSLROOTCERT"
}
sql() { psql -XqAt -v ON_ERROR_STOP=1 "$@"; }
`
