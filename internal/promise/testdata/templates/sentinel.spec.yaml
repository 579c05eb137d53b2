# A Redis primary with two replicas, and a Sentinel beside each. The password is in the Secret cache-redis-credentials.
apiVersion: ballast.dev/v1alpha1
kind: Cluster
metadata:
  name: cache
spec:
  terminationPolicy: Delete
  components:
  - name: redis
    engine: redis
    image: 10.77.0.1:5000/lab/redis-sentinel:7.0
    replicas: 3
    storage: 1Gi
    resources:
      requests: {cpu: 100m}
      limits: {memory: 256Mi}
