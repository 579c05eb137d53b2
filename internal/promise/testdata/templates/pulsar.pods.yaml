--- # pulsar-zookeeper
metadata:
  annotations:
    ballast.dev/revision: cbcdc36fd535ea1d
  labels:
    ballast.dev/cluster: pulsar
    ballast.dev/component: zookeeper
spec:
  affinity:
    podAntiAffinity:
      preferredDuringSchedulingIgnoredDuringExecution:
      - podAffinityTerm:
          labelSelector:
            matchLabels:
              ballast.dev/cluster: pulsar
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
    - name: BALLAST_POD
      valueFrom:
        fieldRef:
          apiVersion: v1
          fieldPath: metadata.name
    - name: ZK_DOMAIN
      value: pulsar-zookeeper-headless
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
      value: 64m
    - name: ZK_SUPER_PASSWORD
      valueFrom:
        secretKeyRef:
          key: super-password
          name: pulsar-zookeeper-internal
    envFrom:
    - configMapRef:
        name: pulsar-zookeeper-wiring
    - configMapRef:
        name: pulsar-zookeeper-ensemble
    image: 10.77.0.1:5000/lab/zookeeper:3.8.0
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
    - mountPath: /data
      name: data
  enableServiceLinks: false
  initContainers:
  - command:
    - bash
    - -c
    - '{ cat /etc/hosts && printf ''\n%s %s\n'' "$ZK_ADDRESS" "$BALLAST_POD.$ZK_DOMAIN";
      } >/data/hosts'
    env:
    - name: BALLAST_POD
      valueFrom:
        fieldRef:
          apiVersion: v1
          fieldPath: metadata.name
    - name: ZK_DOMAIN
      value: pulsar-zookeeper-headless
    - name: ZK_ADDRESS
      valueFrom:
        fieldRef:
          apiVersion: v1
          fieldPath: status.podIP
    envFrom:
    - configMapRef:
        name: pulsar-zookeeper-wiring
    image: 10.77.0.1:5000/lab/zookeeper:3.8.0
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
--- # pulsar-bookies
metadata:
  annotations:
    ballast.dev/dependencies: a9336abe1692cb3d
    ballast.dev/revision: 2ff10f5e44fa78dc
  labels:
    ballast.dev/cluster: pulsar
    ballast.dev/component: bookies
