apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: shop
  namespace: default
  annotations: {meta.helm.sh/release-name: shop}
spec:
  replicas: 2
  serviceName: shop-pods
  selector: {matchLabels: {app: shop}}
  template:
    metadata: {labels: {app: shop}}
    spec:
      containers:
      - {name: exporter, image: "exporter:1"}
      - {name: queue, image: "queue:1", volumeMounts: [{name: spool, mountPath: /spool}]}
  volumeClaimTemplates:
  - metadata: {name: spool}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
