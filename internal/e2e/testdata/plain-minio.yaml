# Four MinIO members as plain manifests: something to adopt.
apiVersion: v1
kind: Secret
metadata: {name: store-minio-credentials}
stringData: {username: root, password: lab-only}
---
apiVersion: v1
kind: Service
metadata: {name: store-minio}
spec:
  selector: {app: minio}
  ports: [{port: 9000}]
---
apiVersion: v1
kind: Service
metadata: {name: peers}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app: minio}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: store-minio}
spec:
  replicas: 4
  serviceName: peers
  podManagementPolicy: Parallel
  selector: {matchLabels: {app: minio}}
  template:
    metadata:
      labels: {app: minio}
    spec:
      securityContext: {runAsUser: 1000, fsGroup: 1000}
      enableServiceLinks: false
      containers:
      - name: minio
        image: 10.77.0.1:5000/lab/minio:2025.01
        command: [minio, server, "http://store-minio-{0...3}.peers:9000/export/drive"]
        env:
        - {name: MINIO_ROOT_USER, value: root}
        - {name: MINIO_ROOT_PASSWORD, valueFrom: {secretKeyRef: {name: store-minio-credentials, key: password}}}
        - {name: MINIO_CI_CD, value: "1"}
        - {name: MINIO_DNS_CACHE_TTL, value: 1s}
        - {name: HOME, value: /tmp}
        readinessProbe: {httpGet: {path: /minio/health/cluster/read, port: 9000}, periodSeconds: 3, timeoutSeconds: 10}
        volumeMounts: [{name: export, mountPath: /export}]
  volumeClaimTemplates:
  - metadata: {name: export}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