spec:
  containers:
  - command:
    - java
    - org.apache.bookkeeper.server.Main
    - --conf
    - /conf/bookkeeper.conf
    env:
    - name: BALLAST_POD
      valueFrom:
        fieldRef:
          apiVersion: v1
          fieldPath: metadata.name
    - name: CLASSPATH
      value: /pulsar/lib/*
    - name: JDK_JAVA_OPTIONS
      value: -Xmx192m -XX:MaxDirectMemorySize=192m -XX:+UseSerialGC -XX:TieredStopAtLevel=1
        -XX:+ExitOnOutOfMemoryError -Dlog4j2.level=INFO -Dsun.net.inetaddr.ttl=1 -Dio.netty.tryReflectionSetAccessible=true
        --add-opens=java.base/java.io=ALL-UNNAMED --add-opens=java.base/java.lang=ALL-UNNAMED
        --add-opens=java.base/java.nio=ALL-UNNAMED --add-opens=java.base/java.util.zip=ALL-UNNAMED
        --add-opens=java.base/jdk.internal.misc=ALL-UNNAMED --add-opens=java.base/jdk.internal.platform=ALL-UNNAMED
        --add-opens=java.base/sun.net=ALL-UNNAMED --add-opens=java.management/sun.management=ALL-UNNAMED
    envFrom:
    - configMapRef:
        name: pulsar-bookies-wiring
    image: 10.77.0.1:5000/lab/pulsar:4.0
    name: bookies
    ports:
    - containerPort: 3181
      name: bookie
      protocol: TCP
    readinessProbe:
      httpGet:
        path: /api/v1/bookie/is_ready
        port: 8000
      periodSeconds: 5
      timeoutSeconds: 10
    resources: {}
    securityContext:
      allowPrivilegeEscalation: false
      capabilities:
        drop:
        - ALL
    volumeMounts:
    - mountPath: /journal
      name: journal
    - mountPath: /ledgers
      name: ledgers
    - mountPath: /conf/bookkeeper.conf
      name: ballast-files
      readOnly: true
      subPath: fe7b82537a706022
  enableServiceLinks: false
  securityContext:
    fsGroup: 10000
    runAsNonRoot: true
    runAsUser: 10000
    seccompProfile:
      type: RuntimeDefault
  volumes:
  - configMap:
      name: pulsar-bookies-files-3fa5c48012
    name: ballast-files
--- # pulsar-broker
metadata:
  annotations:
    ballast.dev/dependencies: a9336abe1692cb3d
    ballast.dev/revision: e8cc5a0d7c54fbb8
  labels:
    ballast.dev/cluster: pulsar
    ballast.dev/component: broker
spec:
  containers:
  - command:
    - java
    - org.apache.pulsar.PulsarBrokerStarter
    - --broker-conf
    - /conf/broker.conf
    env:
    - name: BALLAST_POD
      valueFrom:
        fieldRef:
          apiVersion: v1
          fieldPath: metadata.name
    - name: CLASSPATH
      value: /pulsar/lib/*
    - name: JDK_JAVA_OPTIONS
      value: -Xmx192m -XX:MaxDirectMemorySize=192m -XX:+UseSerialGC -XX:TieredStopAtLevel=1
        -XX:+ExitOnOutOfMemoryError -Dlog4j2.level=INFO -Dsun.net.inetaddr.ttl=1 -Dio.netty.tryReflectionSetAccessible=true
        --add-opens=java.base/java.io=ALL-UNNAMED --add-opens=java.base/java.lang=ALL-UNNAMED
        --add-opens=java.base/java.nio=ALL-UNNAMED --add-opens=java.base/java.util.zip=ALL-UNNAMED
        --add-opens=java.base/jdk.internal.misc=ALL-UNNAMED --add-opens=java.base/jdk.internal.platform=ALL-UNNAMED
        --add-opens=java.base/sun.net=ALL-UNNAMED --add-opens=java.management/sun.management=ALL-UNNAMED
    envFrom:
    - configMapRef:
        name: pulsar-broker-wiring
    image: 10.77.0.1:5000/lab/pulsar:4.0
    name: broker
    ports:
    - containerPort: 6650
      name: pulsar
      protocol: TCP
    - containerPort: 8080
      name: http
      protocol: TCP
    readinessProbe:
      httpGet:
        path: /admin/v2/brokers/ready
        port: 8080
      periodSeconds: 5
      timeoutSeconds: 10
    resources: {}
    securityContext:
      allowPrivilegeEscalation: false
      capabilities:
        drop:
        - ALL
    volumeMounts:
    - mountPath: /conf/broker.conf
      name: ballast-files
      readOnly: true
      subPath: 97b5dbaa38e1dac3
  enableServiceLinks: false
  securityContext:
    fsGroup: 10000
    runAsNonRoot: true
    runAsUser: 10000
    seccompProfile:
      type: RuntimeDefault
  volumes:
  - configMap:
      name: pulsar-broker-files-45aa8e8d49
    name: ballast-files
--- # pulsar-proxy
metadata:
  annotations:
    ballast.dev/dependencies: f256bdfd3a2e8164
    ballast.dev/revision: b74886dc5bd65b90
  labels:
    ballast.dev/cluster: pulsar
    ballast.dev/component: proxy
spec:
  containers:
  - command:
    - java
    - org.apache.pulsar.proxy.server.ProxyServiceStarter
    - --config
    - /conf/proxy.conf
    env:
    - name: BALLAST_POD
      valueFrom:
        fieldRef:
          apiVersion: v1
          fieldPath: metadata.name
    - name: CLASSPATH
      value: /pulsar/lib/*
    - name: JDK_JAVA_OPTIONS
      value: -Xmx192m -XX:MaxDirectMemorySize=192m -XX:+UseSerialGC -XX:TieredStopAtLevel=1
        -XX:+ExitOnOutOfMemoryError -Dlog4j2.level=INFO -Dsun.net.inetaddr.ttl=1 -Dio.netty.tryReflectionSetAccessible=true
        --add-opens=java.base/java.io=ALL-UNNAMED --add-opens=java.base/java.lang=ALL-UNNAMED
        --add-opens=java.base/java.nio=ALL-UNNAMED --add-opens=java.base/java.util.zip=ALL-UNNAMED
        --add-opens=java.base/jdk.internal.misc=ALL-UNNAMED --add-opens=java.base/jdk.internal.platform=ALL-UNNAMED
        --add-opens=java.base/sun.net=ALL-UNNAMED --add-opens=java.management/sun.management=ALL-UNNAMED
    envFrom:
    - configMapRef:
        name: pulsar-proxy-wiring
    image: 10.77.0.1:5000/lab/pulsar:4.0
    name: proxy
    ports:
    - containerPort: 6650
      name: pulsar
      protocol: TCP
    - containerPort: 8080
      name: http
      protocol: TCP
    readinessProbe:
      periodSeconds: 5
      tcpSocket:
        port: 6650
      timeoutSeconds: 10
    resources: {}
    securityContext:
      allowPrivilegeEscalation: false
      capabilities:
        drop:
        - ALL
    volumeMounts:
    - mountPath: /conf/proxy.conf
      name: ballast-files
      readOnly: true
      subPath: 825ee180c5c95b0a
  enableServiceLinks: false
  securityContext:
    fsGroup: 10000
    runAsNonRoot: true
    runAsUser: 10000
    seccompProfile:
      type: RuntimeDefault
  volumes:
  - configMap:
      name: pulsar-proxy-files-3cd7bb9f96
    name: ballast-files
--- # pulsar-bookies-recovery
metadata:
  annotations:
    ballast.dev/dependencies: 2c7967233a9dba23
    ballast.dev/revision: 161c8dd0cfbfe120
  labels:
    ballast.dev/cluster: pulsar
    ballast.dev/component: bookies-recovery
spec:
  containers:
  - command:
    - java
    - org.apache.bookkeeper.replication.AutoRecoveryMain
    - --conf
    - /conf/bookkeeper.conf
    env:
    - name: BALLAST_POD
      valueFrom:
        fieldRef:
          apiVersion: v1
          fieldPath: metadata.name
    - name: CLASSPATH
      value: /pulsar/lib/*
    - name: JDK_JAVA_OPTIONS
      value: -Xmx192m -XX:MaxDirectMemorySize=192m -XX:+UseSerialGC -XX:TieredStopAtLevel=1
        -XX:+ExitOnOutOfMemoryError -Dlog4j2.level=INFO -Dsun.net.inetaddr.ttl=1 -Dio.netty.tryReflectionSetAccessible=true
        --add-opens=java.base/java.io=ALL-UNNAMED --add-opens=java.base/java.lang=ALL-UNNAMED
        --add-opens=java.base/java.nio=ALL-UNNAMED --add-opens=java.base/java.util.zip=ALL-UNNAMED
        --add-opens=java.base/jdk.internal.misc=ALL-UNNAMED --add-opens=java.base/jdk.internal.platform=ALL-UNNAMED
        --add-opens=java.base/sun.net=ALL-UNNAMED --add-opens=java.management/sun.management=ALL-UNNAMED
    envFrom:
    - configMapRef:
        name: pulsar-bookies-recovery-wiring
    image: 10.77.0.1:5000/lab/pulsar:4.0
    name: bookies-recovery
    readinessProbe:
      httpGet:
        path: /heartbeat
        port: 8000
      periodSeconds: 5
      timeoutSeconds: 10
    resources: {}
    securityContext:
      allowPrivilegeEscalation: false
      capabilities:
        drop:
        - ALL
    volumeMounts:
    - mountPath: /conf/bookkeeper.conf
      name: ballast-files
      readOnly: true
      subPath: fe7b82537a706022
  enableServiceLinks: false
  initContainers:
  - command:
    - java
    - org.apache.bookkeeper.bookie.BookieShell
    - -conf
    - /conf/bookkeeper.conf
    - whatisinstanceid
    env:
    - name: BALLAST_POD
      valueFrom:
        fieldRef:
          apiVersion: v1
          fieldPath: metadata.name
    - name: CLASSPATH
      value: /pulsar/lib/*
    - name: JDK_JAVA_OPTIONS
      value: -Xmx192m -XX:MaxDirectMemorySize=192m -XX:+UseSerialGC -XX:TieredStopAtLevel=1
        -XX:+ExitOnOutOfMemoryError -Dlog4j2.level=INFO -Dsun.net.inetaddr.ttl=1 -Dio.netty.tryReflectionSetAccessible=true
        --add-opens=java.base/java.io=ALL-UNNAMED --add-opens=java.base/java.lang=ALL-UNNAMED
        --add-opens=java.base/java.nio=ALL-UNNAMED --add-opens=java.base/java.util.zip=ALL-UNNAMED
        --add-opens=java.base/jdk.internal.misc=ALL-UNNAMED --add-opens=java.base/jdk.internal.platform=ALL-UNNAMED
        --add-opens=java.base/sun.net=ALL-UNNAMED --add-opens=java.management/sun.management=ALL-UNNAMED
    envFrom:
    - configMapRef:
        name: pulsar-bookies-recovery-wiring
    image: 10.77.0.1:5000/lab/pulsar:4.0
    name: check-bookies
    resources: {}
    securityContext:
      allowPrivilegeEscalation: false
      capabilities:
        drop:
        - ALL
    volumeMounts:
    - mountPath: /conf/bookkeeper.conf
      name: ballast-files
      readOnly: true
      subPath: fe7b82537a706022
  securityContext:
    fsGroup: 10000
    runAsNonRoot: true
    runAsUser: 10000
    seccompProfile:
      type: RuntimeDefault
  volumes:
  - configMap:
      name: pulsar-bookies-recovery-files-0e0332bfb8
    name: ballast-files
