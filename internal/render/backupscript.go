package render

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"
)

// The script of a backup's Job is scriptHead, the engine's functions, and scriptMain. The report goes into the pod's
// termination message, one fact to a line. After a failure, that holds the cause instead.
//
// Under set -e, a function that fails ends the script only if nothing tests its status. So a listing is always
// assigned to a variable by itself, and one that failed is never taken for an empty one.

const scriptHead = `set -e
root=$BALLAST_REPOSITORY/$BALLAST_BACKUP_PATH lineage=$BALLAST_LINEAGE report=
fail() {
  printf '%s\n' "$*" | tee /dev/termination-log >&2
  exit 1
}
note() { report="$report$*
"; }
`

const scriptMain = chooseFunction + describeFunction + `case $BALLAST_TASK in
full | incremental)
  back_up "$BALLAST_TASK" "$@"
  describe
  ;;
check)
  describe
  if [ -z "$from" ]; then
    echo 'the archive does not lead from a backup to the present'
    back_up incremental "$@"
    describe
  fi
  ;;
test | trial | restore)
  choose
  if [ -n "$backup" ]; then
    echo "restoring $backup of the lineage $lineage"
    note "restored $lineage $backup $ended"
    restore "$@"
  fi
  ;;
esac
for lineage in $BALLAST_EXPIRED; do
  echo "deleting the lineage $lineage"
  delete
done
printf '%sdone\n' "$report" >/dev/termination-log
`

// chooseFunction finds the newest backup that fits, in the newest lineage that has one. The latest state is never
// taken from an older lineage than the newest, as that would be other data than the source last had.
const chooseFunction = `choose() {
  named=${BALLAST_RESTORE_BASE:-$BALLAST_RESTORE_BACKUP} backup= earliest= unfinished=
  all=$(lineages)
  for lineage in $(printf '%s\n' "$all" | grep -E '^[0-9]{8}T[0-9]{6}Z-[0-9a-f]{6}$' | sort -r); do
    [ "${BALLAST_LINEAGE:-$lineage}" = "$lineage" ] || continue
    list=$(backups)
    [ -n "$list" ] || { unfinished=$lineage && continue; }
    while read -r name end broken; do
      [ "${earliest:-$end}" -lt "$end" ] || earliest=$end
      if [ "${named:-$name}" = "$name" ] && [ "$end" -lt "${BALLAST_RESTORE_SECONDS:-$((end + 1))}" ]; then
        backup=$name ended=$end gap=$broken
      fi
    done <<END
$list
END
    [ -z "$backup" ] || break
  done
  if [ -n "$backup" ]; then
    [ -z "$unfinished" ] || [ -n "$named$BALLAST_RESTORE_TIME" ] ||
      fail "the newest lineage, $unfinished, has no backup yet; to do without its writes, name the lineage $lineage"
  elif [ -z "$earliest" ]; then
    [ "$BALLAST_IF_NONE" = Initialize ] || fail "the repository has no backup of $BALLAST_BACKUP_PATH${BALLAST_LINEAGE:+ in the lineage $BALLAST_LINEAGE}"
  elif [ -n "$named" ]; then
    fail "$BALLAST_BACKUP_PATH has no backup named $named"
  else
    fail "$BALLAST_RESTORE_TIME is too early: the first time that can be restored is $(date -u -d "@$((earliest + 1))" +%FT%TZ)"
  fi
}
`

// describeFunction reports the backups, and the span that can be restored. A backup serves the times after the second
// in which it ended, so the archive is made to reach past that.
const describeFunction = `describe() {
  sleep 1
  report= from= reach=$(date +%s)
  [ -z "$BALLAST_ARCHIVES" ] || archive_now
  list=$(backups)
  [ -n "$list" ] || return 0
  while read -r name end broken; do
    [ -n "$from$broken" ] || from=$((end + 1))
    [ -n "$BALLAST_ARCHIVES" ] || reach=$((end + 1))
  done <<END
$list
END
  note "span $from $reach"
  note "$(printf '%s\n' "$list" | tail -n 50 | sed 's/^/backup /')"
}
`

