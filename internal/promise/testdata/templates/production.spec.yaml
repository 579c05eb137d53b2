apiVersion: ballast.dev/v1alpha1
kind: Cluster
metadata:
  name: shop
spec:
  terminationPolicy: Delete
  commonMetadata:
    labels: {example.com/cost-centre: "4711"}
  components:
  - name: postgres
    engine: patroni
    image: 10.77.0.1:5000/lab/patroni:4.1.0
    replicas: 3
    storage: 1Gi
    tls: {} # a generated CA; its bundle is ca.crt in the Secret shop-postgres-ca
    backup:
      repository: {claimName: backups} # or s3: {endpoint, bucket, path, credentialsSecret, ...}
      schedule: "0 2 * * *"
      keep: 7
  - name: pooler
    engine: pgbouncer
    image: 10.77.0.1:5000/lab/pgbouncer:1.18
    replicas: 2
    dependsOn: [postgres]
