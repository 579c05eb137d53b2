# Redis, backed up by hooks onto the PVC backups, which must exist.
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
    backup:
      repository: {claimName: backups}
      schedule: "0 * * * *"
      keep: 2
      test:
        schedule: "@daily"
        command: [redis-check-aof, /data/appendonlydir/appendonly.aof.manifest]
    hooks:
    - event: Backup
      command: [sh, -c, 'redis-cli --user ballast -h "$BALLAST_MEMBER_HOST" --rdb "$BALLAST_BACKUP_DIR/dump.rdb"']
    - event: Restore # the dump becomes the base of the append-only file
      command:
      - sh
      - -ec
      - |
        mkdir -p /data/appendonlydir && cd /data/appendonlydir
        cp "$BALLAST_BACKUP_DIR/dump.rdb" appendonly.aof.1.base.rdb
        echo 'file appendonly.aof.1.base.rdb seq 1 type b' >appendonly.aof.manifest
        sync . *
