apiVersion: ballast.dev/v1alpha1
kind: Cluster
metadata:
  name: shop
spec:
  terminationPolicy: Delete
  progressDeadline: 2m
  components:
  - name: postgres
    engine: patroni
    image: patroni:1
    replicas: 3
    storage: 1Gi
  - name: web
    image: web:1
    replicas: 2
    storage: 512Mi
    dependsOn: [postgres]
    files:
    - path: /etc/web.conf
      content: |
        listen 80
        workers 2
        log info