// hookFunctions keep each backup in a folder, which gets its name only once it is complete.
const hookFunctions = `lineages() {
  cd "$BALLAST_REPOSITORY"
  for folder in $(printf %s "$BALLAST_BACKUP_PATH" | tr / ' '); do
    names=$(ls)
    printf '%s\n' "$names" | grep -qxF "$folder" || return 0
    cd "$folder"
  done
  ls
}
backups() {
  names=$(ls "$root/$lineage")
  for name in $names; do
    end=$(cat "$root/$lineage/$name/ended")
    echo "$name $end"
  done
}
back_up() {
  shift
  work=$root/$lineage/.partial
  rm -rf "$work"
  mkdir -p "$work/files"
  export BALLAST_BACKUP_DIR="$work/files"
  hook "$@"
  (cd "$work/files" && find . -type f -exec sha256sum {} + >../sums)
  [ -s "$work/sums" ] || fail 'the Backup hook wrote no file into BALLAST_BACKUP_DIR'
  date +%s >"$work/ended"
  find "$work" -type f -exec sync {} +
  mv "$work" "$root/$lineage/$(date -u +%Y%m%dT%H%M%SZ)"
  for name in $(ls "$root/$lineage" | sort -r | tail -n "+$((BALLAST_KEEP + 1))"); do
    mv "$root/$lineage/$name" "$work"
    rm -rf "$work"
  done
}
restore() {
  export BALLAST_BACKUP_DIR="$root/$lineage/$backup/files"
  (cd "$BALLAST_BACKUP_DIR" && sha256sum -c ../sums >/dev/null) || fail "the backup $backup is damaged: its files do not have their checksums"
  hook "$@"
  test_command "$@"
}
delete() { rm -rf "${root:?}/${lineage:?}"; }
`

// hookScript returns the functions that stand in for an engine's, and the script's arguments. The user's commands are
// in those, where the shell reads nothing into them.
func hookScript(hook, test []string) (script string, arguments []string) {
	call := func(first, n int) string {
		return strings.Join(lo.Times(n, func(i int) string { return fmt.Sprintf(`"${%d}"`, first+i) }), " ")
	}
	script = fmt.Sprintf("hook() { %s; }\ntest_command() { %s; }\n", call(1, len(hook)), lo.Ternary(len(test) == 0, ":", call(1+len(hook), len(test))))
	return script + hookFunctions, slices.Concat(hook, test)
}

// BackupReport is what a Job that has succeeded says.
type BackupReport struct {
	// Backups, From and Until describe the lineage after a backup. From is zero if no backup leads to the present.
	Backups     []StoredBackup
	From, Until time.Time
	// Lineage and Base are what a restore began with, and empty if there was no backup. Reached is where it ended.
	Lineage, Base string
	Reached       time.Time
	// DataID is the engine's name for the restored data.
	DataID string
}

// StoredBackup is one in the repository.
type StoredBackup struct {
	Name  string
	Ended time.Time
}

// ReadBackupReport reads a termination message. It reports false for one that is cut short, or is no report.
func ReadBackupReport(message string) (r BackupReport, complete bool) {
	seconds := func(text string) time.Time {
		n, err := strconv.ParseUint(text, 10, 36)
		return lo.Ternary(err == nil, time.Unix(int64(n), 0).UTC(), time.Time{})
	}
	for line := range strings.Lines(message) {
		f := append(strings.Split(strings.TrimSuffix(line, "\n"), " "), "", "", "")
		switch complete = f[0] == "done"; f[0] {
		case "backup":
			r.Backups = append(r.Backups, StoredBackup{f[1], seconds(f[2])})
		case "span":
			r.From, r.Until = seconds(f[1]), seconds(f[2])
		case "restored":
			r.Lineage, r.Base, r.Reached = f[1], f[2], seconds(f[3])
		case "reached":
			r.Reached = lo.CoalesceOrEmpty(seconds(f[1]), r.Reached)
		case "data":
			r.DataID = f[1]
		}
	}
	return r, complete
}
