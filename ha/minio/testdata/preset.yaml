ConfirmsSettings: false
DataPath: /data
FixedMembers: false
HoldsClients: false
InternalKeys: null
Objects: null
OwnEndpoints: false
Ports:
- name: s3
  port: 9000
  protocol: TCP
ProbeInterval: 0
Quorum: 7
Refills: false
Roles:
  Key: ""
  Primary: ""
  Replica: ""
SettingsDelay: 0
SoleCopies: ""
Start: Together
State: null
Template:
  metadata: {}
  spec:
    affinity:
      podAntiAffinity:
        preferredDuringSchedulingIgnoredDuringExecution:
        - podAffinityTerm:
            labelSelector:
              matchLabels:
                ballast.dev/cluster: store
                ballast.dev/component: minio
            topologyKey: kubernetes.io/hostname
          weight: 100
    automountServiceAccountToken: false
    containers:
    - command:
      - minio
      - server
      - --address=:9000
      - http://store-minio-{0...3}.store-minio-headless:9000/data/drive
      - http://store-minio-{4...7}.store-minio-headless:9000/data/drive
      env:
      - name: MINIO_ROOT_USER
        valueFrom:
          secretKeyRef:
            key: username
            name: store-minio-credentials
      - name: MINIO_ROOT_PASSWORD
        valueFrom:
          secretKeyRef:
            key: password
            name: store-minio-credentials
      - name: MINIO_UPDATE
        value: "off"
      - name: MINIO_BROWSER
        value: "off"
      - name: MINIO_DNS_CACHE_TTL
        value: 1s
      - name: HOME
        value: /tmp
      image: minio:2025
      name: minio
      readinessProbe:
        failureThreshold: 3
        httpGet:
          path: /minio/health/cluster
          port: 9000
        periodSeconds: 3
        timeoutSeconds: 10
      resources: {}
      securityContext:
        allowPrivilegeEscalation: false
        capabilities:
          drop:
          - ALL
    enableServiceLinks: false
    securityContext:
      fsGroup: 1000
      fsGroupChangePolicy: OnRootMismatch
      runAsGroup: 1000
      runAsNonRoot: true
      runAsUser: 1000
      seccompProfile:
        type: RuntimeDefault
Update: Together
Username: admin
