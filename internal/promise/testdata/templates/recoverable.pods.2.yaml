--- # shop-postgres
metadata:
  annotations:
    ballast.dev/repository: 4410790362b15b18
    ballast.dev/revision: 8dc78b559a78a605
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
      while :; do
        pause=$$(psql -XqAt -h /tmp -d postgres -U "$PATRONI_SUPERUSER_USERNAME" 2>/dev/null <<'END'
      SELECT NOT pg_is_in_recovery() AND NOT EXISTS (SELECT FROM pg_ls_archive_statusdir() WHERE name LIKE '%.ready') AS due \gset
      \if :due
      SET synchronous_commit = local;
      SELECT txid_current() \gset
      SELECT pg_switch_wal() \gset
      \endif
      SHOW ballast.archive_interval;
      END
        )
        sleep "${pause:-5}"
      done &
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
          name: shop-login
    - name: PATRONI_SUPERUSER_PASSWORD
      valueFrom:
        secretKeyRef:
          key: password
          name: shop-login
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
        -c ''(sleep 2; rm -f /tmp/began-empty) \u0026''"},"kubernetes":{"labels":{"ballast.dev/cluster":"shop","ballast.dev/component":"postgres"},"leader_label_value":"master","role_label":"role","scope_label":"cluster-name","standby_leader_label_value":"master"},"postgresql":{"listen":"*:5432","parameters":{"archive_mode":"on","unix_socket_directories":"/tmp"},"pg_hba":["local
        all all trust","local replication all trust","host all all all scram-sha-256","host
        replication replicator all scram-sha-256"],"pgpass":"/tmp/pgpass","use_unix_socket":true,"use_unix_socket_repl":true},"restapi":{"listen":"*:8008"},"scope":"shop-postgres"}'
    - name: PGHOST
      value: /tmp
    - name: PATRONICTL_CONFIG_FILE
      value: /tmp/patroni.yaml
    - name: BALLAST_PGBACKREST
      value: |
        export PGBACKREST_CONFIG=/dev/null PGBACKREST_STANZA=db PGBACKREST_LOCK_PATH=/tmp/pgbackrest PGBACKREST_SPOOL_PATH=/tmp/pgbackrest \
          PGBACKREST_LOG_LEVEL_FILE=off PGBACKREST_LOG_TIMESTAMP=n PGBACKREST_COMPRESS_TYPE="$${PGBACKREST_COMPRESS_TYPE:-zst}"
        keys=/etc/ballast/repository
        if [ -n "$$BALLAST_REPOSITORY_BUCKET" ]; then
          export PGBACKREST_REPO1_TYPE=s3 PGBACKREST_REPO1_S3_URI_STYLE="$${PGBACKREST_REPO1_S3_URI_STYLE:-path}" \
            PGBACKREST_REPO1_S3_ENDPOINT="$$BALLAST_REPOSITORY_ENDPOINT" PGBACKREST_REPO1_S3_BUCKET="$$BALLAST_REPOSITORY_BUCKET" \
            PGBACKREST_REPO1_S3_REGION="$$BALLAST_REPOSITORY_REGION" \
            PGBACKREST_REPO1_S3_KEY="$$(cat $$keys/AWS_ACCESS_KEY_ID)" PGBACKREST_REPO1_S3_KEY_SECRET="$$(cat $$keys/AWS_SECRET_ACCESS_KEY)"
          [ ! -e $$keys/ca.crt ] || export PGBACKREST_REPO1_STORAGE_CA_FILE=$$keys/ca.crt
        fi
        if [ -n "$$BALLAST_REPOSITORY_ENCRYPTED" ]; then
          export PGBACKREST_REPO1_CIPHER_TYPE=aes-256-cbc PGBACKREST_REPO1_CIPHER_PASS="$$(cat $$keys/passphrase)"
        fi
    - name: BALLAST_REPOSITORY
      value: /databases
    - name: BALLAST_REPOSITORY_ENDPOINT
      value: s3.example.com
    - name: BALLAST_REPOSITORY_BUCKET
      value: backups
    - name: BALLAST_REPOSITORY_REGION
      value: us-east-1
    - name: BALLAST_REPOSITORY_ENCRYPTED
      value: "true"
    envFrom:
    - configMapRef:
        name: shop-postgres-wiring
    image: 10.77.0.1:5000/lab/patroni:4.1.0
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
    resources: {}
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
    - mountPath: /etc/ballast/repository
      name: ballast-repository-keys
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
  serviceAccountName: shop-postgres
  terminationGracePeriodSeconds: 60
  volumes:
  - emptyDir:
      medium: Memory
    name: patroni-shm
  - name: ballast-repository-keys
    projected:
      sources:
      - secret:
          items:
          - key: AWS_ACCESS_KEY_ID
            path: AWS_ACCESS_KEY_ID
          - key: AWS_SECRET_ACCESS_KEY
            path: AWS_SECRET_ACCESS_KEY
          name: s3-keys
          optional: true
      - secret:
          items:
          - key: ca.crt
            path: ca.crt
          name: s3-ca
          optional: true
      - secret:
          items:
          - key: passphrase
            path: passphrase
          name: backup-key
          optional: true
