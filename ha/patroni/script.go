package patroni

// startScript is the main container's command. It holds no text of the user's, and nothing that
// the kubelet would expand.
//
// The shell stays as process 1. In that place Patroni ignores a SIGTERM that comes in its first
// seconds, and then runs, and may be promoted, until the grace period ends.
const startScript = `trap 'exit 143' TERM
data=$PATRONI_POSTGRESQL_DATA_DIR
` + dropHalfClone + findPrograms + fixMode + stopPatroni + `printf '%s\n' "$BALLAST_PATRONI_CONFIG" >/tmp/patroni.yaml || exit
patroni /tmp/patroni.yaml &
trap stop TERM
wait "$!"
`

// dropHalfClone removes what an interrupted pg_basebackup leaves, on which Patroni would wait for
// ever. A clone begins with backup_label and ends with pg_control, and leaves out postmaster.opts,
// which is there wherever a server has run. So this never was a database.
const dropHalfClone = `if [ -e "$data/backup_label" ] && [ ! -e "$data/global/pg_control" ] && [ ! -e "$data/postmaster.opts" ]; then
  echo "removing an interrupted clone from $data"
  rm -rf "$data"
fi
`

// findPrograms takes those of the data's own version, or else the newest.
const findPrograms = `if [ -z "$PATRONI_POSTGRESQL_BIN_DIR" ]; then
  version='[1-9][0-9]'
  [ ! -s "$data/PG_VERSION" ] || read -r version <"$data/PG_VERSION"
  for dir in /usr/lib/postgresql/$version/bin; do
    [ ! -x "$dir/postgres" ] || export PATRONI_POSTGRESQL_BIN_DIR="$dir"
  done
fi
`

// fixMode undoes the group's write permission, which fsGroup may add and PostgreSQL refuses.
const fixMode = `[ ! -d "$data" ] || chmod 0700 "$data"
`

// stopPatroni lets a bootstrap finish first, for up to 30 seconds: Patroni never resumes one, and
// half a database has no roles. Patroni saves patroni.dynamic.json as it begins to create those.
const stopPatroni = `stop() {
  pause=0
  for _ in 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15; do
    [ -e "$data/PG_VERSION" ] && [ ! -e "$data/patroni.dynamic.json" ] && [ ! -e "$data/backup_label" ] || break
    pause=2
    sleep "$pause"
  done
  sleep "$pause"
  kill "$!"
  wait "$!"
  exit "$?"
}
`
