apiVersion: ballast.dev/v1alpha1
kind: Cluster
metadata:
  name: safe
spec:
  components:
  - {name: zookeeper, engine: zookeeper, image: "lab/zookeeper:3.8.0", replicas: 3, storage: 1Gi, tls: {}}
  - {name: minio, engine: minio, image: "lab/minio:2025.01", replicas: 4, storage: 1Gi, tls: {}}
  - {name: redis, engine: redis, image: "lab/redis-sentinel:7.0", replicas: 3, storage: 1Gi, tls: {allowPlain: true}}
  - {name: generic, image: "busybox:1.35", dependsOn: [zookeeper], tls: {secret: mine}}
