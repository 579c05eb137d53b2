package redis

// The containers' commands contain no user input, and nothing that the kubelet would expand. Both write
// their configuration afresh at each start, and keep it off the volume: what a member remembers of the
// roles is out of date by then, and a backup should hold no password.

// prelude is the start of both commands. Sentinel knows the primary by the name of the StatefulSet.
const prelude = `trap 'exit 143' TERM
group=${BALLAST_POD%-*}
self=$BALLAST_POD.$BALLAST_DOMAIN
declare -A info view
` + askFunctions + surveyFunction + userFunctions

// askFunctions fill the array info with what a server says about itself, and the array view with what a
// Sentinel says about the primary. Their fields are unset if there is no answer. The Sentinel that leads
// a failover goes on listing the old primary under the new epoch, so the address is asked for apart.
const askFunctions = `ask() { timeout 3 redis-cli --user ` + admin + ` -h "$1" -p "$2" "${@:3}" 2>/dev/null; }
read_info() {
  local key value
  info=()
  while IFS=: read -r key value; do
    [[ -z $value ]] || info[$key]=${value%$'\r'}
  done < <(ask "$1" 6379 info replication persistence; echo "status:$?")
}
read_view() {
  local key value
  view=()
  while read -r key && read -r value; do
    [[ -z $key ]] || view[$key]=$value
  done < <(ask "$1" 26379 sentinel master "$group")
  [[ ${view[ip]} ]] && read -r value < <(ask "$1" 26379 sentinel get-master-addr-by-name "$group") &&
    [[ $value == *".$BALLAST_DOMAIN" ]] && view[primary]=$value
}
`

// surveyFunction asks every Sentinel and every other server, and sets these variables:
//
//	named, epoch  the primary according to the Sentinel with the latest configuration, and its epoch
//	voters        how many Sentinels there are to vote, counting this pod's even if it has yet to start
//	electing      set if a failover is in progress
//	rival         another member that says it is a primary
//	silent        set if a server timed out, and so may be running
//	followed      the member that a replica replicates from
//	promotable    set if Sentinel may promote one of the replicas
//	filled        set if one of the replicas has data
const surveyFunction = `survey() {
  local i host address
  named= epoch=0 voters=1 electing= rival= silent= followed= promotable= filled=
  for ((i = 0; i < members; i++)); do
    host=$group-$i.$BALLAST_DOMAIN address=127.0.0.1
    [[ $host == "$self" ]] || address=$host
    if read_view "$address"; then
      [[ $host == "$self" ]] || voters=$((voters + 1))
      [[ ${view[flags]} != *failover_in_progress* ]] || electing=yes
      if [[ -z $named || ${view[config-epoch]} -gt $epoch ]]; then
        named=${view[primary]} epoch=${view[config-epoch]}
      fi
    fi
    [[ $host != "$self" ]] || continue
    read_info "$host"
    [[ ${info[status]} != 124 ]] || silent=yes
    [[ ${info[role]} != master ]] || rival=$host
    [[ ${info[role]} == slave ]] || continue
    followed=${info[master_host]}
    [[ ${info[slave_priority]} == 0 ]] || promotable=yes
    [[ ${info[replica_announced]} == 0 ]] || filled=yes
  done
}
`

// userFunctions print the users; the argument of users is what a client may do. A Secret's text reaches
// the configuration only as a hash or in hexadecimal escapes. The default user keeps its permissions
// while it is off, because Redis replays the transactions in the append-only file with them.
const userFunctions = `quoted() { printf '"%s"' "$(printf %s "$1" | od -An -v -tx1 | tr -d '\n' | sed 's/ /\\x/g')"; }
hashed() { printf '#%.64s' "$(printf %s "$1" | sha256sum)"; }
users() {
  [[ $REDIS_USERNAME == default ]] || echo 'user default off ~* &* +@all'
  echo "user ` + admin + ` on $(hashed "$REDISCLI_AUTH") ~* &* +@all"
  echo "user $(quoted "$REDIS_USERNAME") on $(hashed "$REDIS_PASSWORD") &* $1"
}
if [[ -z $REDIS_USERNAME || $REDIS_USERNAME == ` + admin + ` || $REDIS_USERNAME == *[[:space:]]* ]]; then
  echo 'the username in the credentials Secret must be one word, and not "` + admin + `"' >&2
  exit 1
fi
`

// serverScript is the main container's command. The file named incomplete marks a volume that has never
// held all of the data.
const serverScript = prelude + `cd ` + dataPath + ` || exit
members=$BALLAST_REPLICAS
[[ -d appendonlydir ]] || { touch incomplete && sync incomplete .; } || exit
` + findPrimary + `{
  printf '%s\n' "$REDIS_CONFIG" "dir ` + dataPath + `" "replica-announce-ip $self" "masteruser ` + admin + `" "masterauth $(quoted "$REDISCLI_AUTH")"
  users '~* +@all -@admin +role'
} >/tmp/redis.conf || exit
` + takeRole + `exec redis-server /tmp/redis.conf
`

// findPrimary believes the running Sentinels first, then the running servers, and Ballast last.
//
// A primary that comes back while Sentinel can replace it waits to be replaced. Otherwise it could take
// writes just as a replica is promoted, or overwrite replicas that have more than its own disk kept.
// It waits as long for a member that is slow to answer, which may have replaced it already.
const findPrimary = `while true; do
  survey
  primary=${named:-${rival:-${followed:-$BALLAST_PRIMARY_HOST}}}
  [[ $primary == "$self" ]] || break
  [[ $silent || $promotable$rival && $voters -gt $((members / 2)) ]] || break
  [[ $electing || $SECONDS -lt $((REDIS_DOWN_AFTER_MS / 1000 + 40)) ]] || break
  echo 'this member was the primary, and waits to see whether another replaces it'
  sleep 1
done
if [[ -z $primary ]]; then
  echo 'no member answers, and BALLAST_PRIMARY_HOST is not set' >&2
  exit 1
fi
`

// takeRole never makes a primary of an empty member, unless there is no data anywhere yet. If such a
// member is expected to be the primary, it becomes a replica of itself: that takes no write and feeds no
// replica, but it can tell a probe that it is empty, and Sentinel can give it a real primary.
//
// Sentinel would promote a replica that has never reached the primary. So a replica has priority 0 until
// it has synchronized and saved the result. An empty one is not announced either, which is how the
// probe and the other members know it.
const takeRole = `if [[ $primary == "$self" && -z $rival ]] && [[ ! -e incomplete || $REDIS_BOOTSTRAP == true && -z $filled ]]; then
  echo 'starting as the primary'
  rm -f incomplete
else
  echo "starting as a replica of $primary"
  printf '%s\n' "replicaof $primary 6379" 'replica-priority 0' >>/tmp/redis.conf
  [[ ! -e incomplete ]] || echo 'replica-announced no' >>/tmp/redis.conf
  while sleep 0.5; do
    read_info 127.0.0.1
    [[ ${info[master_link_status]} == up || ${info[role]} == master ]] || continue
    [[ ${info[aof_rewrite_in_progress]}${info[aof_rewrite_scheduled]} == 00 ]] || continue
    rm -f incomplete && sync .
    [[ $(ask 127.0.0.1 6379 config set replica-priority 100 replica-announced yes) != OK ]] || break
  done &
fi
`

// readyScript succeeds for a primary, and for a replica that has synchronized since it started, unless
// they are loading. A replica stays ready while the primary is away, so reads go on during a failover.
const readyScript = `info=$(redis-cli --user ` + admin + ` info replication persistence)
[[ $info == *$'\nloading:0'* && $info != *slave_priority:0* ]]`
