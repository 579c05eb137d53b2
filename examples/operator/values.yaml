# None is published: build the Dockerfile, and name the image here.
image: ""
imagePullSecrets: []
replicas: 2
# These replace the defaults of config/base/deployment.yaml, unless they are empty.
resources: {}
nodeSelector: {}
tolerations: []

# Manage only the release's namespace, with no right outside it but readNodes.
namespaced: false
# Without it, cordons and drain taints move no primary.
readNodes: true
# Manage only the Clusters with these labels, such as "shard=a".
selector: ""

# The Cluster kind. An uninstall leaves it, and so every Cluster. Only one release can own it.
crd: true

webhook:
  enabled: true
  # Otherwise the chart makes a certificate for ten years, which `helm upgrade` keeps and `helm template` cannot.
  certManager: false

# A PrometheusRule with the alerts, and a ServiceMonitor. They need the Prometheus Operator.
prometheus:
  enabled: false
  labels: {}

# A ConfigMap with the dashboard, for Grafana's sidecar.
dashboard:
  enabled: false
  labels: {grafana_dashboard: "1"}
