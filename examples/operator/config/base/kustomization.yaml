# What both scopes share. Apply ../cluster or ../namespaced, not this.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- deployment.yaml
- election.yaml
- role.yaml
labels:
- pairs: {app.kubernetes.io/name: ballast-operator}
  includeSelectors: true
