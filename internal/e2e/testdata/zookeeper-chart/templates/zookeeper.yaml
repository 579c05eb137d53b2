{{- $name := printf "%s-zookeeper" .Release.Name }}
{{- $labels := dict "app.kubernetes.io/name" "zookeeper" "app.kubernetes.io/instance" .Release.Name | toJson }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-scripts
data:
  start: |
    set -e
    mkdir -p /var/zookeeper/data
    echo $((${HOSTNAME##*-} + 1)) >/var/zookeeper/data/myid
    printf '%s\n' dataDir=/var/zookeeper/data clientPort=2181 tickTime=2000 initLimit=10 syncLimit=5 quorumListenOnAllIPs=true \
      admin.enableServer=false 4lw.commands.whitelist=srvr,mntr fastleader.maxNotificationInterval=1000 >/tmp/zoo.cfg
    id=0
    for server in $ZOO_SERVERS; do
      echo "server.$((++id))=$server.{{ $name }}-headless:2888:3888" >>/tmp/zoo.cfg
    done
    until [ "$(getent hosts "$HOSTNAME.{{ $name }}-headless" | cut -d' ' -f1)" = "$POD_IP" ]; do sleep 1; done
    printf 'networkaddress.cache.%s=0\n' ttl negative.ttl >/tmp/java.security
    exec java -Xmx128m -Djava.security.properties=/tmp/java.security -cp /usr/share/java/zookeeper.jar:/usr/share/java/slf4j-simple.jar \
      org.apache.zookeeper.server.quorum.QuorumPeerMain /tmp/zoo.cfg
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-headless
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{ $labels }}
  ports: [{name: follower, port: 2888}, {name: election, port: 3888}]
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
spec:
  selector: {{ $labels }}
  ports: [{name: client, port: 2181}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{ $labels }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  labels: {{ $labels }}
spec:
  replicas: {{ .Values.replicaCount }}
  serviceName: {{ $name }}-headless
  podManagementPolicy: Parallel
  updateStrategy: {type: RollingUpdate}
  selector:
    matchLabels: {{ $labels }}
  template:
    metadata:
      labels: {{ $labels }}
    spec:
      securityContext: {runAsUser: 1001, fsGroup: 1001}
      containers:
      - name: zookeeper
        image: {{ .Values.image }}
        command: [bash, /scripts/start]
        ports: [{name: client, containerPort: 2181}]
        env:
        - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
        - name: ZOO_SERVERS
          value: {{ range until (int .Values.replicaCount) }}{{ $name }}-{{ . }} {{ end }}
        readinessProbe:
          exec: {command: [bash, -c, 'exec 3<>/dev/tcp/127.0.0.1/2181 && printf srvr >&3 && grep -q Mode: <&3']}
          periodSeconds: 3
          timeoutSeconds: 5
        volumeMounts: [{name: data, mountPath: /var/zookeeper}, {name: scripts, mountPath: /scripts}]
      volumes:
      - name: scripts
        configMap:
          name: {{ $name }}-scripts
  volumeClaimTemplates:
  - metadata: {name: data}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
