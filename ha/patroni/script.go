package patroni

import "github.com/ballast-k8s/ballast/ha"

// startScript returns the main container's command. It contains no user input, and nothing that the
// kubelet would expand.
//
// The shell remains process 1. If Patroni were process 1, it would ignore a SIGTERM during its
// first seconds, and could then keep running, and be promoted, until the grace period ends.
func startScript(site ha.Site) string {
	programs, stop := findPrograms, stopAfterSettings
	if site.PresetRevision >= 2 {
		programs, stop = markEmpty+deferPrograms+findPrograms, stopAfterRoles
	}
	if settingsOf(site).wal != "" {
		programs += moveWAL
	}
	if site.Component.Backup != nil {
		programs += heartbeat
	}
	return `trap 'exit 143' TERM
data=$PATRONI_POSTGRESQL_DATA_DIR
` + removePartialClone + programs + fixMode + stop + `printf '%s\n' "$BALLAST_PATRONI_CONFIG" >/tmp/patroni.yaml || exit
patroni /tmp/patroni.yaml &
trap stop TERM
wait "$!"
`
}

// removePartialClone removes the files of an interrupted pg_basebackup, on which Patroni would wait
// forever. A clone writes backup_label first and pg_control last. It never copies postmaster.opts,
// which exists wherever a server has run. A directory with only the first of the three was
// therefore never a database.
const removePartialClone = `if [ -e "$data/backup_label" ] && [ ! -e "$data/global/pg_control" ] && [ ! -e "$data/postmaster.opts" ]; then
  echo "removing an interrupted clone from $data"
  rm -rf "$data"
fi
`

// findPrograms selects the PostgreSQL binaries that match the data's version, or else the newest.
const findPrograms = `if [ -z "$PATRONI_POSTGRESQL_BIN_DIR" ]; then
  version='[1-9][0-9]'
  [ ! -s "$data/PG_VERSION" ] || read -r version <"$data/PG_VERSION"
  for dir in /usr/lib/postgresql/$version/bin; do
    [ ! -x "$dir/postgres" ] || export PATRONI_POSTGRESQL_BIN_DIR="$dir"
  done
fi
`

// deferPrograms serves an empty member in an image with several versions of PostgreSQL. The cluster's
// version is known only once the member is cloned, and Patroni reads its directory of programs only when it
// starts. So it gets a directory of scripts, each of which runs the program of the data's version, or the
// newest while there is no data. The newest pg_basebackup can clone an older server.
//
// The scripts have variables of their own, because Patroni hides its variables from the programs that it runs.
const deferPrograms = `if [ -z "$PATRONI_POSTGRESQL_BIN_DIR" ] && [ ! -s "$data/PG_VERSION" ]; then
  newest= several=
  for dir in /usr/lib/postgresql/[1-9][0-9]; do
    [ ! -x "$dir/bin/postgres" ] || { several=$newest; newest=${dir##*/}; }
  done
  if [ -n "$several" ]; then
    export PATRONI_POSTGRESQL_BIN_DIR=/tmp/postgresql-bin BALLAST_PG_NEWEST="$newest" BALLAST_PG_VERSION_FILE="$data/PG_VERSION"
    mkdir -p "$PATRONI_POSTGRESQL_BIN_DIR" || exit
    for name in initdb pg_basebackup pg_controldata pg_ctl pg_isready pg_rewind pg_waldump postgres; do
      printf '%s\n' '#!/bin/sh' 'version=$BALLAST_PG_NEWEST' \
        '[ ! -s "$BALLAST_PG_VERSION_FILE" ] || read -r version <"$BALLAST_PG_VERSION_FILE"' \
        'exec "/usr/lib/postgresql/$version/bin/${0##*/}" "$@"' >"$PATRONI_POSTGRESQL_BIN_DIR/$name" || exit
      chmod +x "$PATRONI_POSTGRESQL_BIN_DIR/$name" || exit
    done
  fi
fi
`

// fixMode undoes the group's write permission, which fsGroup may add and PostgreSQL refuses.
const fixMode = `[ ! -d "$data" ] || chmod 0700 "$data"
`

// emptyMark is a file that exists if the container began without data, until a bootstrap has finished.
const emptyMark = "/tmp/began-empty"

const markEmpty = `rm -f ` + emptyMark + `
[ -s "$data/PG_VERSION" ] || : >` + emptyMark + `
`

// postBootstrap is Patroni's hook of that name. Patroni creates the replication role right after it, hence the delay.
const postBootstrap = `sh -c '(sleep 2; rm -f ` + emptyMark + `) &'`

// stopAfterRoles waits up to 30 seconds for a bootstrap to finish before it stops Patroni. Patroni never resumes
// a bootstrap, and never promotes a database without its replication role. A clone is no bootstrap: it has
// backup_label, which its first recovery renames.
const stopAfterRoles = `stop() {
  for _ in 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15; do
    [ -e ` + emptyMark + ` ] && [ -e "$data/PG_VERSION" ] && [ ! -e "$data/backup_label" ] && [ ! -e "$data/backup_label.old" ] || break
    sleep 2
  done
  kill "$!"
  wait "$!"
  exit "$?"
}
`

// stopAfterSettings is revision 1's [stopAfterRoles]. It ends too soon if the signal comes just after
// patroni.dynamic.json, which Patroni saves while the server starts.
const stopAfterSettings = `stop() {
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
