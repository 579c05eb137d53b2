package patroni

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/plan"
)

func upgrades() *ha.Upgrades {
	return &ha.Upgrades{
		Check:  checkUpgrade,
		Script: func(ha.Site) string { return connectFunctions + upgradeFunctions + checkFunction + convertFunctions },
		Versions: func(site ha.Site) string {
			return lo.Ternary(choosesPrograms(site), "", `for dir in /usr/lib/postgresql/*; do [ ! -x "$dir/bin/postgres" ] || echo "${dir##*/}"; done`)
		},
	}
}

// choosesPrograms reports whether the spec says where PostgreSQL is, so that the data's version does not.
func choosesPrograms(site ha.Site) bool {
	return settingsOf(site).binDir != "" || slices.ContainsFunc(site.Component.Env, func(v corev1.EnvVar) bool { return v.Name == "PATRONI_POSTGRESQL_BIN_DIR" })
}

var majorVersion = regexp.MustCompile(`^[1-9][0-9]$`)

func checkUpgrade(site ha.Site, version string) error {
	switch s := settingsOf(site); {
	case !majorVersion.MatchString(version):
		return fmt.Errorf("%s is not a major version of PostgreSQL, such as 15", version)
	case choosesPrograms(site):
		return errors.New("bin_dir fixes the version; the image must have each under /usr/lib/postgresql")
	case len(s.standby) > 0:
		return errors.New("a standby has the version of the system that it copies")
	case s.strict && site.Component.Size() < 3:
		return errors.New("synchronous_mode_strict needs a replica besides the one that keeps the old data; scale to 3 replicas first")
	case site.PresetRevision < 2:
		return errors.New("its preset would run a new replica with the wrong version; restart it first, which takes the newest")
	}
	return nil
}

// forgetOtherData has Patroni's state say nothing of the data that was there before, and keeps its configuration.
func forgetOtherData(e ha.Evidence, state store) (changed []plan.Object) {
	forget := func(suffix string, keys ...string) {
		if state.find(e.State, suffix) == nil {
			return
		}
		changed = append(changed, state.edit(e.State, suffix, func(annotations map[string]string) {
			maps.DeleteFunc(annotations, func(key, _ string) bool { return slices.Contains(keys, key) })
			if suffix == configSuffix {
				annotations[initializeKey] = e.DataID
			}
		})...)
	}
	forget(configSuffix, historyKey, lastPositionKey)
	forget(lockSuffix, leaderKey, positionKey, failsafeKey, "slots", "retain_slots")
	forget(syncSuffix, leaderKey, syncStandbyKey, "quorum")
	forget(failoverSuffix, leaderKey, candidateKey, scheduledKey)
	return changed
}

