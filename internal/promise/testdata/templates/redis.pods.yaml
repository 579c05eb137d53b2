--- # cache-redis
metadata:
  annotations:
    ballast.dev/revision: 810265f0b3a0149f
  labels:
    ballast.dev/cluster: cache
    ballast.dev/component: redis
spec:
  containers:
  - command:
    - sh
    - /scripts/start
    env:
    - name: BALLAST_POD
      valueFrom:
        fieldRef:
          apiVersion: v1
          fieldPath: metadata.name
    envFrom:
    - configMapRef:
        name: cache-redis-wiring
    image: 10.77.0.1:5000/lab/redis:7.0
    name: redis
    ports:
    - containerPort: 6379
      name: redis
      protocol: TCP
    readinessProbe:
      exec:
        command:
        - sh
        - /scripts/ready
      periodSeconds: 3
      timeoutSeconds: 3
    resources:
      limits:
        memory: 128Mi
    securityContext:
      allowPrivilegeEscalation: false
      capabilities:
        drop:
        - ALL
    volumeMounts:
    - mountPath: /data
      name: data
    - mountPath: /conf/redis.conf
      name: ballast-files
      readOnly: true
      subPath: a02d0f8ed0ad99d1
    - mountPath: /scripts/ready
      name: ballast-files
      readOnly: true
      subPath: c71e368f89e98f1e
    - mountPath: /scripts/start
      name: ballast-files
      readOnly: true
      subPath: 359b638ea7107fb5
    - mountPath: /scripts/switchover
      name: ballast-files
      readOnly: true
      subPath: d2e30d07c6bf817d
  enableServiceLinks: false
  securityContext:
    fsGroup: 999
    runAsNonRoot: true
    runAsUser: 999
    seccompProfile:
      type: RuntimeDefault
  volumes:
  - configMap:
      name: cache-redis-files-0ca3daacdc
    name: ballast-files
