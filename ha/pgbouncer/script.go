package pgbouncer

import "fmt"

// startScript returns the main container's command. upstream is the prefix of the dependency's variables, and the only
// part that comes from the spec.
func startScript(upstream string) string {
	return fmt.Sprintf("host=$%[1]s_HOST port=${%[1]s_PORT:-5432} ca=$%[1]s_CA_FILE\n", upstream) + configure + holdFunction + serve
}

// configure waits until it can log in, so that a pooler which could admit nobody does not become ready.
const configure = `trap 'exit 143' TERM
cd ` + workDir + ` && rm -f ./* || exit
login=` + loginDir + `
read_login() {
  user=$(cat $login/username) password=$(cat $login/password)
  entry ` + admin + ` "$BALLAST_PGBOUNCER_PASSWORD" >users.new
  entry "$user" "$password" >>users.new
  mv users.new users
}
entry() { printf '"%s" "%s"\n' "$(printf %s "$1" | sed 's/"/""/g')" "$(printf %s "$2" | sed 's/"/""/g')"; }
reach() {
  PGHOST=$host PGPORT=$port PGUSER=$(cat $login/username) PGPASSWORD=$(cat $login/password) PGCONNECT_TIMEOUT=2 \
    psql -Xqw -d "dbname=postgres target_session_attrs=$1" -c ''
}
until reach any; do sleep 1; done
read_login
{
  printf '%s\n' '[databases]' "* = host=$host port=$port" '[pgbouncer]' "auth_user = $user"
  if [ -n "$ca" ]; then printf '%s\n' 'server_tls_sslmode = verify-full' "server_tls_ca_file = $ca"; else echo 'server_tls_sslmode = prefer'; fi
  printf '%s\n' "$BALLAST_PGBOUNCER_CONFIG"
} >pgbouncer.ini
[ -z "$ca" ] || export PGSSLMODE=verify-full PGSSLROOTCERT="$ca"
`

// holdFunction ends a pause: once the operator has released it and the Service leads to a primary, or else when its time is
// up. Only this pod can tell when its node routes to the new primary. The attempts overlap, as one that is made too early
// may hang for a second.
const holdFunction = `hold() {
  sleep ` + holdSeconds + ` &
  timer=$!
  while kill -0 $timer 2>/dev/null && [ ! -e routed.$1 ]; do
    [ ! -e released.$1 ] || { reach read-write 2>/dev/null && : >routed.$1; } &
    sleep 0.1
  done
  kill -USR2 $server
}
`

// holdSeconds is more than a switchover takes, and less than most clients wait.
const holdSeconds = "8"

// serve passes the log on, and learns from it of each pause and release. The shell remains process 1, so if it ends, the
// container does, and no pause is left unwatched. On a SIGTERM, the Service is given time to drop the pod, and open
// transactions to end.
const serve = `mkfifo log
pgbouncer pgbouncer.ini 2>log &
server=$! holds=0
while sleep 1; do
  if [ $login/password -nt users ]; then read_login && kill -HUP $server; fi
done &
relay() {
  while IFS= read -r line; do
    printf '%s\n' "$line"
    case $line in
    *' LOG PAUSE command issued')
      [ ! -e holding ] || kill $holder 2>/dev/null
      rm -f released.* routed.*
      holds=$((holds + 1))
      : >holding
      { hold $holds; rm -f holding; } &
      holder=$!
      ;;
    *' LOG RECONNECT command issued') : >released.$holds ;;
    esac
  done
}
trap '{ sleep 2; kill -INT $server; } &' TERM
{ relay; relay; } <log
wait $server
`