// upgradeFunctions make a cluster that pg_upgrade accepts in place of a running one, and run that. A server that they start
// has no network, and archives nothing.
const upgradeFunctions = `data=$PATRONI_POSTGRESQL_DATA_DIR new=/usr/lib/postgresql/$BALLAST_VERSION/bin
options='-c listen_addresses= -c unix_socket_directories=/tmp -c hba_file=/tmp/hba.conf -c ssl=off -c archive_mode=off -c synchronous_standby_names='
options="$options -c max_slot_wal_keep_size=-1 -c max_logical_replication_workers=0 -c cron.launch_active_jobs=off -c logging_collector=off -c autovacuum=off"
echo 'local all all trust' >/tmp/hba.conf
cd /tmp
assignments() { sql -c "SELECT concat(name, ' = ', chr(39), replace(replace(setting, chr(92), repeat(chr(92), 2)), chr(39), repeat(chr(39), 2)), chr(39)) FROM $1"; }
describe() {
  owner=$(sql -c 'SELECT rolname FROM pg_roles WHERE oid = 10')
  version=$(sql -c "SELECT current_setting('server_version_num')::int / 10000")
  encoding=$(sql -c "SELECT pg_encoding_to_char(encoding) FROM pg_database WHERE datname = 'template0'")
  collate=$(sql -c "SELECT datcollate FROM pg_database WHERE datname = 'template0'")
  ctype=$(sql -c "SELECT datctype FROM pg_database WHERE datname = 'template0'")
  checksums=$(sql -c 'SHOW data_checksums')
  segment=$(sql -c "SELECT pg_size_bytes(current_setting('wal_segment_size')) / 1048576")
  settings=$(assignments "pg_settings WHERE name IN ('shared_preload_libraries', 'max_locks_per_transaction', 'max_worker_processes', 'wal_level')")
  obstacle=$(sql -c "SELECT 'it has a tablespace' FROM pg_tablespace WHERE oid >= 16384 UNION SELECT 'it has a prepared transaction' FROM pg_prepared_xacts LIMIT 1")
  old=/usr/lib/postgresql/$version/bin
  [ -z "$obstacle" ] || fail "$obstacle"
  [ "$version" -lt "$BALLAST_VERSION" ] || fail "it is at version $version"
  [ -x "$new/pg_upgrade" ] || fail "the image lacks $new/pg_upgrade"
}
create() {
  set -- "$1/initdb" --pgdata="$2" --username="$owner" --encoding="$encoding" --lc-collate="$collate" --lc-ctype="$ctype" --wal-segsize="$segment" --auth=trust --no-sync
  if [ "$checksums" = on ]; then set -- "$@" --data-checksums; elif "$1" --help | grep -q no-data-checksums; then set -- "$@" --no-data-checksums; fi
  "$@" >/dev/null
  printf '%s\n' "$settings" >>"${2#--pgdata=}/postgresql.auto.conf"
}
start() {
  unset PGPASSWORD PGSSLMODE PGSSLROOTCERT PGOPTIONS
  export PGHOST=/tmp PGDATABASE=postgres
  "$1/pg_ctl" start --silent --wait --timeout=86400 --pgdata="$2" --options="$options"
}
stop() { "$1/pg_ctl" stop --silent --wait --timeout=86400 --pgdata="$2"; }
run_pg_upgrade() {
  "$new/pg_upgrade" --link --username="$owner" --socketdir=/tmp --old-bindir="$old" --old-datadir="$1" --new-bindir="$new" --new-datadir="$2" \
    --old-options="$options" --new-options="$options" >/tmp/upgrade.log 2>&1 && return
  cat /tmp/upgrade.log
  found=$(find /tmp "$2" -maxdepth 3 -name '*.txt' -exec cat {} + | head -n 8)
  fail "pg_upgrade says: $(printf '%s\n' "$(grep -v -e ' ok$' -e '^---' -e '^Perform' -e '^Failure' -e '^ */' /tmp/upgrade.log | tail -n 8)" "$found" | tr -s '\n ' ' ')"
}
statistics() {
  connect
  vacuumdb --all --analyze-in-stages
}
`

// checkFunction upgrades a copy of the schema. That finds all that `pg_upgrade --check` would, which must run beside the
// server, and also what fails only later. A statement that cannot be copied is logged, and goes unchecked.
const checkFunction = `check() {
  connect
  describe
  assignments "pg_file_settings WHERE sourcefile LIKE '%/postgresql.auto.conf'" >/tmp/altered.conf
  "$old/pg_dumpall" --schema-only --no-role-passwords --no-subscriptions --no-tablespaces --lock-wait-timeout=60000 >/tmp/schema.sql
  create "$old" /tmp/old
  create "$new" /tmp/new
  refusal=$("$new/postgres" -D /tmp/new -c config_file=/tmp/altered.conf -C max_connections 2>&1) || fail "what ALTER SYSTEM has set does not fit: $refusal"
  options="$options -c fsync=off"
  start "$old" /tmp/old
  psql -Xq --username="$owner" --file=/tmp/schema.sql >/dev/null
  stop "$old" /tmp/old
  run_pg_upgrade /tmp/old /tmp/new
}
`

// convertFunctions link the files into a directory beside the data, and one rename makes that the result. Until then the old
// data lacks only the name of its control file, as no server but pg_upgrade's own has run on the new.
const convertFunctions = `settle() {
  if [ -e "$data/postmaster.pid" ] && pg_isready --quiet --host="$BALLAST_MEMBER_HOST"; then fail "$BALLAST_MEMBER is running"; fi
  if [ -d "$data.converted" ]; then
    rm -rf "$data"
    mv "$data.converted" "$data"
  fi
  rm -rf "$data.new" "$data/postmaster.pid"
  [ ! -e "$data/global/pg_control.old" ] || mv "$data/global/pg_control.old" "$data/global/pg_control"
  chmod 0700 "$data"
  sync "$data/global" "$data" "$data/.."
  read -r version <"$data/PG_VERSION"
}
convert() {
  [ "$version" != "$BALLAST_VERSION" ] || return 0
  start "/usr/lib/postgresql/$version/bin" "$data"
  export PGUSER="$PATRONI_SUPERUSER_USERNAME"
  describe
  stop "$old" "$data"
  create "$new" "$data.new"
  run_pg_upgrade "$data" "$data.new"
  cp "$data/postgresql.auto.conf" "$data/pg_hba.conf" "$data/pg_ident.conf" "$data.new"
  sync -f "$data.new"
  mv "$data.new" "$data.converted"
  sync "$data/.."
}
identity() { LC_ALL=C "/usr/lib/postgresql/$version/bin/pg_controldata" "$data" | sed -n 's/^Database system identifier: *//p'; }
`
