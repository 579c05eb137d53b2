ConfirmsSettings: false
DataPath: /data
FixedMembers: false
HoldsClients: false
InternalKeys:
- super-password
Objects:
- apiVersion: v1
  data:
    ZK_NEW_ENSEMBLE: "true"
    ZK_SERVERS: |-
      server.1=store-zookeeper-0.store-zookeeper-headless:2888:3888:participant;0.0.0.0:2181
      server.2=store-zookeeper-1.store-zookeeper-headless:2888:3888:participant;0.0.0.0:2181
      server.3=store-zookeeper-2.store-zookeeper-headless:2888:3888:participant;0.0.0.0:2181
  kind: ConfigMap
  metadata:
    labels:
      ballast.dev/cluster: store
      ballast.dev/component: zookeeper
    name: store-zookeeper-ensemble
    namespace: prod
OwnEndpoints: false
Ports:
- name: client
  port: 2181
  protocol: TCP
ProbeInterval: 0
Quorum: 2
Refills: true
Roles:
  Key: ""
  Primary: ""
  Replica: ""
SettingsDelay: 0
SoleCopies: ""
Start: Together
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
                ballast.dev/cluster: store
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
        printf 'networkaddress.cache.%s=0\n' ttl negative.ttl >java.security
        exec java "-Xmx$ZK_HEAP" -XX:+ExitOnOutOfMemoryError "-Djava.security.properties=$PWD/java.security" \
          -Dorg.slf4j.simpleLogger.showDateTime=true -Dorg.slf4j.simpleLogger.dateTimeFormat=HH:mm:ss.SSS \
          -Dorg.slf4j.simpleLogger.log.org.apache.zookeeper.server.NIOServerCnxn=warn \
          -cp "$ZK_CLASSPATH" org.apache.zookeeper.server.quorum.QuorumPeerMain "$PWD/zoo.cfg"
      env:
      - name: ZK_DOMAIN
        value: store-zookeeper-headless
      - name: ZK_CONFIG
        value: |-
          4lw.commands.whitelist=conf,mntr,ruok,srvr
          admin.enableServer=false
          autopurge.purgeInterval=1
          clientPort=2181
          cnxTimeout=2000
          dataDir=/data
          db.autocreate=false
          fastleader.maxNotificationInterval=1000
          initLimit=10
          leader.maxTimeToWaitForEpoch=3000
          leaderConnectDelayDuringRetryMs=1000
          quorumListenOnAllIPs=true
          reconfigEnabled=true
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
            name: store-zookeeper-internal
      envFrom:
      - configMapRef:
          name: store-zookeeper-ensemble
      image: zookeeper:3.8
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
    initContainers:
    - command:
      - bash
      - -c
      - '{ cat /etc/hosts && printf ''\n%s %s\n'' "$ZK_ADDRESS" "$BALLAST_POD.$ZK_DOMAIN";
        } >/data/hosts'
      env:
      - name: ZK_DOMAIN
        value: store-zookeeper-headless
      - name: ZK_ADDRESS
        valueFrom:
          fieldRef:
            apiVersion: v1
            fieldPath: status.podIP
      image: zookeeper:3.8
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
    securityContext:
      fsGroup: 1000
      fsGroupChangePolicy: OnRootMismatch
      runAsGroup: 1000
      runAsNonRoot: true
      runAsUser: 1000
      seccompProfile:
        type: RuntimeDefault
Update: ""
Username: ""
