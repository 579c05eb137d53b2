--- # shop-postgres
metadata:
  annotations:
    ballast.dev/revision: ee788cd43266e067
  labels:
    ballast.dev/cluster: shop
    ballast.dev/component: postgres
    cluster-name: shop-postgres
spec:
  affinity:
    podAntiAffinity:
      preferredDuringSchedulingIgnoredDuringExecution:
      - podAffinityTerm:
          labelSelector:
            matchLabels:
              ballast.dev/cluster: shop
              ballast.dev/component: postgres
          topologyKey: kubernetes.io/hostname
        weight: 100
  containers:
  - command:
    - sh
    - -c
    - |
      trap 'exit 143' TERM
      data=$PATRONI_POSTGRESQL_DATA_DIR
      if [ -e "$data/backup_label" ] && [ ! -e "$data/global/pg_control" ] && [ ! -e "$data/postmaster.opts" ]; then
        echo "removing an interrupted clone from $data"
        rm -rf "$data"
      fi
      rm -f /tmp/began-empty
      [ -s "$data/PG_VERSION" ] || : >/tmp/began-empty
      if [ -z "$PATRONI_POSTGRESQL_BIN_DIR" ] && [ ! -s "$data/PG_VERSION" ]; then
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
      if [ -z "$PATRONI_POSTGRESQL_BIN_DIR" ]; then
        version='[1-9][0-9]'
        [ ! -s "$data/PG_VERSION" ] || read -r version <"$data/PG_VERSION"
        for dir in /usr/lib/postgresql/$version/bin; do
          [ ! -x "$dir/postgres" ] || export PATRONI_POSTGRESQL_BIN_DIR="$dir"
        done
      fi
      [ ! -d "$data" ] || chmod 0700 "$data"
      stop() {
        for _ in 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15; do
          [ -e /tmp/began-empty ] && [ -e "$data/PG_VERSION" ] && [ ! -e "$data/backup_label" ] && [ ! -e "$data/backup_label.old" ] || break
          sleep 2
        done
        kill "$!"
        wait "$!"
        exit "$?"
      }
      printf '%s\n' "$BALLAST_PATRONI_CONFIG" >/tmp/patroni.yaml || exit
      patroni /tmp/patroni.yaml &
      trap stop TERM
      wait "$!"
    env:
    - name: BALLAST_POD
      valueFrom:
        fieldRef:
          apiVersion: v1
          fieldPath: metadata.name
    - name: PATRONI_NAME
      valueFrom:
        fieldRef:
          apiVersion: v1
          fieldPath: metadata.name
    - name: PATRONI_KUBERNETES_NAMESPACE
      valueFrom:
        fieldRef:
          apiVersion: v1
          fieldPath: metadata.namespace
    - name: PATRONI_KUBERNETES_POD_IP
      valueFrom:
        fieldRef:
          apiVersion: v1
          fieldPath: status.podIP
    - name: PATRONI_POSTGRESQL_CONNECT_ADDRESS
      value: $(PATRONI_KUBERNETES_POD_IP):5432
    - name: PATRONI_RESTAPI_CONNECT_ADDRESS
      value: $(PATRONI_KUBERNETES_POD_IP):8008
    - name: PATRONI_POSTGRESQL_DATA_DIR
      value: /var/lib/postgresql/data/pgdata
    - name: PATRONI_SUPERUSER_USERNAME
      valueFrom:
        secretKeyRef:
          key: username
          name: shop-postgres-credentials
    - name: PATRONI_SUPERUSER_PASSWORD
      valueFrom:
        secretKeyRef:
          key: password
          name: shop-postgres-credentials
    - name: PATRONI_REPLICATION_USERNAME
      value: replicator
    - name: PATRONI_REPLICATION_PASSWORD
      valueFrom:
        secretKeyRef:
          key: replication-password
          name: shop-postgres-internal
    - name: PATRONI_RESTAPI_USERNAME
      value: ballast
    - name: PATRONI_RESTAPI_PASSWORD
      valueFrom:
        secretKeyRef:
          key: api-password
          name: shop-postgres-internal
    - name: BALLAST_PATRONI_CONFIG
      value: '{"bootstrap":{"dcs":{"check_timeline":true},"initdb":[{"encoding":"UTF8"},"data-checksums"],"post_bootstrap":"sh
        -c ''(sleep 2; rm -f /tmp/began-empty) \u0026''"},"kubernetes":{"labels":{"ballast.dev/cluster":"shop","ballast.dev/component":"postgres"},"leader_label_value":"master","role_label":"role","scope_label":"cluster-name","standby_leader_label_value":"master"},"postgresql":{"listen":"*:5432","parameters":{"unix_socket_directories":"/tmp"},"pg_hba":["local
        all all trust","local replication all trust","host all all all scram-sha-256","host
        replication replicator all scram-sha-256"],"pgpass":"/tmp/pgpass","use_unix_socket":true,"use_unix_socket_repl":true},"restapi":{"listen":"*:8008"},"scope":"shop-postgres"}'
    - name: PGHOST
      value: /tmp
    - name: PATRONICTL_CONFIG_FILE
      value: /tmp/patroni.yaml
    envFrom:
    - configMapRef:
        name: shop-postgres-wiring
    image: 10.77.0.1:5000/lab/patroni:3.0.2
    name: postgres
    ports:
    - containerPort: 5432
      name: postgres
      protocol: TCP
    - containerPort: 8008
      name: patroni
      protocol: TCP
    readinessProbe:
      failureThreshold: 3
      httpGet:
        path: /readiness?lag=9223372036854775807
        port: 8008
      periodSeconds: 2
      timeoutSeconds: 5
    resources:
      limits:
        memory: 512Mi
    securityContext:
      allowPrivilegeEscalation: false
      capabilities:
        drop:
        - ALL
    volumeMounts:
    - mountPath: /dev/shm
      name: patroni-shm
    - mountPath: /var/lib/postgresql/data
      name: data
  enableServiceLinks: false
  securityContext:
    fsGroup: 999
    fsGroupChangePolicy: OnRootMismatch
    runAsGroup: 999
    runAsNonRoot: true
    runAsUser: 999
    seccompProfile:
      type: RuntimeDefault
  serviceAccountName: shop-postgres
  terminationGracePeriodSeconds: 60
  volumes:
  - emptyDir:
      medium: Memory
    name: patroni-shm
