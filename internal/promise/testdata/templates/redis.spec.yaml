apiVersion: ballast.dev/v1alpha1
kind: Cluster
metadata:
  name: cache
spec:
  terminationPolicy: Delete
  components:
  - name: redis
    image: 10.77.0.1:5000/lab/redis:7.0
    replicas: 3
    storage: 1Gi
    resources:
      limits: {memory: 128Mi}
    ports: [{name: redis, port: 6379}]
    roleLabel: {key: role, assigned: true}
    command: [sh, /scripts/start]
    hooks:
    - {event: Switchover, command: [sh, /scripts/switchover], deadline: 2m}
    files:
    - path: /conf/redis.conf
      content: |
        dir /data
        appendonly yes
        appendfsync always
        protected-mode no
        repl-diskless-sync-delay 0
    - path: /scripts/start
      content: |
        set -- /conf/redis.conf --replica-announce-ip "$BALLAST_POD.$BALLAST_DOMAIN"
        if [ "$BALLAST_POD" != "$BALLAST_PRIMARY" ]; then
          set -- "$@" --replicaof "$BALLAST_PRIMARY_HOST" 6379
        elif [ ! -d /data/appendonlydir ]; then
          for host in $(echo "$BALLAST_HOSTS" | tr , ' '); do
            if timeout 5 redis-cli -h "$host" info keyspace 2>/dev/null | grep -q ^db; then
              echo "this volume is blank, and $host has keys: stop the cluster, and ask to start from that member"
              exit 1
            fi
          done
        fi
        exec redis-server "$@"
    - path: /scripts/ready
      content: |
        [ "$(redis-cli ping)" = PONG ] && redis-cli info replication | grep -Eq '^(role:master|master_link_status:up)'
    - path: /scripts/switchover
      content: |
        says() { redis-cli -h "$1" info replication | grep -q "^$2"; }

        if ! says "$BALLAST_SUCCESSOR_HOST" role:master; then
          redis-cli -h "$BALLAST_MEMBER_HOST" failover to "$BALLAST_SUCCESSOR_HOST" 6379 timeout 10000
          while says "$BALLAST_MEMBER_HOST" 'master_failover_state:\(waiting\|failover\)'; do sleep 0.1; done
          says "$BALLAST_SUCCESSOR_HOST" role:master || exit 1
        fi

        for host in $(echo "$BALLAST_HOSTS" | tr , ' '); do
          [ "$host" = "$BALLAST_SUCCESSOR_HOST" ] || timeout 5 redis-cli -h "$host" replicaof "$BALLAST_SUCCESSOR_HOST" 6379
        done
        exit 0
    template:
      spec:
        securityContext:
          runAsNonRoot: true
          runAsUser: 999
          fsGroup: 999
          seccompProfile: {type: RuntimeDefault}
        containers:
        - name: redis
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          readinessProbe:
            exec: {command: [sh, /scripts/ready]}
            periodSeconds: 3
            timeoutSeconds: 3
