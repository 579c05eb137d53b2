# Optional, from Kubernetes 1.30: DoNotTerminate refuses a deletion, instead of holding it.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- do-not-terminate.yaml
