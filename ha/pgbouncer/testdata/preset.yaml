ConfirmsSettings: false
DataPath: ""
FixedMembers: false
HoldsClients: true
InternalKeys:
- admin-password
Objects: null
OwnEndpoints: false
Ports:
- name: postgres
  port: 5432
  protocol: TCP
ProbeInterval: 0
Quorum: 1
Refills: false
Roles:
  Key: ""
  Primary: ""
  Replica: ""
SettingsDelay: 0
SoleCopies: ""
Start: ""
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
        host=$$BALLAST_MY_DB_HOST port=$${BALLAST_MY_DB_PORT:-5432} ca=$$BALLAST_MY_DB_CA_FILE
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
      - name: BALLAST_PGBOUNCER_CONFIG
        value: "admin_users = ballast_pooler_admin\nauth_file = /run/pgbouncer/users\nauth_query
          = SELECT usename, CASE WHEN valuntil OPERATOR(pg_catalog.<) pg_catalog.now()
          THEN NULL ELSE passwd END FROM pg_catalog.pg_shadow WHERE usename OPERATOR(pg_catalog.=)
          $$1\nauth_type = scram-sha-256\nclient_tls_ca_file = /etc/ballast/tls/ca.crt\nclient_tls_cert_file
          = /etc/ballast/tls/tls.crt\nclient_tls_key_file = /etc/ballast/tls/tls.key\nclient_tls_sslmode
          = require\nignore_startup_parameters = extra_float_digits\nlisten_addr =
          *\nlisten_port = 5432\nlog_connections = 0\nlog_disconnections = 0\nmax_client_conn
          = 1000\npool_mode = transaction\nserver_login_retry = 1\nunix_socket_dir
          = "
      - name: BALLAST_PGBOUNCER_PASSWORD
        valueFrom:
          secretKeyRef:
            key: admin-password
            name: shop-pooler-internal
      image: pgbouncer:1.18
      name: pooler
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
        secretName: shop-my-db-credentials
    - emptyDir:
        medium: Memory
      name: pgbouncer-run
Update: ""
Username: ""
