--- # shop-postgres
metadata:
  annotations:
    ballast.dev/common: example.com/cost-centre;;00000000
    ballast.dev/repository: bee18667f54da8f3
    ballast.dev/revision: 84a18fafdba1db03
    ballast.dev/tls: Required
  labels:
    ballast.dev/cluster: shop
    ballast.dev/component: postgres
    cluster-name: shop-postgres
    example.com/cost-centre: "4711"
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
        -c ''(sleep 2; rm -f /tmp/began-empty) \u0026''"},"ctl":{"cacert":"/etc/ballast/tls/ca.crt","certfile":"/etc/ballast/tls/tls.crt","insecure":true,"keyfile":"/etc/ballast/tls/tls.key"},"kubernetes":{"labels":{"ballast.dev/cluster":"shop","ballast.dev/component":"postgres"},"leader_label_value":"master","role_label":"role","scope_label":"cluster-name","standby_leader_label_value":"master"},"postgresql":{"listen":"*:5432","parameters":{"archive_mode":"on","ssl":"on","ssl_cert_file":"/etc/ballast/tls/tls.crt","ssl_key_file":"/etc/ballast/tls/tls.key","unix_socket_directories":"/tmp"},"pg_hba":["hostnossl
        all all all reject","hostnossl replication all all reject","local all all
        trust","local replication all trust","host all all all scram-sha-256","host
        replication replicator all scram-sha-256"],"pgpass":"/tmp/pgpass","use_unix_socket":true,"use_unix_socket_repl":true},"restapi":{"certfile":"/etc/ballast/tls/tls.crt","keyfile":"/etc/ballast/tls/tls.key","listen":"*:8008"},"scope":"shop-postgres"}'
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
    - name: PATRONI_SUPERUSER_SSLMODE
      value: verify-ca
    - name: PATRONI_SUPERUSER_SSLROOTCERT
      value: /etc/ballast/tls/ca.crt
    - name: PATRONI_REPLICATION_SSLMODE
      value: verify-ca
    - name: PATRONI_REPLICATION_SSLROOTCERT
      value: /etc/ballast/tls/ca.crt
    - name: BALLAST_REPOSITORY
      value: /var/lib/ballast/repository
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
        scheme: HTTPS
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
    - mountPath: /etc/ballast/tls
      name: ballast-tls
      readOnly: true
    - mountPath: /var/lib/ballast/repository
      name: ballast-repository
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
          name: shop-postgres-member-certificate
      - secret:
          items:
          - key: ca.crt
            path: ca.crt
          name: shop-postgres-ca
  - name: ballast-repository
    persistentVolumeClaim:
      claimName: backups
--- # shop-pooler
metadata:
  annotations:
    ballast.dev/common: example.com/cost-centre;;00000000
    ballast.dev/dependencies: e697c2eef8c6c429
    ballast.dev/revision: 076bb60bd3aee53a
  labels:
    ballast.dev/cluster: shop
    ballast.dev/component: pooler
    example.com/cost-centre: "4711"
