# The operator for the one namespace that it runs in. It has no object and no right outside of that.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: default
resources:
- ../base
patches:
- target: {kind: ClusterRole}
  options: {allowKindChange: true}
  patch: |
    - {op: replace, path: /kind, value: Role}
- target: {kind: ClusterRoleBinding}
  options: {allowKindChange: true}
  patch: |
    - {op: replace, path: /kind, value: RoleBinding}
    - {op: replace, path: /roleRef/kind, value: Role}
- target: {kind: Deployment}
  patch: |
    - op: add
      path: /spec/template/spec/containers/0/env
      value: [{name: NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}]
    - op: add
      path: /spec/template/spec/containers/0/args/-
      value: --namespace=$(NAMESPACE)
