# ../cluster with the validating webhook. It needs cert-manager.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../cluster
- webhook.yaml
patches:
- target: {kind: Deployment}
  patch: |
    - op: add
      path: /spec/template/spec/containers/0/args/-
      value: --webhook-cert-dir=/webhook
    - op: add
      path: /spec/template/spec/containers/0/volumeMounts
      value: [{name: webhook, mountPath: /webhook, readOnly: true}]
    - op: add
      path: /spec/template/spec/volumes
      value: [{name: webhook, secret: {secretName: ballast-operator-webhook}}]
