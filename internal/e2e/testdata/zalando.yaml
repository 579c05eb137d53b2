# Three Patroni members under the names, labels and policies that Zalando's operator gives them, with its ownerReferences on.
# Patroni keeps its state in Endpoints, and there is no readiness probe. The image is the lab's, and not Spilo.
# The test puts the UID of postgresql/acid-shop in place of OWNER_UID.
apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: ServiceAccount
  metadata: {name: postgres-pod}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata: {name: postgres-pod}
  rules:
  - {apiGroups: [""], resources: [endpoints], verbs: [create, get, list, patch, update, watch, delete]}
  - {apiGroups: [""], resources: [pods], verbs: [get, list, patch, update, watch]}
  - {apiGroups: [""], resources: [services], verbs: [create]}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata: {name: postgres-pod}
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: postgres-pod}
  subjects: [{kind: ServiceAccount, name: postgres-pod}]
- apiVersion: v1
  kind: Secret
  metadata:
    name: postgres.acid-shop.credentials.postgresql.acid.zalan.do
    labels: &labels {application: spilo, cluster-name: acid-shop, team: acid}
    ownerReferences: &owners [{apiVersion: acid.zalan.do/v1, kind: postgresql, name: acid-shop, uid: OWNER_UID, controller: true}]
  stringData: {username: postgres, password: lab-only}
- apiVersion: v1
  kind: Endpoints
  metadata:
    name: acid-shop
    labels: {<<: *labels, spilo-role: master}
    ownerReferences: *owners
- apiVersion: v1
  kind: Service
  metadata:
    name: acid-shop
    labels: {<<: *labels, spilo-role: master}
    ownerReferences: *owners
  spec:
    ports: [{name: postgresql, port: 5432}]
- apiVersion: v1
  kind: Service
  metadata:
    name: acid-shop-repl
    labels: {<<: *labels, spilo-role: replica}
    ownerReferences: *owners
  spec:
    selector: {application: spilo, cluster-name: acid-shop, spilo-role: replica}
    ports: [{name: postgresql, port: 5432}]
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata: {name: postgres-acid-shop-pdb, labels: *labels, ownerReferences: *owners}
  spec:
    minAvailable: 1
    selector:
      matchLabels: {application: spilo, cluster-name: acid-shop, spilo-role: master}
- apiVersion: apps/v1
  kind: StatefulSet
  metadata: {name: acid-shop, labels: *labels, ownerReferences: *owners}
  spec:
    replicas: 3
    serviceName: acid-shop
    podManagementPolicy: OrderedReady
    updateStrategy: {type: OnDelete}
    persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete, whenScaled: Retain}
    selector:
      matchLabels: {application: spilo, cluster-name: acid-shop}
    template:
      metadata: {labels: *labels}
      spec:
        serviceAccountName: postgres-pod
        terminationGracePeriodSeconds: 300
        securityContext: {runAsUser: 999, runAsGroup: 999, fsGroup: 999, fsGroupChangePolicy: OnRootMismatch}
        containers:
        - name: postgres
          image: 10.77.0.1:5000/lab/patroni:3.0.2
          command: [sh, -c, 'echo "$SPILO_CONFIGURATION" >/tmp/patroni.yaml && exec patroni /tmp/patroni.yaml']
          ports: [{containerPort: 8008}, {containerPort: 5432}]
          env:
          - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
          - {name: PATRONI_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
          - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
          - {name: PGPASSWORD_SUPERUSER, valueFrom: {secretKeyRef: {name: postgres.acid-shop.credentials.postgresql.acid.zalan.do, key: password}}}
          - name: SPILO_CONFIGURATION
            value: |
              scope: acid-shop
              kubernetes:
                namespace: $(POD_NAMESPACE)
                labels: {application: spilo}
                scope_label: cluster-name
                role_label: spilo-role
                use_endpoints: true
                pod_ip: $(POD_IP)
                ports: [{name: postgresql, port: 5432}]
              restapi: {listen: "0.0.0.0:8008", connect_address: "$(POD_IP):8008"}
              bootstrap:
                dcs: {ttl: 20, loop_wait: 2, retry_timeout: 5, postgresql: {use_pg_rewind: true, parameters: {wal_log_hints: "on"}}}
              postgresql:
                bin_dir: /usr/lib/postgresql/15/bin
                data_dir: /home/postgres/pgdata/pgroot/data
                listen: 0.0.0.0:5432
                connect_address: "$(POD_IP):5432"
                pgpass: /tmp/pgpass
                basebackup: {checkpoint: fast}
                parameters: {unix_socket_directories: /tmp}
                pg_hba: [local all all trust, host all all all scram-sha-256, host replication standby all scram-sha-256]
                authentication:
                  superuser: {username: postgres, password: $(PGPASSWORD_SUPERUSER)}
                  replication: {username: standby, password: $(PGPASSWORD_SUPERUSER)}
          volumeMounts: [{name: pgdata, mountPath: /home/postgres/pgdata}, {name: dshm, mountPath: /dev/shm}]
        volumes: [{name: dshm, emptyDir: {medium: Memory}}]
    volumeClaimTemplates:
    - metadata: {name: pgdata, labels: *labels}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
