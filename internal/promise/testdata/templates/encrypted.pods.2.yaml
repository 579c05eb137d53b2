--- # safe-zookeeper
metadata:
  annotations:
    ballast.dev/revision: e1783b331ba85bd3
    ballast.dev/tls: Required
  labels:
    ballast.dev/cluster: safe
    ballast.dev/component: zookeeper
spec:
  affinity:
    podAntiAffinity:
      preferredDuringSchedulingIgnoredDuringExecution:
      - podAffinityTerm:
          labelSelector:
            matchLabels:
              ballast.dev/cluster: safe
              ballast.dev/component: zookeeper
          topologyKey: kubernetes.io/hostname
        weight: 100
  automountServiceAccountToken: false
  containers:
  - command:
    - bash
    - -c
    - |
      set -eo pipefail
      trap 'exit 143' TERM
      mkdir -p /data/conf
      cd /data/conf
      id=$((${BALLAST_POD##*-} + 1))
      echo "$id" >../myid
      members=
      [ ! -e zoo.cfg ] || members=$(sed -n 's/^dynamicConfigFile=//p' zoo.cfg)
      if [[ $members != *.dynamic.* ]] || ! grep -qs "^server\.$id=" "$members"; then
        role=observer
        if [[ $ZK_NEW_ENSEMBLE == true && $members != *.dynamic.* ]]; then
          role=participant
          touch ../initialize
        fi
        members=$PWD/seed
        sed "/^server\.$id=/d" <<<"$ZK_SERVERS" >"$members"
        echo "server.$id=$BALLAST_POD.$ZK_DOMAIN:2888:3888:$role;0.0.0.0:2181" >>"$members"
      fi
      if grep -qF ';0.0.0.0:2181' "$members"; then
        sed 's/;0.0.0.0:2181$//' "$members" >members.new
        sync members.new
        mv members.new "$members"
      fi
      (umask 077 && { cat "$BALLAST_KEY_FILE" && echo && cat "$BALLAST_CERT_FILE"; } >/dev/shm/keystore.pem)
      sum=$(printf 'super:%s' "$ZK_SUPER_PASSWORD" | sha1sum | sed 's/ .*//; s/../\\x&/g')
      digest=$(printf '%b' "$sum" | base64)
      unset ZK_SUPER_PASSWORD
      printf '%s\n' "$ZK_CONFIG" "dynamicConfigFile=$members" "DigestAuthenticationProvider.superDigest=super:$digest" >zoo.cfg.new
      sync zoo.cfg.new
      mv zoo.cfg.new zoo.cfg
      if [ -z "$ZK_CLASSPATH" ]; then
        ZK_CLASSPATH=/usr/share/java/zookeeper.jar:/usr/share/java/slf4j-simple.jar
        for lib in /apache-zookeeper-*-bin/lib; do
          [ ! -d "$lib" ] || ZK_CLASSPATH="$lib/*:/conf"
        done
      fi
      for lib in codec resolver transport-native-unix-common; do ZK_CLASSPATH+=:/usr/share/java/netty-$lib.jar; done
      printf 'networkaddress.cache.%s=0\n' ttl negative.ttl >java.security
      exec java "-Xmx$ZK_HEAP" -XX:+ExitOnOutOfMemoryError "-Djava.security.properties=$PWD/java.security" \
        -Dorg.slf4j.simpleLogger.showDateTime=true -Dorg.slf4j.simpleLogger.dateTimeFormat=HH:mm:ss.SSS \
        -Dorg.slf4j.simpleLogger.log.org.apache.zookeeper.server.NIOServerCnxn=warn \
        -cp "$ZK_CLASSPATH" org.apache.zookeeper.server.quorum.QuorumPeerMain "$PWD/zoo.cfg"
    env:
    - name: BALLAST_CA_FILE
      value: /etc/ballast/tls/ca.crt
    - name: BALLAST_CERT_FILE
      value: /etc/ballast/tls/tls.crt
    - name: BALLAST_KEY_FILE
      value: /etc/ballast/tls/tls.key
    - name: BALLAST_POD
      valueFrom:
        fieldRef:
          apiVersion: v1
          fieldPath: metadata.name
    - name: ZK_DOMAIN
      value: safe-zookeeper-headless
    - name: ZK_CONFIG
      value: |-
        4lw.commands.whitelist=conf,mntr,ruok,srvr
        admin.enableServer=false
        autopurge.purgeInterval=1
        clientPort=2181
        clientPortAddress=127.0.0.1
        cnxTimeout=2000
        dataDir=/data
        db.autocreate=false
        fastleader.maxNotificationInterval=1000
        initLimit=10
        leader.maxTimeToWaitForEpoch=3000
        leaderConnectDelayDuringRetryMs=1000
        portUnification=false
        quorumListenOnAllIPs=true
        reconfigEnabled=true
        secureClientPort=2281
        serverCnxnFactory=org.apache.zookeeper.server.NettyServerCnxnFactory
        ssl.clientAuth=none
        ssl.hostnameVerification=false
        ssl.keyStore.location=/dev/shm/keystore.pem
        ssl.keyStore.type=PEM
        ssl.quorum.hostnameVerification=false
        ssl.quorum.keyStore.location=/dev/shm/keystore.pem
        ssl.quorum.keyStore.type=PEM
        ssl.quorum.trustStore.location=/etc/ballast/tls/ca.crt
        ssl.quorum.trustStore.type=PEM
        ssl.trustStore.location=/etc/ballast/tls/ca.crt
        ssl.trustStore.type=PEM
        sslQuorum=true
        standaloneEnabled=false
        syncLimit=5
        tickTime=2000
    - name: ZK_CLASSPATH
    - name: ZK_HEAP
      value: 256m
    - name: ZK_SUPER_PASSWORD
      valueFrom:
        secretKeyRef:
          key: super-password
          name: safe-zookeeper-internal
    envFrom:
    - configMapRef:
        name: safe-zookeeper-wiring
    - configMapRef:
        name: safe-zookeeper-ensemble
    image: lab/zookeeper:3.8.0
    name: zookeeper
    ports:
    - containerPort: 2181
      name: client
      protocol: TCP
    - containerPort: 2888
      name: quorum
      protocol: TCP
    - containerPort: 3888
      name: election
      protocol: TCP
    - containerPort: 2281
      name: client-tls
      protocol: TCP
    readinessProbe:
      exec:
        command:
        - bash
        - -c
        - 'exec 3<>/dev/tcp/127.0.0.1/2181 && printf srvr >&3 && read -rd '''' answer
          <&3; [[ $answer == *''Mode: ''* ]]'
      failureThreshold: 3
      periodSeconds: 3
      timeoutSeconds: 5
    resources: {}
    securityContext:
      allowPrivilegeEscalation: false
      capabilities:
        drop:
        - ALL
    volumeMounts:
    - mountPath: /etc/hosts
      name: data
      readOnly: true
      subPath: hosts
    - mountPath: /data
      name: data
    - mountPath: /etc/ballast/tls
      name: ballast-tls
      readOnly: true
  enableServiceLinks: false
  initContainers:
  - command:
    - bash
    - -c
    - '{ cat /etc/hosts && printf ''\n%s %s\n'' "$ZK_ADDRESS" "$BALLAST_POD.$ZK_DOMAIN";
      } >/data/hosts'
    env:
    - name: BALLAST_CA_FILE
      value: /etc/ballast/tls/ca.crt
    - name: BALLAST_CERT_FILE
      value: /etc/ballast/tls/tls.crt
    - name: BALLAST_KEY_FILE
      value: /etc/ballast/tls/tls.key
    - name: BALLAST_POD
      valueFrom:
        fieldRef:
          apiVersion: v1
          fieldPath: metadata.name
    - name: ZK_DOMAIN
      value: safe-zookeeper-headless
    - name: ZK_ADDRESS
      valueFrom:
        fieldRef:
          apiVersion: v1
          fieldPath: status.podIP
    envFrom:
    - configMapRef:
        name: safe-zookeeper-wiring
    image: lab/zookeeper:3.8.0
    name: zookeeper-hosts
    resources: {}
    securityContext:
      allowPrivilegeEscalation: false
      capabilities:
        drop:
        - ALL
    volumeMounts:
    - mountPath: /data
      name: data
    - mountPath: /etc/ballast/tls
      name: ballast-tls
      readOnly: true
  securityContext:
    fsGroup: 1000
    fsGroupChangePolicy: OnRootMismatch
    runAsGroup: 1000
    runAsNonRoot: true
    runAsUser: 1000
    seccompProfile:
      type: RuntimeDefault
  volumes:
  - name: ballast-tls
    projected:
      defaultMode: 288
      sources:
      - secret:
          items:
          - key: tls.crt
            path: tls.crt
          - key: tls.key
            path: tls.key
          name: safe-zookeeper-member-certificate
      - secret:
          items:
          - key: ca.crt
            path: ca.crt
          name: safe-zookeeper-ca
--- # safe-minio
metadata:
  annotations:
    ballast.dev/compatible: 97d78c4d4cfe1c48
    ballast.dev/revision: 925b8b01c5f567e6
    ballast.dev/tls: Required
  labels:
    ballast.dev/cluster: safe
    ballast.dev/component: minio
spec:
  affinity:
    podAntiAffinity:
      preferredDuringSchedulingIgnoredDuringExecution:
      - podAffinityTerm:
          labelSelector:
            matchLabels:
              ballast.dev/cluster: safe
              ballast.dev/component: minio
          topologyKey: kubernetes.io/hostname
        weight: 100
  automountServiceAccountToken: false
  containers:
  - command:
    - minio
    - server
    - --address=:9000
    - --certs-dir=/etc/ballast/tls
    - https://safe-minio-{0...3}.safe-minio-headless:9000/data/drive
    env:
    - name: BALLAST_CA_FILE
      value: /etc/ballast/tls/ca.crt
    - name: BALLAST_CERT_FILE
      value: /etc/ballast/tls/tls.crt
    - name: BALLAST_KEY_FILE
      value: /etc/ballast/tls/tls.key
    - name: BALLAST_POD
      valueFrom:
        fieldRef:
          apiVersion: v1
          fieldPath: metadata.name
    - name: MINIO_ROOT_USER
      valueFrom:
        secretKeyRef:
          key: username
          name: safe-minio-credentials
    - name: MINIO_ROOT_PASSWORD
      valueFrom:
        secretKeyRef:
          key: password
          name: safe-minio-credentials
    - name: MINIO_UPDATE
      value: "off"
    - name: MINIO_BROWSER
      value: "off"
    - name: MINIO_DNS_CACHE_TTL
      value: 1s
    - name: HOME
      value: /tmp
    envFrom:
    - configMapRef:
        name: safe-minio-wiring
    image: lab/minio:2025.01
    name: minio
    ports:
    - containerPort: 9000
      name: s3
      protocol: TCP
    readinessProbe:
      failureThreshold: 3
      httpGet:
        path: /minio/health/cluster/read
        port: 9000
        scheme: HTTPS
      periodSeconds: 3
      timeoutSeconds: 10
    resources: {}
    securityContext:
      allowPrivilegeEscalation: false
      capabilities:
        drop:
        - ALL
    volumeMounts:
    - mountPath: /data
      name: data
    - mountPath: /etc/ballast/tls
      name: ballast-tls
      readOnly: true
  enableServiceLinks: false
  securityContext:
    fsGroup: 1000
    fsGroupChangePolicy: OnRootMismatch
    runAsGroup: 1000
    runAsNonRoot: true
    runAsUser: 1000
    seccompProfile:
      type: RuntimeDefault
  volumes:
  - name: ballast-tls
    projected:
      defaultMode: 288
      sources:
      - secret:
          items:
          - key: tls.crt
            path: tls.crt
          - key: tls.crt
            path: public.crt
          - key: tls.key
            path: tls.key
          - key: tls.key
            path: private.key
          name: safe-minio-member-certificate
      - secret:
          items:
          - key: ca.crt
            path: ca.crt
          - key: ca.crt
            path: CAs/ca.crt
          name: safe-minio-ca
--- # safe-redis
metadata:
  annotations:
    ballast.dev/revision: 033b734b1912ef56
    ballast.dev/tls: Offered
  labels:
    ballast.dev/cluster: safe
    ballast.dev/component: redis
spec:
  affinity:
    podAntiAffinity:
      preferredDuringSchedulingIgnoredDuringExecution:
      - podAffinityTerm:
          labelSelector:
            matchLabels:
              ballast.dev/cluster: safe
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
    - name: BALLAST_CA_FILE
      value: /etc/ballast/tls/ca.crt
    - name: BALLAST_CERT_FILE
      value: /etc/ballast/tls/tls.crt
    - name: BALLAST_KEY_FILE
      value: /etc/ballast/tls/tls.key
    - name: BALLAST_POD
      valueFrom:
        fieldRef:
          apiVersion: v1
          fieldPath: metadata.name
    - name: REDIS_DOWN_AFTER_MS
      value: "5000"
    - name: REDIS_USERNAME
      valueFrom:
        secretKeyRef:
          key: username
          name: safe-redis-credentials
    - name: REDIS_PASSWORD
      valueFrom:
        secretKeyRef:
          key: password
          name: safe-redis-credentials
    - name: REDISCLI_AUTH
      valueFrom:
        secretKeyRef:
          key: admin-password
          name: safe-redis-internal
    - name: REDIS_CONFIG
      value: |-
        appendfsync "everysec"
        appendonly "yes"
        repl-diskless-sync-delay "0"
        save ""
        tls-auth-clients "no"
        tls-ca-cert-file "/etc/ballast/tls/ca.crt"
        tls-cert-file "/etc/ballast/tls/tls.crt"
        tls-key-file "/etc/ballast/tls/tls.key"
        tls-port "6380"
    - name: REDIS_BOOTSTRAP
      valueFrom:
        configMapKeyRef:
          key: bootstrap
          name: safe-redis-members
    envFrom:
    - configMapRef:
        name: safe-redis-wiring
    image: lab/redis-sentinel:7.0
    name: redis
    ports:
    - containerPort: 6379
      name: redis
      protocol: TCP
    - containerPort: 26379
      name: sentinel
      protocol: TCP
    - containerPort: 6380
      name: redis-tls
      protocol: TCP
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
    volumeMounts:
    - mountPath: /data
      name: data
    - mountPath: /etc/ballast/tls
      name: ballast-tls
      readOnly: true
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
    - name: BALLAST_CA_FILE
      value: /etc/ballast/tls/ca.crt
    - name: BALLAST_CERT_FILE
      value: /etc/ballast/tls/tls.crt
    - name: BALLAST_KEY_FILE
      value: /etc/ballast/tls/tls.key
    - name: BALLAST_POD
      valueFrom:
        fieldRef:
          apiVersion: v1
          fieldPath: metadata.name
    - name: REDIS_DOWN_AFTER_MS
      value: "5000"
    - name: REDIS_USERNAME
      valueFrom:
        secretKeyRef:
          key: username
          name: safe-redis-credentials
    - name: REDIS_PASSWORD
      valueFrom:
        secretKeyRef:
          key: password
          name: safe-redis-credentials
    - name: REDISCLI_AUTH
      valueFrom:
        secretKeyRef:
          key: admin-password
          name: safe-redis-internal
    envFrom:
    - configMapRef:
        name: safe-redis-wiring
    image: lab/redis-sentinel:7.0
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
    - mountPath: /etc/ballast/tls
      name: ballast-tls
      readOnly: true
  enableServiceLinks: false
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
      name: safe-redis-members
    name: redis-members
  - name: ballast-tls
    projected:
      defaultMode: 288
      sources:
      - secret:
          items:
          - key: tls.crt
            path: tls.crt
          - key: tls.key
            path: tls.key
          name: safe-redis-member-certificate
      - secret:
          items:
          - key: ca.crt
            path: ca.crt
          name: safe-redis-ca
--- # safe-generic
metadata:
  annotations:
    ballast.dev/dependencies: 28816457c991868c
    ballast.dev/revision: 49dde246f4335de8
    ballast.dev/tls: Offered
  labels:
    ballast.dev/cluster: safe
    ballast.dev/component: generic
spec:
  containers:
  - env:
    - name: BALLAST_CA_FILE
      value: /etc/ballast/tls/ca.crt
    - name: BALLAST_CERT_FILE
      value: /etc/ballast/tls/tls.crt
    - name: BALLAST_KEY_FILE
      value: /etc/ballast/tls/tls.key
    - name: BALLAST_ZOOKEEPER_CA_FILE
      value: /etc/ballast/ca/zookeeper/ca.crt
    - name: BALLAST_POD
      valueFrom:
        fieldRef:
          apiVersion: v1
          fieldPath: metadata.name
    envFrom:
    - configMapRef:
        name: safe-generic-wiring
    image: busybox:1.35
    name: generic
    resources: {}
    volumeMounts:
    - mountPath: /etc/ballast/tls
      name: ballast-tls
      readOnly: true
    - mountPath: /etc/ballast/ca/zookeeper
      name: ballast-ca-456831beef3fc150
      readOnly: true
  enableServiceLinks: false
  volumes:
  - name: ballast-tls
    projected:
      sources:
      - secret:
          items:
          - key: tls.crt
            path: tls.crt
          - key: tls.key
            path: tls.key
          name: safe-generic-member-certificate
      - secret:
          items:
          - key: ca.crt
            path: ca.crt
          name: safe-generic-ca
  - name: ballast-ca-456831beef3fc150
    projected:
      sources:
      - secret:
          name: safe-zookeeper-ca
