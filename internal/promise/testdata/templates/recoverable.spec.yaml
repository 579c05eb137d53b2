# Encrypted backups in S3. Applied to an empty namespace, this same file brings the data back; see docs/gitops.md.
apiVersion: ballast.dev/v1alpha1
kind: Cluster
metadata:
  name: shop
spec:
  components:
  - name: postgres
    engine: patroni
    image: 10.77.0.1:5000/lab/patroni:4.1.0
    replicas: 2
    storage: 1Gi
    credentialsSecret: shop-login
    backup:
      repository:
        s3: {endpoint: "s3.example.com", bucket: backups, path: databases, credentialsSecret: s3-keys, caSecret: s3-ca}
        encryptionSecret: backup-key
      schedule: "0 2 * * Sun"
      incrementalSchedule: "0 2 * * *"
      timeZone: Europe/Berlin
      keep: 4
    restoreFrom: {ifNone: Initialize} # its own backups
