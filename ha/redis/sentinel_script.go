package redis

// sentinelScript is the command of the second container. It runs Sentinel, and every few seconds looks
// for the two things that Sentinel does not notice: a change in the number of members, and a switchover.
const sentinelScript = prelude + configureFunction + outdatedFunction + announceFunction + `trap 'kill $sentinel; wait; exit 143' TERM
while true; do
  configure
  [[ -z $sentinel ]] || { kill "$sentinel"; wait "$sentinel"; }
  mv /tmp/sentinel.new /tmp/sentinel.conf || exit
  redis-server /tmp/sentinel.conf --sentinel &
  sentinel=$!
  while true; do
    sleep 3 &
    wait $!
    kill -0 "$sentinel" || exit
    read_view 127.0.0.1 || continue
    if outdated; then break; fi
    announce
  done
done
`

// configureFunction takes the primary and the epoch from the running Sentinels, or else from this pod's
// server. It lists all members, so a Sentinel that starts while the primary is down can still replace it.
//
// Sentinel never forgets another Sentinel, and needs the votes of a majority of those it knows. Its ID
// is therefore its ordinal, as in sentinelID, so that a replaced pod is the same voter as before.
const configureFunction = `configure() {
  local i host primary
  while true; do
    members=$(<` + membersPath + `/count)
    survey
    read_info 127.0.0.1
    [[ ${info[role]} != master ]] || info[master_host]=$self
    primary=${named:-${info[master_host]}}
    [[ -z $primary ]] || break
    sleep 0.5
  done
  {
    users '+@connection -@admin +role +subscribe +psubscribe +unsubscribe +punsubscribe +sentinel|get-master-addr-by-name +sentinel|master +sentinel|masters +sentinel|replicas +sentinel|slaves +sentinel|sentinels'
    printf 'sentinel %s\n' 'resolve-hostnames yes' 'announce-hostnames yes' "announce-ip $self" \
      'sentinel-user ` + admin + `' "sentinel-pass $(quoted "$REDISCLI_AUTH")" \
      "monitor $group $primary 6379 $((members / 2 + 1))" "current-epoch $epoch" "config-epoch $group $epoch" \
      "auth-user $group ` + admin + `" "auth-pass $group $(quoted "$REDISCLI_AUTH")" \
      "down-after-milliseconds $group $REDIS_DOWN_AFTER_MS" "failover-timeout $group 10000" "parallel-syncs $group $members"
    printf 'sentinel myid %040d\n' "${BALLAST_POD##*-}"
    for ((i = 0; i < members; i++)); do
      host=$group-$i.$BALLAST_DOMAIN
      [[ $host == "$primary" ]] || echo "sentinel known-replica $group $host 6379"
      [[ $host == "$self" ]] || printf 'sentinel known-sentinel %s %s 26379 %040d\n' "$group" "$host" "$i"
    done
  } >/tmp/sentinel.new || exit
}
`

// outdatedFunction succeeds if the number of members has changed, or if Sentinel still counts on one that
// a scale-in has removed. Sentinel is then restarted with a new list, but not in the middle of its own
// failover. SENTINEL RESET would not do: while the primary is down, it loses the replicas for good.
const outdatedFunction = `outdated() {
  local key value ordinal
  [[ ${view[flags]} != *failover_in_progress* ]] || return 1
  [[ $(<` + membersPath + `/count) == "$members" ]] || return 0
  [[ ${view[num-other-sentinels]} -ge $members ]] || return 1
  while read -r key && read -r value; do
    [[ $key != name ]] || ordinal=$((10#$value))
    [[ $key != flags || $value != *s_down* || $ordinal -lt $members ]] || return 0
  done < <(ask 127.0.0.1 26379 sentinel sentinels "$group")
  return 1
}
`

// announceFunction completes a switchover whose operator died before it could tell Sentinel, and a FAILOVER
// that a person ran. It acts in the new primary's pod, if the primary that the Sentinels name now
// replicates from there. The message is the one that the Go function announce sends.
const announceFunction = `announce() {
  local pod
  [[ ${view[primary]} != "$self" ]] || return
  read_info 127.0.0.1
  [[ ${info[role]} == master ]] || return
  survey
  [[ $named && $named != "$self" && -z $rival$electing ]] || return
  read_info "$named"
  [[ ${info[master_host]} == "$self" ]] || return
  echo "telling Sentinel that $named has switched over to this member"
  pod=${named%%.*} epoch=$((epoch + 1))
  ask 127.0.0.1 26379 publish __sentinel__:hello "$named,26379,$(printf %040d "${pod##*-}"),$epoch,$group,$self,6379,$epoch" >/dev/null
}
`