spec:
  affinity:
    podAntiAffinity:
      preferredDuringSchedulingIgnoredDuringExecution:
      - podAffinityTerm:
          labelSelector:
            matchLabels:
              ballast.dev/cluster: shop
              ballast.dev/component: pooler
          topologyKey: kubernetes.io/hostname
        weight: 100
  automountServiceAccountToken: false
  containers:
  - command:
    - sh
    - -c
    - |
      host=$$BALLAST_POSTGRES_HOST port=$${BALLAST_POSTGRES_PORT:-5432} ca=$$BALLAST_POSTGRES_CA_FILE
      trap 'exit 143' TERM
      cd /run/pgbouncer && rm -f ./* || exit
      login=/etc/ballast/login
      read_login() {
        user=$$(cat $$login/username) password=$$(cat $$login/password)
        entry ballast_pooler_admin "$$BALLAST_PGBOUNCER_PASSWORD" >users.new
        entry "$$user" "$$password" >>users.new
        mv users.new users
      }
      entry() { printf '"%s" "%s"\n' "$$(printf %s "$$1" | sed 's/"/""/g')" "$$(printf %s "$$2" | sed 's/"/""/g')"; }
      reach() {
        PGHOST=$$host PGPORT=$$port PGUSER=$$(cat $$login/username) PGPASSWORD=$$(cat $$login/password) PGCONNECT_TIMEOUT=2 \
          psql -Xqw -d "dbname=postgres target_session_attrs=$$1" -c ''
      }
      until reach any; do sleep 1; done
      read_login
      {
        printf '%s\n' '[databases]' "* = host=$$host port=$$port" '[pgbouncer]' "auth_user = $$user"
        if [ -n "$$ca" ]; then printf '%s\n' 'server_tls_sslmode = verify-full' "server_tls_ca_file = $$ca"; else echo 'server_tls_sslmode = prefer'; fi
        printf '%s\n' "$$BALLAST_PGBOUNCER_CONFIG"
      } >pgbouncer.ini
      [ -z "$$ca" ] || export PGSSLMODE=verify-full PGSSLROOTCERT="$$ca"
      hold() {
        sleep 8 &
        timer=$$!
        while kill -0 $$timer 2>/dev/null && [ ! -e routed.$$1 ]; do
          [ ! -e released.$$1 ] || { reach read-write 2>/dev/null && : >routed.$$1; } &
          sleep 0.1
        done
        kill -USR2 $$server
      }
      mkfifo log
      pgbouncer pgbouncer.ini 2>log &
      server=$$! holds=0
      while sleep 1; do
        if [ $$login/password -nt users ]; then read_login && kill -HUP $$server; fi
      done &
      relay() {
        while IFS= read -r line; do
          printf '%s\n' "$$line"
          case $$line in
          *' LOG PAUSE command issued')
            [ ! -e holding ] || kill $$holder 2>/dev/null
            rm -f released.* routed.*
            holds=$$((holds + 1))
            : >holding
            { hold $$holds; rm -f holding; } &
            holder=$$!
            ;;
          *' LOG RECONNECT command issued') : >released.$$holds ;;
          esac
        done
      }
      trap '{ sleep 2; kill -INT $$server; } &' TERM
      { relay; relay; } <log
      wait $$server
    env:
    - name: BALLAST_POSTGRES_CA_FILE
      value: /etc/ballast/ca/postgres/ca.crt
    - name: BALLAST_POD
      valueFrom:
        fieldRef:
          apiVersion: v1
          fieldPath: metadata.name
    - name: BALLAST_PGBOUNCER_CONFIG
      value: "admin_users = ballast_pooler_admin\nauth_file = /run/pgbouncer/users\nauth_query
        = SELECT usename, CASE WHEN valuntil OPERATOR(pg_catalog.<) pg_catalog.now()
        THEN NULL ELSE passwd END FROM pg_catalog.pg_shadow WHERE usename OPERATOR(pg_catalog.=)
        $$1\nauth_type = scram-sha-256\nignore_startup_parameters = extra_float_digits\nlisten_addr
        = *\nlisten_port = 5432\nlog_connections = 0\nlog_disconnections = 0\nmax_client_conn
        = 1000\npool_mode = transaction\nserver_login_retry = 1\nunix_socket_dir = "
    - name: BALLAST_PGBOUNCER_PASSWORD
      valueFrom:
        secretKeyRef:
          key: admin-password
          name: shop-pooler-internal
    envFrom:
    - configMapRef:
        name: shop-pooler-wiring
    image: 10.77.0.1:5000/lab/pgbouncer:1.18
    name: pooler
    ports:
    - containerPort: 5432
      name: postgres
      protocol: TCP
    readinessProbe:
      failureThreshold: 3
      periodSeconds: 2
      tcpSocket:
        port: 5432
      timeoutSeconds: 5
    resources: {}
    securityContext:
      allowPrivilegeEscalation: false
      capabilities:
        drop:
        - ALL
    volumeMounts:
    - mountPath: /etc/ballast/login
      name: pgbouncer-login
      readOnly: true
    - mountPath: /run/pgbouncer
      name: pgbouncer-run
    - mountPath: /etc/ballast/ca/postgres
      name: ballast-ca-a942b37ccfaf5a81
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
  - name: pgbouncer-login
    secret:
      defaultMode: 288
      items:
      - key: username
        path: username
      - key: password
        path: password
      secretName: shop-postgres-credentials
  - emptyDir:
      medium: Memory
    name: pgbouncer-run
  - name: ballast-ca-a942b37ccfaf5a81
    projected:
      sources:
      - secret:
          name: shop-postgres-ca
