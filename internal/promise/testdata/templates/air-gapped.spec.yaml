apiVersion: ballast.dev/v1alpha1
kind: Cluster
metadata:
  name: store
spec:
  terminationPolicy: Delete
  images:
    mirrors:
    - {from: docker.io, to: "10.77.0.1:5000"}
    allow: ["10.77.0.1:5000"]
  components:
  - name: zookeeper
    engine: zookeeper
    image: lab/zookeeper:3.8.0
    replicas: 3
    storage: 1Gi
  - name: minio
    engine: minio
    image: lab/minio:2025.01
    replicas: 4
    storage: 1Gi
    env:
    - {name: MINIO_CI_CD, value: "1"}
    template: # merged over the engine's preset, as kubectl merges a strategic patch
      spec:
        initContainers:
        - {name: helper, image: "busybox:1.35", command: ["true"]}
