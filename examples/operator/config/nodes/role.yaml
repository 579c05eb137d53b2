apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ballast-operator-nodes
rules:
- apiGroups: [""]
  resources: [nodes]
  verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: ballast-operator-nodes
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: ballast-operator-nodes}
subjects:
- {kind: ServiceAccount, name: ballast-operator}
