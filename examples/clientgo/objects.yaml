# The objects of one Database. The operator fills in the scope, the labels, the image and the replicas.
apiVersion: v1
kind: ServiceAccount
metadata: {name: SCOPE}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: SCOPE}
rules:
- {apiGroups: [""], resources: [configmaps], verbs: [create, list, watch]}
- {apiGroups: [""], resources: [configmaps], verbs: [get, patch], resourceNames: [SCOPE-leader, SCOPE-config, SCOPE-sync, SCOPE-failover]}
- {apiGroups: [""], resources: [pods], verbs: [list, watch, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: SCOPE}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: SCOPE}
subjects: [{kind: ServiceAccount, name: SCOPE}]
---
apiVersion: v1
kind: Service
metadata: {name: SCOPE}
spec:
  selector: {acme.example.com/scope: SCOPE, role: master}
  ports: [{name: postgres, port: 5432}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: SCOPE}
spec:
  serviceName: SCOPE
  updateStrategy: {type: OnDelete}
  selector:
    matchLabels: {acme.example.com/scope: SCOPE}
  volumeClaimTemplates:
  - metadata: {name: pgdata}
    spec:
      accessModes: [ReadWriteOnce]
      resources: {requests: {storage: 1Gi}}
  template:
    metadata:
      labels: {app: acme-postgres, acme.example.com/scope: SCOPE}
    spec:
      serviceAccountName: SCOPE
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        runAsGroup: 999
        fsGroup: 999
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels: {acme.example.com/scope: SCOPE}
      containers:
      - name: patroni
        command: [patroni]
        volumeMounts: [{name: pgdata, mountPath: /pgdata}]
        readinessProbe:
          httpGet: {path: /readiness, port: 8008}
          periodSeconds: 2
          timeoutSeconds: 5
        securityContext:
          allowPrivilegeEscalation: false
          capabilities: {drop: [ALL]}
        env:
        - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
        - {name: IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
        - {name: PASSWORD, valueFrom: {secretKeyRef: {name: SCOPE, key: password}}}
        - {name: INTERNAL, valueFrom: {secretKeyRef: {name: SCOPE, key: internal-password}}}
        - name: PATRONI_CONFIGURATION
          value: |
            scope: SCOPE
            name: $(POD)
            kubernetes:
              namespace: "$(NAMESPACE)"
              labels: {app: acme-postgres}
              scope_label: acme.example.com/scope
              leader_label_value: master
            restapi:
              listen: 0.0.0.0:8008
              connect_address: $(IP):8008
              authentication: {username: operator, password: "$(INTERNAL)"}
            bootstrap:
              dcs: {loop_wait: 3, check_timeline: true, postgresql: {use_pg_rewind: true}}
              initdb: [data-checksums]
            postgresql:
              listen: 0.0.0.0:5432
              connect_address: $(IP):5432
              bin_dir: /usr/lib/postgresql/15/bin
              data_dir: /pgdata/data
              pgpass: /tmp/pgpass
              parameters: {unix_socket_directories: /tmp}
              use_unix_socket: true
              authentication:
                superuser: {username: postgres, password: "$(PASSWORD)"}
                replication: {username: standby, password: "$(INTERNAL)"}
              pg_hba:
              - local all all trust
              - host all all all scram-sha-256
              - host replication standby all scram-sha-256
