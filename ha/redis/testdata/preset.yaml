ConfirmsSettings: false
DataPath: /data
FixedMembers: false
HoldsClients: false
InternalKeys:
- admin-password
Objects:
- apiVersion: v1
  data:
    bootstrap: "true"
    count: "3"
  kind: ConfigMap
  metadata:
    labels:
      ballast.dev/cluster: cache
      ballast.dev/component: redis
    name: cache-redis-members
    namespace: prod
OwnEndpoints: false
Ports:
- name: redis
  port: 6379
  protocol: TCP
- name: sentinel
  port: 26379
  protocol: TCP
ProbeInterval: 2000000000
Quorum: 0
Refills: true
Roles:
  Key: role
  Primary: primary
  Replica: replica
SettingsDelay: 0
SoleCopies: ""
Start: PrimaryFirst
State: null
Template:
  metadata: {}
  spec:
    affinity:
      podAntiAffinity:
        preferredDuringSchedulingIgnoredDuringExecution:
        - podAffinityTerm:
            labelSelector:
              matchLabels:
                ballast.dev/cluster: cache
                ballast.dev/component: redis
            topologyKey: kubernetes.io/hostname
          weight: 100
    automountServiceAccountToken: false
    containers:
    - command:
      - bash
      - -c
      - |
        trap 'exit 143' TERM
        group=${BALLAST_POD%-*}
        self=$BALLAST_POD.$BALLAST_DOMAIN
        declare -A info view
        ask() { timeout 3 redis-cli --user ballast -h "$1" -p "$2" "${@:3}" 2>/dev/null; }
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
        survey() {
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
        quoted() { printf '"%s"' "$(printf %s "$1" | od -An -v -tx1 | tr -d '\n' | sed 's/ /\\x/g')"; }
        hashed() { printf '#%.64s' "$(printf %s "$1" | sha256sum)"; }
        users() {
          [[ $REDIS_USERNAME == default ]] || echo 'user default off ~* &* +@all'
          echo "user ballast on $(hashed "$REDISCLI_AUTH") ~* &* +@all"
          echo "user $(quoted "$REDIS_USERNAME") on $(hashed "$REDIS_PASSWORD") &* $1"
        }
        if [[ -z $REDIS_USERNAME || $REDIS_USERNAME == ballast || $REDIS_USERNAME == *[[:space:]]* ]]; then
          echo 'the username in the credentials Secret must be one word, and not "ballast"' >&2
          exit 1
        fi
        cd /data || exit
        members=$BALLAST_REPLICAS
        [[ -d appendonlydir ]] || { touch incomplete && sync incomplete .; } || exit
        while true; do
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
        {
          printf '%s\n' "$REDIS_CONFIG" "dir /data" "replica-announce-ip $self" "masteruser ballast" "masterauth $(quoted "$REDISCLI_AUTH")"
          users '~* +@all -@admin +role'
        } >/tmp/redis.conf || exit
        if [[ $primary == "$self" && -z $rival ]] && [[ ! -e incomplete || $REDIS_BOOTSTRAP == true && -z $filled ]]; then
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
        exec redis-server /tmp/redis.conf
      env:
      - name: REDIS_DOWN_AFTER_MS
        value: "5000"
      - name: REDIS_USERNAME
        valueFrom:
          secretKeyRef:
            key: username
            name: cache-redis-credentials
      - name: REDIS_PASSWORD
        valueFrom:
          secretKeyRef:
            key: password
            name: cache-redis-credentials
      - name: REDISCLI_AUTH
        valueFrom:
          secretKeyRef:
            key: admin-password
            name: cache-redis-internal
      - name: REDIS_CONFIG
        value: |-
          appendfsync "everysec"
          appendonly "yes"
          repl-diskless-sync-delay "0"
          save ""
      - name: REDIS_BOOTSTRAP
        valueFrom:
          configMapKeyRef:
            key: bootstrap
            name: cache-redis-members
      image: redis:7.0
      name: redis
      readinessProbe:
        exec:
          command:
          - bash
          - -c
          - |-
            info=$(redis-cli --user ballast info replication persistence)
            [[ $info == *$'\nloading:0'* && $info != *slave_priority:0* ]]
        failureThreshold: 3
        periodSeconds: 3
        timeoutSeconds: 5
      resources: {}
      securityContext:
        allowPrivilegeEscalation: false
        capabilities:
          drop:
          - ALL
    - command:
      - bash
      - -c
      - |
        trap 'exit 143' TERM
        group=${BALLAST_POD%-*}
        self=$BALLAST_POD.$BALLAST_DOMAIN
        declare -A info view
        ask() { timeout 3 redis-cli --user ballast -h "$1" -p "$2" "${@:3}" 2>/dev/null; }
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
        survey() {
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
        quoted() { printf '"%s"' "$(printf %s "$1" | od -An -v -tx1 | tr -d '\n' | sed 's/ /\\x/g')"; }
        hashed() { printf '#%.64s' "$(printf %s "$1" | sha256sum)"; }
        users() {
          [[ $REDIS_USERNAME == default ]] || echo 'user default off ~* &* +@all'
          echo "user ballast on $(hashed "$REDISCLI_AUTH") ~* &* +@all"
          echo "user $(quoted "$REDIS_USERNAME") on $(hashed "$REDIS_PASSWORD") &* $1"
        }
        if [[ -z $REDIS_USERNAME || $REDIS_USERNAME == ballast || $REDIS_USERNAME == *[[:space:]]* ]]; then
          echo 'the username in the credentials Secret must be one word, and not "ballast"' >&2
          exit 1
        fi
        configure() {
          local i host primary
          while true; do
            members=$(</etc/redis-members/count)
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
              'sentinel-user ballast' "sentinel-pass $(quoted "$REDISCLI_AUTH")" \
              "monitor $group $primary 6379 $((members / 2 + 1))" "current-epoch $epoch" "config-epoch $group $epoch" \
              "auth-user $group ballast" "auth-pass $group $(quoted "$REDISCLI_AUTH")" \
              "down-after-milliseconds $group $REDIS_DOWN_AFTER_MS" "failover-timeout $group 10000" "parallel-syncs $group $members"
            printf 'sentinel myid %040d\n' "${BALLAST_POD##*-}"
            for ((i = 0; i < members; i++)); do
              host=$group-$i.$BALLAST_DOMAIN
              [[ $host == "$primary" ]] || echo "sentinel known-replica $group $host 6379"
              [[ $host == "$self" ]] || printf 'sentinel known-sentinel %s %s 26379 %040d\n' "$group" "$host" "$i"
            done
          } >/tmp/sentinel.new || exit
        }
        outdated() {
          local key value ordinal
          [[ ${view[flags]} != *failover_in_progress* ]] || return 1
          [[ $(</etc/redis-members/count) == "$members" ]] || return 0
          [[ ${view[num-other-sentinels]} -ge $members ]] || return 1
          while read -r key && read -r value; do
            [[ $key != name ]] || ordinal=$((10#$value))
            [[ $key != flags || $value != *s_down* || $ordinal -lt $members ]] || return 0
          done < <(ask 127.0.0.1 26379 sentinel sentinels "$group")
          return 1
        }
        announce() {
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
        trap 'kill $sentinel; wait; exit 143' TERM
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
      env:
      - name: REDIS_DOWN_AFTER_MS
        value: "5000"
      - name: REDIS_USERNAME
        valueFrom:
          secretKeyRef:
            key: username
            name: cache-redis-credentials
      - name: REDIS_PASSWORD
        valueFrom:
          secretKeyRef:
            key: password
            name: cache-redis-credentials
      - name: REDISCLI_AUTH
        valueFrom:
          secretKeyRef:
            key: admin-password
            name: cache-redis-internal
      image: redis:7.0
      name: redis-sentinel
      readinessProbe:
        failureThreshold: 3
        periodSeconds: 3
        tcpSocket:
          port: 26379
        timeoutSeconds: 5
      resources:
        requests:
          cpu: 100m
      securityContext:
        allowPrivilegeEscalation: false
        capabilities:
          drop:
          - ALL
      volumeMounts:
      - mountPath: /etc/redis-members
        name: redis-members
        readOnly: true
    securityContext:
      fsGroup: 999
      fsGroupChangePolicy: OnRootMismatch
      runAsGroup: 999
      runAsNonRoot: true
      runAsUser: 999
      seccompProfile:
        type: RuntimeDefault
    volumes:
    - configMap:
        name: cache-redis-members
      name: redis-members
Update: ""
Username: default
