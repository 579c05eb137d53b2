apiVersion: v1
kind: ServiceAccount
metadata:
  name: ballast-operator
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ballast-operator
spec:
  replicas: 2
  template:
    spec:
      serviceAccountName: ballast-operator
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels: {app.kubernetes.io/name: ballast-operator}
      containers:
      - name: operator
        image: ballast-operator # none is published: build ../../Dockerfile, and set the name in an overlay
        command: [/operator]
        args:
        - --leader-elect
        - --metrics-bind-address=:8080
        ports:
        - {name: metrics, containerPort: 8080}
        - {name: health, containerPort: 8081}
        livenessProbe:
          httpGet: {path: /healthz, port: health}
          periodSeconds: 20
          timeoutSeconds: 5
        readinessProbe:
          httpGet: {path: /readyz, port: health}
          periodSeconds: 5
          timeoutSeconds: 5
        resources:
          requests: {cpu: 50m, memory: 64Mi} # docs/performance.md has the figures for a large fleet
          limits: {memory: 1Gi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
---
# It is headless, because each replica has metrics of its own: scrape them all.
apiVersion: v1
kind: Service
metadata:
  name: ballast-operator-metrics
spec:
  clusterIP: None
  ports:
  - {name: metrics, port: 8080, targetPort: metrics}
