apiVersion: ballast.dev/v1alpha1
kind: Cluster
metadata:
  name: pulsar
spec:
  terminationPolicy: Delete
  components:
  - name: zookeeper
    engine: zookeeper
    image: 10.77.0.1:5000/lab/zookeeper:3.8.0
    replicas: 3
    storage: 1Gi
    parameters: {heap: 64Mi}
    hooks:
    - event: AfterCreate # the bookies and the broker wait for it
      image: &pulsar 10.77.0.1:5000/lab/pulsar:4.0
      command:
      - java
      - org.apache.pulsar.PulsarClusterMetadataSetup
      - --cluster=$(BALLAST_CLUSTER)
      - --metadata-store=zk:$(BALLAST_ADDRESS)
      - --configuration-metadata-store=zk:$(BALLAST_ADDRESS)
      - --web-service-url=http://$(BALLAST_CLUSTER)-broker:8080
      - --broker-service-url=pulsar://$(BALLAST_CLUSTER)-broker:6650
      env: &java
      - {name: CLASSPATH, value: /pulsar/lib/*}
      - name: JDK_JAVA_OPTIONS
        value: >-
          -Xmx192m -XX:MaxDirectMemorySize=192m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:+ExitOnOutOfMemoryError
          -Dlog4j2.level=INFO -Dsun.net.inetaddr.ttl=1 -Dio.netty.tryReflectionSetAccessible=true
          --add-opens=java.base/java.io=ALL-UNNAMED --add-opens=java.base/java.lang=ALL-UNNAMED
          --add-opens=java.base/java.nio=ALL-UNNAMED --add-opens=java.base/java.util.zip=ALL-UNNAMED
          --add-opens=java.base/jdk.internal.misc=ALL-UNNAMED --add-opens=java.base/jdk.internal.platform=ALL-UNNAMED
          --add-opens=java.base/sun.net=ALL-UNNAMED --add-opens=java.management/sun.management=ALL-UNNAMED

  - name: bookies
    dependsOn: [zookeeper]
    image: *pulsar
    replicas: 3
    command: [java, org.apache.bookkeeper.server.Main, --conf, /conf/bookkeeper.conf]
    env: *java
    ports: [{name: bookie, port: 3181}]
    volumes:
    - {name: journal, size: 1Gi}
    - {name: ledgers, size: 1Gi}
    hooks:
    - event: AfterLeave
      command: [java, org.apache.bookkeeper.bookie.BookieShell, -conf, /conf/bookkeeper.conf,
        decommissionbookie, -bookieid, "$(BALLAST_MEMBER_HOST):3181"]
      deadline: 1h
    files: &bookkeeper
    - path: /conf/bookkeeper.conf
      content: |
        metadataServiceUri=zk+hierarchical://$(BALLAST_ZOOKEEPER_ADDRESS)/ledgers
        zkTimeout=30000
        advertisedAddress=${env:BALLAST_POD}.$(BALLAST_DOMAIN)
        journalDirectories=/journal
        journalMaxSizeMB=64
        ledgerDirectories=/ledgers
        ledgerStorageClass=org.apache.bookkeeper.bookie.storage.ldb.DbLedgerStorage
        logSizeLimit=67108864
        dbStorage_writeCacheMaxSizeMb=16
        dbStorage_readAheadCacheMaxSizeMb=16
        dbStorage_rocksDB_blockCacheSize=8388608
        lostBookieRecoveryDelay=300
        httpServerEnabled=true
        httpServerPort=8000
        httpServerClass=org.apache.bookkeeper.http.vertx.VertxHttpServer
    template:
      spec:
        securityContext: &pod {runAsNonRoot: true, runAsUser: 10000, fsGroup: 10000, seccompProfile: {type: RuntimeDefault}}
        containers:
        - name: bookies
          securityContext: &container {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          readinessProbe: {httpGet: {path: /api/v1/bookie/is_ready, port: 8000}, periodSeconds: 5, timeoutSeconds: 10}

  - name: broker
    dependsOn: [zookeeper]
    stopBefore: [bookies] # it starts without them, but needs them to close its ledgers
    image: *pulsar
    command: [java, org.apache.pulsar.PulsarBrokerStarter, --broker-conf, /conf/broker.conf]
    env: *java
    ports: &ports [{name: pulsar, port: 6650}, {name: http, port: 8080}]
    files:
    - path: /conf/broker.conf
      content: |
        clusterName=$(BALLAST_CLUSTER)
        metadataStoreUrl=zk:$(BALLAST_ZOOKEEPER_ADDRESS)
        brokerServicePort=6650
        webServicePort=8080
        managedLedgerDefaultEnsembleSize=2
        managedLedgerDefaultWriteQuorum=2
        managedLedgerDefaultAckQuorum=2
        managedLedgerCacheSizeMB=16
        systemTopicEnabled=false
        topicLevelPoliciesEnabled=false
    template:
      spec:
        securityContext: *pod
        containers:
        - name: broker
          securityContext: *container
          readinessProbe: {httpGet: {path: /admin/v2/brokers/ready, port: 8080}, periodSeconds: 5, timeoutSeconds: 10}

  - name: proxy
    dependsOn: [broker, bookies]
    image: *pulsar
    command: [java, org.apache.pulsar.proxy.server.ProxyServiceStarter, --config, /conf/proxy.conf]
    env: *java
    ports: *ports
    files:
    - path: /conf/proxy.conf
      content: |
        clusterName=$(BALLAST_CLUSTER)
        brokerServiceURL=pulsar://$(BALLAST_BROKER_ADDRESS)
        brokerWebServiceURL=http://$(BALLAST_BROKER_HOST):$(BALLAST_BROKER_PORT_HTTP)
        servicePort=6650
        webServicePort=8080
    template:
      spec:
        securityContext: *pod
        containers:
        - name: proxy
          securityContext: *container
          readinessProbe: {tcpSocket: {port: 6650}, periodSeconds: 5, timeoutSeconds: 10}

  - name: bookies-recovery
    dependsOn: [zookeeper, bookies]
    image: *pulsar
    command: [java, org.apache.bookkeeper.replication.AutoRecoveryMain, --conf, /conf/bookkeeper.conf]
    env: *java
    files: *bookkeeper
    template:
      spec:
        securityContext: *pod
        initContainers:
        - name: check-bookies # it gets the files, and so ZooKeeper's address, without a mount of its own
          image: *pulsar
          command: [java, org.apache.bookkeeper.bookie.BookieShell, -conf, /conf/bookkeeper.conf, whatisinstanceid]
          env: *java
          securityContext: *container
        containers:
        - name: bookies-recovery
          securityContext: *container
          readinessProbe: {httpGet: {path: /heartbeat, port: 8000}, periodSeconds: 5, timeoutSeconds: 10}
